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
        || matches!(character,
            '\u{AD}' | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_direction_marks_are_escaped_and_letters_kept() {
        assert_eq!(printable("å\x1b[2K\r\n\u{202E}\u{9B}"), "å\\u{1b}[2K\\r\\n\\u{202e}\\u{9b}");
        assert_eq!(shorten("ååå", 2), "åå…");
        assert_eq!(shorten("åå", 2), "åå");
    }
}
