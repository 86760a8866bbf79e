//! Secrets with no format of their own, known by their label: an option, a variable, a header, a URL.

use std::ops::Range;

use crate::call::has_word;

const SECRET_PARTS: [&str; 9] =
    ["password", "passwd", "passphrase", "secret", "token", "apikey", "credential", "authorization", "cookie"];
const SECRET_ENDINGS: &str = "pass pwd pw key auth pat sig signature dsn";
/// Words that start with `-p` and are not a password.
const OTHER_P_OPTIONS: &str =
    "-path -print -print0 -printf -prune -perm -pthread -pedantic -project -pubout -pubin -parallelism";

/// Programs, and their option whose next word is a password.
const PASSWORD_OPTIONS: [(&str, &str); 9] = [
    ("secret set", "--body"),
    ("secret set", "-b"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("mongo", "-p"),
    ("redis-cli", "-a"),
    ("sqlcmd", "-P"),
    ("zip", "-P"),
    ("security", "-w"),
];

/// What makes a program read a secret from its standard input.
const STDIN_OPTIONS: [&str; 5] = ["--password-stdin", "--with-token", "secret set", "sudo -S", "chpasswd"];

/// A value that is kept as code is searched for labels of its own, up to this length, which keeps the scan linear.
const LONGEST_RESCAN: usize = 256;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let in_label = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let password_options: Vec<&str> =
        PASSWORD_OPTIONS.iter().filter(|(program, _)| text.contains(program)).map(|(_, option)| *option).collect();
    let is_mysql = text.contains("mysql") || text.contains("mariadb");
    let reads_password = STDIN_OPTIONS.iter().any(|option| text.contains(option));
    let (mut found, mut at, mut previous) = (Vec::new(), 0, "");
    while let Some(start) = text[at..].find(in_label).map(|offset| at + offset) {
        at = text[start..].find(|c| !in_label(c)).map_or(text.len(), |length| start + length);
        let (label, rest) = (&text[start..at], &text[at..]);
        let secret = if rest.starts_with("://") {
            url_secret(text, at + 3)
        } else if password_options.contains(&label) && rest.starts_with([' ', '=']) {
            value(text, at + 1)
        } else if reads_password && has_word("echo printf", label) {
            piped_value(text, at)
        } else if is_attached_password(label, rest, is_mysql) {
            value(text, start + 2)
        } else if has_word("-u --user --proxy-user", label) && rest.starts_with([' ', '=']) {
            value(text, at + 1).and_then(|pair| Some(pair.start + text[pair.clone()].find(':')? + 1..pair.end))
        } else {
            labelled_value(text, previous, label, at)
        };
        if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
            let is_code = may_be_code(&text[secret.clone()]);
            if !is_code || secret.len() > LONGEST_RESCAN {
                at = at.max(secret.end);
            }
            found.extend((!is_code).then_some(secret));
        }
        previous = label;
    }
    found
}

/// Whether hiding `value` could hide a command: it has a substitution, or reads like a command line.
fn may_be_code(value: &str) -> bool {
    ["$(", "`", "<(", ">(", " -", " /", " ~", " >", "| ", "&& "].iter().any(|mark| value.contains(mark))
        || value.starts_with([';', '&', '|', '\n'])
        || value.split([';', '&', '|', '\n']).skip(1).any(|part| part.trim().contains(char::is_whitespace))
}

/// What the `echo` or `printf` that ends at `end` pipes into a reader of secrets.
fn piped_value(text: &str, end: usize) -> Option<Range<usize>> {
    let rest = text[end..text.floor_char_boundary(end + 1024)].strip_prefix(' ')?;
    let lead = ["-n ", "%s ", "'%s' ", "\"%s\" ", "'%s\\n' "].into_iter().find(|lead| rest.starts_with(lead));
    let reader = rest.split_once('|')?.1.split([';', '&', '|', '\n']).next()?;
    let secret = value(text, end + 1 + lead.map_or(0, str::len))?;
    let is_piped = text[secret.end..].trim_start_matches(['"', '\'', ' ']).starts_with('|');
    (is_piped && STDIN_OPTIONS.iter().any(|option| reader.contains(option))).then_some(secret)
}

/// `-pX`, unless it reads as a cluster of options such as `-pv`.
fn is_attached_password(label: &str, rest: &str, is_mysql: bool) -> bool {
    match label.strip_prefix("-p") {
        Some("") => rest.starts_with(|c: char| !c.is_whitespace()),
        Some(tail) => is_mysql || (tail.len() > 3 && !has_word(OTHER_P_OPTIONS, label) && !rest.starts_with(':')),
        None => false,
    }
}

/// The password in `user:password@host`, or the whole of a lone `token@`.
fn url_secret(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..text.floor_char_boundary(start + 512)];
    let address = &rest[..rest.find(|c: char| c.is_whitespace() || matches!(c, '"' | '\'')).unwrap_or(rest.len())];
    let user = &address[..address.rfind('@')?];
    match user.split_once(':') {
        Some((name, after)) if !name.contains('/') && !is_port(after) => {
            Some(start + name.len() + 1..start + user.len())
        }
        None if user.len() >= 16 && !user.contains('/') => Some(start..start + user.len()),
        _ => None,
    }
}

fn is_port(text: &str) -> bool {
    text.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

/// The value after `label`, which ends at `end`, if the label says that it is a secret.
fn labelled_value(text: &str, previous: &str, label: &str, end: usize) -> Option<Range<usize>> {
    let name = label.to_ascii_lowercase();
    let rest = &text[end..];
    if name == "bearer" || (name == "by" && previous.eq_ignore_ascii_case("identified")) {
        let is_prose =
            |word: &str| word.len() < 16 && word.trim_end_matches(['.', ',']).chars().all(char::is_alphabetic);
        let secret = value(text, end + rest.strip_prefix(' ').map(|_| 1)?);
        return secret.filter(|word| name == "by" || !is_prose(&text[word.clone()]));
    }
    let last_part = name.rsplit(['_', '-']).next().unwrap_or("");
    if !(SECRET_PARTS.iter().any(|part| name.contains(part)) || has_word(SECRET_ENDINGS, last_part))
        || has_word("file path stdin dir", last_part)
    {
        return None;
    }
    let after_name = rest.trim_start_matches(['"', '\'', '\\']).trim_start_matches(' ');
    let is_setting = name.contains('_') && has_word("key token secret password", last_part);
    let after_mark = match after_name.strip_prefix(['=', ':']) {
        // `token::parse` is a path in code.
        Some(after) if after.starts_with(':') => return None,
        Some(after) => after.trim_start_matches(' '),
        // With only a space between, the label must be an option, a setting's name, or SQL's keyword.
        None if rest.starts_with(' ')
            && (name.starts_with('-') || is_setting || (name == "password" && after_name.starts_with('\''))) =>
        {
            Some(after_name).filter(|after| !after.starts_with('-'))?
        }
        None => return None,
    };
    let start = text.len() - after_mark.len();
    if has_word("authorization cookie", last_part) && !after_mark.starts_with(['"', '\'']) {
        return Some(start..start + after_mark.find(['"', '\'', '\n']).unwrap_or(after_mark.len()));
    }
    value(text, start)
}

/// The quoted or bare word at `start`, unless it only names a variable.
fn value(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    let quote = ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote));
    let inside = &rest[quote.map_or(0, str::len)..];
    let length = match quote {
        Some(quote) => inside.match_indices(quote).map(|(at, _)| at).find(|&at| !inside[..at].ends_with('\\')),
        None => inside.find(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '&' | ';' | '|' | '<' | '>')),
    };
    let word = &inside[..length.unwrap_or(inside.len())];
    let is_variable = quote != Some("'")
        && word.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || "_{}".contains(c)));
    let start = text.len() - inside.len();
    (!is_variable).then_some(start..start + word.len())
}
