//! Finds a credential in a server's text, in the spellings that an echo may have.

use std::borrow::Cow;
use std::ops::Range;

use acs_core::marker;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

/// Ordinary text would hold a shorter one by chance.
pub(crate) const SHORTEST: usize = 8;
/// A line of a longer credential, such as a private key, counts by itself from this length on.
const SHORTEST_LINE: usize = 24;
/// A member of a JSON file with one of these in its name counts by itself.
const SECRET_NAMES: [&str; 5] = ["key", "pass", "pwd", "secret", "token"];
const HTML_ESCAPES: [(char, &str); 6] =
    [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;"), ('\'', "&#x27;")];

/// What to look for, the longest first.
#[derive(Default)]
pub(crate) struct Echoes(Vec<String>);

impl Echoes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn watch_for(&mut self, secret: &str) {
        let parts = parts_of(secret).into_iter().filter(|part| part.len() >= SHORTEST);
        self.0.extend(parts.flat_map(|part| encodings_of(&part)).filter(|text| text.len() >= SHORTEST));
        self.0.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        self.0.dedup();
    }

    /// `text` with a marker in place of each echo.
    pub(crate) fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        let mark = || format!("{}credential]", marker::START);
        let may_have_escapes = text.contains(['%', '\\', '&', '+']);
        for wanted in &self.0 {
            if text.contains(wanted) {
                text = Cow::Owned(text.replace(wanted, &mark()));
            }
            // No encoder escapes letters or digits.
            if may_have_escapes && !wanted.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                text = replace_escaped(&text, wanted, mark).map_or(text, Cow::Owned);
            }
        }
        text
    }
}

/// A server may echo only the token of `Bearer TOKEN`, or the password in a URL.
fn parts_of(secret: &str) -> Vec<String> {
    let mut parts = vec![secret.to_owned()];
    if let Some((_scheme, token)) = secret.split_once(' ').filter(|_| !secret.contains('\n')) {
        parts.push(token.to_owned());
    }
    let basic = secret.strip_prefix("Basic ").and_then(|pair| BASE64_STANDARD.decode(pair).ok());
    let basic = basic.and_then(|pair| String::from_utf8(pair).ok());
    let in_url = secret.split_once("://").and_then(|(_, rest)| Some(rest.rsplit_once('@')?.0));
    if let Some((_user, password)) = basic.as_deref().or(in_url).and_then(|pair| pair.split_once(':')) {
        parts.extend([password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]);
    }
    add_long_lines(secret, &mut parts);
    add_members(&serde_json::from_str(secret).unwrap_or_default(), &mut parts);
    parts
}

fn add_long_lines(text: &str, parts: &mut Vec<String>) {
    let is_long = |line: &&str| line.len() >= SHORTEST_LINE && !line.starts_with("-----");
    parts.extend(text.lines().map(str::trim).filter(is_long).map(str::to_owned));
}

/// A file of JSON, such as a service account's, may be echoed member by member. The parser has bounded its depth.
fn add_members(members: &Map<String, Value>, parts: &mut Vec<String>) {
    for (name, value) in members {
        match value {
            Value::Object(inner) => add_members(inner, parts),
            Value::String(text) if !text.starts_with("https://") => {
                add_long_lines(text, parts);
                let is_secret = SECRET_NAMES.iter().any(|word| name.to_lowercase().contains(word));
                parts.extend(is_secret.then(|| text.clone()));
            }
            _ => {}
        }
    }
}

/// As it is, in hex and in Base64.
fn encodings_of(secret: &str) -> Vec<String> {
    let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut encodings = vec![secret.to_owned(), hex.to_uppercase(), hex];
    // In a longer text, it may begin at any of three places in a group of Base64.
    for skipped in 0..3 {
        let bytes = secret.as_bytes().get(skipped..).unwrap_or_default();
        let whole_groups = &bytes[..bytes.len() - bytes.len() % 3];
        encodings.extend([BASE64_STANDARD_NO_PAD.encode(whole_groups), BASE64_URL_SAFE_NO_PAD.encode(whole_groups)]);
    }
    encodings
}

/// Each encoder escapes other characters: `a/b+c` may come as `a/b%2Bc`, `a%2fb%2bc` or `a\/b\u002Bc`.
fn replace_escaped(text: &str, wanted: &str, mark: impl Fn() -> String) -> Option<String> {
    let mut replaced = String::new();
    let mut copied = 0;
    while let Some(found) = find_escaped(text, copied, wanted) {
        replaced.extend([&text[copied..found.start], &mark()]);
        copied = found.end;
    }
    (copied > 0).then(|| replaced + &text[copied..])
}

fn find_escaped(text: &str, from: usize, wanted: &str) -> Option<Range<usize>> {
    let first = wanted.chars().next()?;
    let may_begin = |letter: char| letter == first || (!first.is_ascii_alphanumeric() && "%\\&".contains(letter));
    text[from..].match_indices(may_begin).find_map(|(at, _)| {
        let rest = wanted.chars().try_fold(&text[from + at..], after)?;
        Some(from + at..text.len() - rest.len())
    })
}

/// What follows `letter` at the start of `text`, however it is spelled there.
fn after(text: &str, letter: char) -> Option<&str> {
    let escaped = match text.as_bytes().first()? {
        b'%' => letter
            .encode_utf8(&mut [0; 4])
            .bytes()
            .try_fold(text, |rest, byte| after_hex(rest.strip_prefix('%')?, byte.into(), 2)),
        b'\\' => after_backslash(text, letter),
        b'&' => HTML_ESCAPES.iter().filter(|(plain, _)| *plain == letter).find_map(|(_, name)| text.strip_prefix(name)),
        b'+' if letter == ' ' => Some(&text[1..]),
        _ => None,
    };
    escaped.or_else(|| text.strip_prefix(letter))
}

/// JSON inside JSON doubles the backslash.
fn after_backslash(text: &str, letter: char) -> Option<&str> {
    if letter == '\\' {
        return text.strip_prefix(r"\\");
    }
    let escape = |text| [r"\\\", r"\\", r"\"].iter().find_map(|backslashes| str::strip_prefix(text, backslashes));
    let short = if letter == '\n' { 'n' } else { letter };
    let as_code = |rest, unit: &u16| after_hex(escape(rest)?.strip_prefix('u')?, *unit, 4);
    letter.encode_utf16(&mut [0; 2]).iter().try_fold(text, as_code).or_else(|| escape(text)?.strip_prefix(short))
}

fn after_hex(text: &str, number: u16, digits: usize) -> Option<&str> {
    let (given, rest) = text.split_at_checked(digits)?;
    (u16::from_str_radix(given, 16) == Ok(number)).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(secret: &str, text: &str) -> String {
        let mut echoes = Echoes::default();
        echoes.watch_for(secret);
        echoes.scrub(text).replace(&format!("{}credential]", marker::START), "X")
    }

    #[test]
    fn an_echo_is_found_whichever_characters_are_escaped() {
        let secret = "Bearer /wJ\"lr/K7+bP&å!iCY";
        for echo in [
            "/wJ\"lr/K7+bP&å!iCY",
            "/wJ%22lr/K7%2BbP%26%C3%A5%21iCY",
            "%2fwJ%22lr%2fK7%2bbP%26%c3%a5!iCY",
            r#"\/wJ\"lr\/K7+bP\u0026\u00e5!iCY"#,
            r#"/wJ\\\"lr/K7\\u002BbP&å!iCY"#,
            "/wJ&quot;lr/K7+bP&amp;å!iCY",
            "Bearer+/wJ%22lr/K7%2BbP%26å!iCY",
        ] {
            assert_eq!(scrubbed(secret, &format!("å {echo}, {echo}.")), "å X, X.", "{echo}");
        }
        for start in ["", "a", "ab"] {
            let echo = BASE64_STANDARD.encode(format!("{start}{}!", &secret[7..]));
            assert!(scrubbed(secret, &echo).len() < 12, "{echo}");
        }
        assert_eq!(scrubbed(secret, r"Bearer of 100% \news /wJ%2"), r"Bearer of 100% \news /wJ%2");
    }

    #[test]
    fn a_part_of_a_credential_is_found_by_itself() {
        for (secret, echo) in [
            ("postgres://app:p%40ssw0rd-Xy7q@db/app", "p@ssw0rd-Xy7q"),
            ("Basic YXBwOmh1bnRlcjJodW50ZXIy", "hunter2hunter2"),
            ("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEF\n-----END KEY-----", "MIIEvQIBADANBgkqhkiG9w0BAQEF"),
            (r#"{"type": "service_account", "web": {"client_secret": "0123456789abcdef"}}"#, "0123456789abcdef"),
        ] {
            assert_eq!(scrubbed(secret, &format!("service_account {echo}")), "service_account X");
        }
    }
}
