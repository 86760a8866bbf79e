//! Keeps other people's text harmless and short where a person reads it.

use std::borrow::Cow;

/// Escapes whatever could control a terminal, break a log line, reorder text or hide in it.
#[must_use]
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unsafe(character) {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    Cow::Owned(out)
}

/// One line of JSON, with the same characters as `\uXXXX`. JSON itself escapes only those below the space.
#[must_use]
pub fn printable_json(json: &str) -> Cow<'_, str> {
    if !json.chars().any(is_unsafe) {
        return Cow::Borrowed(json);
    }
    let mut out = String::with_capacity(json.len() + 8);
    for character in json.chars() {
        if is_unsafe(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                out.push_str(&format!("\\u{unit:04x}"));
            }
        } else {
            out.push(character);
        }
    }
    Cow::Owned(out)
}

/// At most `chars` characters of `text`, with `…` where it was cut.
#[must_use]
pub fn shorten(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// A member name as one token of a JSON Pointer (RFC 6901).
#[must_use]
pub fn pointer_token(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

fn is_unsafe(character: char) -> bool {
    character.is_control()
        // A shell takes no other blank for one, so what follows `a\u{a0}#` is no comment.
        || (character.is_whitespace() && character != ' ')
        || matches!(character,
            '\u{AD}' | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}'
            // These show as nothing too. U+FE0F is left out, since many emoji have it.
            | '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{180E}' | '\u{3164}' | '\u{FFA0}' | '\u{FE00}'..='\u{FE0E}'
            | '\u{2800}' | '\u{FFF9}'..='\u{FFFB}' | '\u{E0100}'..='\u{E01EF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_direction_marks_are_escaped_and_letters_kept() {
        assert_eq!(printable("å\x1b[2K\r\n\u{202E}\u{9B}"), "å\\u{1b}[2K\\r\\n\\u{202e}\\u{9b}");
        assert_eq!(printable("a \u{A0}\u{2003}\u{2800}#"), "a \\u{a0}\\u{2003}\\u{2800}#");
        assert_eq!(shorten("ååå", 2), "åå…");
        assert_eq!(shorten("åå", 2), "åå");
    }

    #[test]
    fn escaped_json_holds_the_same_value() {
        let value = serde_json::json!({"å\u{9B}": "\\\u{202E}\u{7F}\u{E0041}"});
        let json = value.to_string();
        let escaped = printable_json(&json);
        assert_eq!(escaped, r#"{"å\u009b":"\\\u202e\u007f\udb40\udc41"}"#);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&escaped).unwrap(), value);
    }
}
