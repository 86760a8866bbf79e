//! Private keys in PEM armour. Only what looks like a key is taken: the armour must not hide code.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{in_base64, span};

const LONGEST_KEY: usize = 16 << 10;
const HEADERS: [&str; 5] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];
/// A run of base64 this long is part of the key, whatever surrounds it.
const FULL_LINE: usize = 40;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    for start in memmem::find_iter(bytes, "-----BEGIN ") {
        let Some(body) = armour(&bytes[start..]).map(|length| start + length) else { continue };
        let reach = &text[body..text.floor_char_boundary(body + LONGEST_KEY)];
        let content = &reach[..memmem::find(reach.as_bytes(), b"-----").unwrap_or(reach.len())];
        let end = body + content.len();
        let footer = if text[end..].starts_with("-----END") { armour(&bytes[end..]) } else { None };
        let lines = full_lines(content, footer.is_some());
        match (footer, lines.last()) {
            (Some(footer), _) if is_key(content) => found.push(start..end + footer),
            (None, Some(last)) if is_key(&content[..last.end]) => found.push(start..body + last.end),
            _ => found.extend(lines.iter().map(|line| body + line.start..body + line.end)),
        }
    }
    found
}

/// The length of a `-----BEGIN … PRIVATE KEY-----` or `-----END …` line at the start of `bytes`.
fn armour(bytes: &[u8]) -> Option<usize> {
    let label = bytes.strip_prefix(b"-----")?;
    let length =
        span(&label[..label.len().min(48)], |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ');
    (memmem::find(&label[..length], b"PRIVATE KEY").is_some() && label[length..].starts_with(b"-----"))
        .then_some(length + 10)
}

fn is_key(content: &str) -> bool {
    let content = content.replace("\\n", "\n").replace("\\r", "").replace("\\t", " ");
    content.contains(|c: char| c.is_ascii_alphabetic()) && content.lines().all(is_key_line)
}

/// Base64 or a header, perhaps behind a line number or a diff's mark, perhaps quoted in source code.
fn is_key_line(line: &str) -> bool {
    let is_margin = |c: char| c.is_whitespace() || "\"'\\,+-#:→".contains(c);
    let line = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let line = line.strip_prefix('|').unwrap_or(line).trim_matches(is_margin);
    if HEADERS.iter().any(|header| line.starts_with(header)) {
        return !line.contains([';', '&', '|', '`', '$', '<', '>']);
    }
    let words: Vec<&str> = line.split_whitespace().collect();
    let Some((last, others)) = words.split_last() else { return true };
    // A lone word in small letters could as well be a command.
    words.iter().all(|word| word.bytes().all(in_base64))
        && others.iter().all(|word| word.len() >= FULL_LINE)
        && last.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '=')
}

/// The long runs of base64. In a key whose end was cut off, they stop at the first wide gap.
fn full_lines(content: &str, is_closed: bool) -> Vec<Range<usize>> {
    const WIDEST_GAP: usize = 128;
    let mut lines = Vec::new();
    let mut at = 0;
    let mut end = 0;
    while at < content.len() && (is_closed || at - end < WIDEST_GAP) {
        let run = span(&content.as_bytes()[at..], in_base64);
        if run >= FULL_LINE {
            end = at + run;
            lines.push(at..end);
        }
        at += run.max(1);
    }
    lines
}
