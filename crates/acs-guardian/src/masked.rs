//! What the store may keep of a client's text and values: no secret, and nothing unbounded.

use acs_core::{canonical, text};
use acs_policy::secrets;
use serde_json::Value;

const LINE_CHARS: usize = 300;
/// How much of that is the end of a command that is longer.
const TAIL_CHARS: usize = 100;
/// How far past a cut secrets are looked for, so that half of one is not left standing.
const MARGIN_CHARS: usize = 4096;
/// The longest text that an approver is shown whole. It is the longest command that the policy reads.
const SHOWN_BYTES: usize = 2 << 20;
/// How much of either end of a longer one they are shown.
const END_BYTES: usize = 32 << 10;
/// Endings of a name under which any value is a secret.
const SECRET_NAMES: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "credential",
    "authorization",
    "cookie",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "cvv",
];
/// Under a name that ends in `token`, a value this long is a secret, and a shorter one a currency or a word.
const TOKEN_CHARS: usize = 12;
const MASK: &str = "[masked]";

/// `text`, masked and cut to the length of a line in the log.
pub(crate) fn line(text: &str) -> String {
    cut(text, LINE_CHARS)
}

/// The same for the name of a member. Two long names that begin alike stay two.
pub(crate) fn name(name: &str) -> String {
    if name.chars().nth(LINE_CHARS).is_some() { format!("{} {}", line(name), digest(name)) } else { line(name) }
}

/// The same as [`line()`], cut in the middle: a long command often ends in the `git push` that it was for.
pub(crate) fn both_ends(text: &str) -> String {
    let head = line(text);
    if head.chars().count() <= LINE_CHARS && text.chars().nth(LINE_CHARS + MARGIN_CHARS).is_none() {
        return head;
    }
    // A private key is known by its first line, which may be far before the end.
    let ending = last_chars(text, END_BYTES);
    let masked = secrets::mask(ending);
    // Where masking has left little of an ending that was cut, that may be half a secret.
    let margin = if ending.len() < text.len() { LINE_CHARS } else { 0 };
    let tail = last_chars(&masked, TAIL_CHARS.min(masked.chars().count().saturating_sub(margin)));
    format!("{} {}", text::shorten(&head, LINE_CHARS - TAIL_CHARS), tail.replace('\0', "\u{FFFD}"))
}

fn last_chars(text: &str, count: usize) -> &str {
    let start = text.char_indices().rev().take(count).last().map_or(text.len(), |(at, _)| at);
    &text[start..]
}

/// `text`, masked and at most `chars` long. PostgreSQL cannot hold a NUL.
pub(crate) fn cut(text: &str, chars: usize) -> String {
    text::shorten(&secrets::mask(&text::shorten(text, chars + MARGIN_CHARS)), chars).replace('\0', "\u{FFFD}")
}

/// The value of the argument or member `name`, with its secrets masked.
pub(crate) fn value(name: &str, value: &Value) -> Value {
    let word: String = name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    let ends_with =
        |ending: &str| word.ends_with(ending) || word.strip_suffix('s').is_some_and(|one| one.ends_with(ending));
    match value {
        Value::Null | Value::Bool(_) => value.clone(),
        _ if SECRET_NAMES.into_iter().any(ends_with) => MASK.into(),
        Value::String(text) if ends_with("token") && text.len() >= TOKEN_CHARS => MASK.into(),
        Value::String(text) if secrets::is_named_secret(name, text) => MASK.into(),
        Value::String(text) if text.len() > SHOWN_BYTES => ends(text).into(),
        Value::String(text) => cut(text, SHOWN_BYTES).into(),
        Value::Number(_) => value.clone(),
        Value::Array(items) => items.iter().map(|item| self::value(name, item)).collect(),
        Value::Object(members) => {
            // Headers and variables often come as `{"name": …, "value": …}`.
            let label = members.get("name").or(members.get("key")).and_then(Value::as_str);
            let named = |member| if member == "value" { label.unwrap_or(member) } else { member };
            members.iter().map(|(member, item)| (self::name(member), self::value(named(member), item))).collect()
        }
    }
}

/// The start and the end of a long text, with its size and its hash between them.
fn ends(text: &str) -> String {
    let tail = secrets::mask(&text[text.ceil_char_boundary(text.len() - END_BYTES - MARGIN_CHARS)..]);
    let tail = &tail[tail.ceil_char_boundary(MARGIN_CHARS)..];
    format!("{} {} …{}", cut(text, END_BYTES), digest(text), tail.replace('\0', "\u{FFFD}"))
}

/// What stands for a text that is not kept.
pub(crate) fn digest(text: &str) -> String {
    format!("[{} bytes, sha256 {}]", text.len(), canonical::hash_bytes(text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_end_of_a_long_command_is_kept_without_its_secrets() {
        let padding = "echo å; ".repeat(6000);
        let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(100);
        let key = format!("echo '-----BEGIN PRIVATE KEY-----\n{key}-----END PRIVATE KEY-----' >k");
        for secret in [key.as_str(), "mysql --password=Us8cKj90x"] {
            let kept = both_ends(&format!("{padding}{secret}; git push"));
            assert!(kept.starts_with("echo å") && kept.ends_with("; git push") && !kept.contains("Us8cKj"), "{kept}");
            assert!(kept.chars().count() <= LINE_CHARS + 2);
        }
    }

    #[test]
    fn secrets_go_at_any_depth_and_what_an_approver_must_see_stays() {
        let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
        let secret = json!({
            "password": 90_210_777, "secrets": {"DB": "90210777"}, "refresh_token": "90210777 90210777",
            "headers": [{"name": "X-Api-Key", "value": "90210777"}], &token: 1,
        });
        let kept = value("", &secret).to_string();
        assert!(!kept.contains("90210777") && !kept.contains(&token), "{kept}");
        let plain =
            json!({"token": "USDC", "token_address": "0xabcabcabcabcabcabc", "key": "prod/db", "max_tokens": 5});
        assert_eq!(value("", &plain), plain);
    }
}
