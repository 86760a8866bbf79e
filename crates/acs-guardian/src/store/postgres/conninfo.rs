//! The two forms of a libpq connection string, read into keywords and values. The driver's own parser differs from
//! libpq in many ways, such as in giving every host of a URL a port.
//!
//! No error quotes the string: in a mistyped one, any part may be a piece of the password.

use percent_encoding::percent_decode_str;

/// Keywords and their values, in the order given.
pub(super) type Pairs = Vec<(String, String)>;

const ESCAPE_HINT: &str = "in a password or a name, write @ as %40, / as %2F, & as %26 and % as %25";

pub(super) fn parse(text: &str) -> Result<Pairs, String> {
    match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
        Some(rest) => parse_url(rest).map_err(|fault| format!("its URL {fault}; {ESCAPE_HINT}")),
        None => parse_keywords(text),
    }
}

/// `[user[:password]@][host][:port][,…][/dbname][?keyword=value[&…]]`
fn parse_url(text: &str) -> Result<Pairs, &'static str> {
    let (credentials, rest) = match text.split_once('@') {
        Some((before, after)) if !before.contains('/') => (before, after),
        _ => ("", text),
    };
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = location.split_once('/').unwrap_or((location, ""));
    if location.contains('@') {
        return Err("has an @ in its host or database");
    }

    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for server in servers.split(',') {
        let (host, port) = split_server(server)?;
        hosts.push(host);
        ports.push(port);
    }
    let hosts = hosts.join(",");
    let ports = ports.join(",");

    let mut pairs = Pairs::new();
    let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    // A part that is empty is left to the variables: `postgres://acs:@db` takes `PGPASSWORD`.
    for (keyword, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
        pairs.push((keyword.into(), decode(value)?));
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (keyword, value) = parameter.split_once('=').ok_or("has a parameter with no =")?;
        pairs.push((decode(keyword)?, decode(value)?));
    }
    Ok(pairs)
}

/// `db:5432` or `[::1]:5432`, as its host and port. Either may be empty.
fn split_server(server: &str) -> Result<(&str, &str), &'static str> {
    let Some(bracketed) = server.strip_prefix('[') else {
        return Ok(server.split_once(':').unwrap_or((server, "")));
    };
    let address = bracketed.split_once("]:").or_else(|| Some((bracketed.strip_suffix(']')?, "")));
    address.filter(|(host, _)| !host.is_empty()).ok_or("has a malformed IPv6 address")
}

fn decode(text: &str) -> Result<String, &'static str> {
    let starts_with_hex = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(starts_with_hex) || text.contains("%00") {
        return Err("has a % that starts no valid escape");
    }
    percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| "has an escape that is not UTF-8")
}

/// `host=db password='a b'`
fn parse_keywords(text: &str) -> Result<Pairs, String> {
    let mut pairs = Pairs::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let assignment = rest.split_once('=').map(|(keyword, after)| (keyword.trim_ascii_end(), after));
        let (keyword, after) = assignment
            .filter(|(keyword, _)| !keyword.contains(char::is_whitespace))
            .ok_or("its connection string has a word with no =; put a value that has blanks in single quotes")?;
        let (value, after) = take_value(after.trim_ascii_start())?;
        pairs.push((keyword.into(), value));
        rest = after.trim_ascii_start();
    }
    Ok(pairs)
}

/// The value at the start of `text`, and what follows it.
fn take_value(text: &str) -> Result<(String, &str), &'static str> {
    let is_quoted = text.starts_with('\'');
    let mut characters = text.strip_prefix('\'').unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            None if is_quoted => return Err("its connection string has a quote that is never closed"),
            None => break,
            Some('\\') => value.extend(characters.next()),
            Some('\'') if is_quoted => break,
            Some(blank) if !is_quoted && blank.is_ascii_whitespace() => break,
            Some(character) => value.push(character),
        }
    }
    Ok((value, characters.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let pairs: Vec<_> = parse(text).unwrap().iter().map(|(keyword, value)| format!("{keyword}={value}")).collect();
        pairs.join("|")
    }

    #[test]
    fn a_url_gives_only_the_parts_that_it_has() {
        assert_eq!(read("postgres://"), "");
        assert_eq!(read("postgres://acs:@db"), "user=acs|host=db");
        assert_eq!(read("postgres://a:p?%40@db:1/d"), "user=a|password=p?@|host=db|port=1|dbname=d");
        assert_eq!(read("postgresql://[::1]:1,db,[::2]/?user=a@b&"), "host=::1,db,::2|port=1,,|user=a@b");
        assert_eq!(read("postgres://%2Frun%2Fpg/d"), "host=/run/pg|dbname=d");
    }

    #[test]
    fn keywords_take_quotes_and_escapes() {
        assert_eq!(read(r" host = db  password='a \'b\\' user=a\ b port=''"), r"host=db|password=a 'b\|user=a b|port=");
    }
}
