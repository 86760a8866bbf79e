//! Splits Rust source into words and punctuation.

/// The words of `source`, each `::`, and each other mark by itself. Comments, literals and lifetimes are left out.
pub(crate) fn tokens(source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = ignored_length(rest).unwrap_or_else(|| {
            let length = if rest.starts_with("::") { 2 } else { word_length(rest).max(first.len_utf8()) };
            tokens.push(&rest[..length]);
            length
        });
        rest = rest[length..].trim_start();
    }
    tokens
}

pub(crate) fn is_word(token: &str) -> bool {
    word_length(token) > 0
}

/// The index of the bracket that closes the one at `start`, or `start` if no bracket opens there.
pub(crate) fn group_end(tokens: &[&str], start: usize) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(start) {
        match *token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return index;
        }
    }
    panic!("a bracket is never closed");
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// The length of the comment, literal or lifetime with which `text` begins, if it does.
fn ignored_length(text: &str) -> Option<usize> {
    let up_to = |start: usize, end: &str| text[start..].find(end).map_or(text.len(), |at| start + at + end.len());
    if text.starts_with("//") {
        return Some(up_to(2, "\n"));
    }
    if text.starts_with("/*") {
        return Some(up_to(2, "*/"));
    }
    if let Some(raw) = text.strip_prefix("br").or(text.strip_prefix('r')) {
        let quoted = raw.trim_start_matches('#');
        let closing = format!("\"{}", &raw[..raw.len() - quoted.len()]);
        return quoted.starts_with('"').then(|| up_to(text.len() - quoted.len() + 1, &closing));
    }
    if text.starts_with('"') {
        return Some(quoted_length(text, b'"'));
    }
    let after = text.strip_prefix('\'')?;
    let is_lifetime = is_word(after) && !after[word_length(after)..].starts_with('\'');
    Some(if is_lifetime { 1 + word_length(after) } else { quoted_length(text, b'\'') })
}

fn quoted_length(text: &str, quote: u8) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while bytes[at] != quote {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
