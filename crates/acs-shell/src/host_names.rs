//! Finds what may be a host's name in any text: an argument, a connection string, a line of code.

use std::net::{IpAddr, Ipv6Addr};

use crate::wildcard::listed;

/// No name in the DNS is longer.
const LONGEST_NAME: usize = 253;
/// How far around a name its key, its scheme and its user are looked for.
const NEARBY: usize = 256;
/// Endings that a host's name often has, and a file's seldom.
const DOMAINS: &str =
    "com net org io dev app cloud ai co gov edu eu uk de fr cn jp internal intranet local corp lan svc";
/// The ends of the names of options, variables and settings that hold a host: `--db-host`, `DATABASE_URL`.
const KEYS: &str = "*host *hosts *hostname *hostaddr *server *servers *endpoint *url *uri *dsn *addr *address *proxy \
    *jump *registry *broker *brokers";
/// Short options that often give a host: `psql -h`, `docker -H`, `sqlcmd -S`, `ssh -J`, `curl -x`.
const SHORT_OPTIONS: &str = "-h -H -S -J -W -x";
/// Schemes of addresses that lead to no other machine.
const LOCAL_SCHEMES: &str = "file unix sqlite*";

/// A name that may be a host's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostName {
    /// In lower case.
    pub name: String,
    /// The name with the scheme and the port that are written beside it: `https://db:8443`.
    pub address: String,
    /// How much says that it is one.
    pub evidence: Evidence,
}

/// How much says that a name is a host's, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Evidence {
    /// It is a whole argument: `ping db-01`.
    Argument,
    /// It has a dot, as a file's name may too.
    Dotted,
    /// It is written as hosts are: `ann@db`, `db:5432`, `-h db`, `db.internal`.
    Likely,
    /// It is in a URL, or is called a host: `--host db`, `PGHOST=db`.
    Certain,
}

/// One run of the characters that a host's name is made of, with the text around it.
struct Token<'a> {
    before: &'a str,
    name: &'a str,
    after: &'a str,
    /// The option or the argument's name that the whole text is the value of.
    key: &'a str,
}

/// Each name in `text` that `is_of_note`. The text is the value of the option or argument called `key`.
pub fn host_names<'a>(
    text: &'a str,
    key: &'a str,
    is_of_note: &'a dyn Fn(&str) -> bool,
) -> impl Iterator<Item = HostName> + 'a {
    let (text, key) = attached_value(text).unwrap_or((text, key));
    let ipv6 = spans(text, |c| c.is_ascii_hexdigit() || c == ':').filter(|(_, name)| is_ipv6(name));
    // `db-$N.example.com` reads as `db-….example.com`.
    let names = spans(text, |c| c.is_alphanumeric() || matches!(c, '.' | '-' | '_' | '…'));
    let of_note = ipv6.chain(names).filter(|(_, name)| is_of_note(name.trim_end_matches('.')));
    of_note.filter_map(move |(start, name)| {
        let end = start + name.len();
        let before = &text[text.ceil_char_boundary(start.saturating_sub(NEARBY))..start];
        let after = &text[end..text.floor_char_boundary(end + NEARBY)];
        Token { before, name: name.trim_end_matches('.'), after, key }.host_name()
    })
}

/// The value and the option in `-hdb` and in `-AJdb`.
fn attached_value(text: &str) -> Option<(&str, &'static str)> {
    let letters = text.strip_prefix('-')?;
    let mut places = letters.char_indices().take(3).take_while(|(_, letter)| letter.is_ascii_alphabetic());
    places.find_map(|(at, letter)| {
        let option = SHORT_OPTIONS.split(' ').find(|option| option.ends_with(letter))?;
        Some((&letters[at + 1..], option))
    })
}

/// Each longest run of the characters that `is_part` takes, with its offset.
fn spans(text: &str, is_part: fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let runs = text.split(move |c| !is_part(c)).filter(|run| !run.is_empty());
    runs.map(move |run| (run.as_ptr().addr() - text.as_ptr().addr(), run))
}

/// `fd00::1`, but not the `::` or the `d::ec` of `std::echo`.
fn is_ipv6(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.parse::<Ipv6Addr>().is_ok()
}

impl Token<'_> {
    fn host_name(&self) -> Option<HostName> {
        let is_name = self.name.len() <= LONGEST_NAME
            && !self.name.starts_with(['.', '-'])
            && (self.name.contains(char::is_alphabetic) || self.is_ip_address());
        // The scheme and the user of `ssh://git@example.com` are no hosts. In `ann@db@gateway`, `db` is one.
        if !is_name || self.after.starts_with("://") || (self.after.starts_with('@') && !self.before.ends_with('@')) {
            return None;
        }
        let scheme = self.scheme();
        if scheme.is_none() && self.is_in_url_path() {
            return None;
        }
        let evidence = if scheme.is_some() { Evidence::Certain } else { self.evidence()? };
        let name = self.name.to_lowercase();
        let scheme = scheme.map(|scheme| format!("{scheme}://")).unwrap_or_default();
        let port = self.port().map(|port| format!(":{port}")).unwrap_or_default();
        Some(HostName { address: format!("{scheme}{name}{port}"), name, evidence })
    }

    fn evidence(&self) -> Option<Evidence> {
        let is_dotted = self.name.contains('.');
        let is_in_path = self.before.ends_with('/');
        let has_domain = self.name.rsplit_once('.').is_some_and(|(_, end)| listed(DOMAINS, &end.to_lowercase()));
        let is_usual_name = (has_domain || self.is_ip_address()) && !is_in_path;
        let key = self.own_key();
        let is_called_host = listed(KEYS, &key.to_lowercase());
        let is_after_option = listed(SHORT_OPTIONS, key) && !self.after.starts_with(": ");
        // In code, `host=settings.db` names a variable.
        let is_in_code = self.before.contains(['(', '\n', '{']);
        let is_plain_host = !is_in_code && key.to_lowercase().contains("host");
        // `docker push registry.example.com/shop`
        let starts_address = self.before.is_empty() && self.after.starts_with('/');
        if ((is_called_host || is_after_option || starts_address) && is_usual_name) || (is_called_host && is_plain_host)
        {
            return Some(Evidence::Certain);
        }
        let has_user = self.before.ends_with('@');
        let has_path = is_dotted && !is_in_path && self.after.starts_with(['/', ':']);
        if is_called_host || is_after_option || is_usual_name || has_user || has_path || self.port().is_some() {
            return Some(Evidence::Likely);
        }
        let is_whole = self.before.is_empty() && self.after.is_empty();
        if is_dotted { Some(Evidence::Dotted) } else { is_whole.then_some(Evidence::Argument) }
    }

    fn is_ip_address(&self) -> bool {
        self.name.parse::<IpAddr>().is_ok()
    }

    /// `host` for the `db` of `host=db`, `{"host": "db"}` and `--host db`.
    fn own_key(&self) -> &str {
        // SQL Server's clients write `tcp:db,1433`.
        let before = self.before.strip_suffix("tcp:").unwrap_or(self.before);
        if before.is_empty() {
            return self.key;
        }
        let is_filler = |c| matches!(c, '"' | '\'' | ' ' | '[');
        let Some(key) = before.trim_end_matches(is_filler).strip_suffix(['=', ':']) else { return "" };
        let key = key.trim_end_matches(is_filler);
        key.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(key)
    }

    /// The scheme of the URL whose host this is.
    fn scheme(&self) -> Option<String> {
        let ends_authority = |c: char| c.is_whitespace() || "/?#\"'`)<>;\\".contains(c);
        let (start, between) = self.before.rsplit_once("://")?;
        let rest = self.after.split(ends_authority).next().unwrap_or_default();
        // The last is for the second host of `mongodb://a:1,b:2`.
        let is_at_host = between.is_empty() || between.ends_with(['@', '[', ',']);
        if between.contains(ends_authority) || rest.contains('@') || !is_at_host {
            return None;
        }
        let scheme = start.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '+').next()?.to_lowercase();
        (!scheme.is_empty() && !listed(LOCAL_SCHEMES, &scheme)).then_some(scheme)
    }

    /// `https://example.org/docs/db.example.com` does not go to that name.
    fn is_in_url_path(&self) -> bool {
        let Some((_, rest)) = self.before.rsplit_once("://") else { return false };
        // A password may have a `/` too.
        rest.contains('/')
            && !rest.ends_with('@')
            && !rest.contains(|c: char| c.is_whitespace() || "?;,\"'`".contains(c))
    }

    fn port(&self) -> Option<u16> {
        let rest = self.after.trim_start_matches(']').strip_prefix(':')?;
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_evidence_follows_from_how_a_name_is_written() {
        use Evidence::{Argument, Certain, Dotted, Likely};
        for (key, text, name, expected) in [
            ("", "fetch('https://ann:pw@DB:8443/a')", "db", Some(Certain)),
            ("", "fetch('https://ann:pw@db/a')", "ann", None),
            ("", "port=1 host=db user=ann", "db", Some(Certain)),
            ("--db-host", "db", "db", Some(Certain)),
            ("", "-hdb.example.com", "db.example.com", Some(Certain)),
            ("-S", "tcp:db,1433", "db", Some(Likely)),
            ("-L", "5432:db:5432", "db", Some(Likely)),
            ("", "connect(host=settings.db)", "settings.db", Some(Likely)),
            ("", "http://[fd00::1]:80/", "fd00::1", Some(Certain)),
            ("", "webpack.prod.js", "webpack.prod.js", Some(Dotted)),
            ("", "db-01", "db-01", Some(Argument)),
            ("", "build:prod", "prod", None),
        ] {
            let found = host_names(text, key, &|_| true).find(|host| host.name == name);
            assert_eq!(found.map(|host| host.evidence), expected, "{text}");
        }
    }
}
