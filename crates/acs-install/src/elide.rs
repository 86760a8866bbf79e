//! Takes other people's values out of a diff of their settings. A file on one line has its API key on the line that
//! gets our hook, and so has a last member that gets a comma.

use std::collections::HashSet;

/// Our own words, which another hook may have too.
const OURS: [&str; 3] = ["\"command\"", "\"block\"", "\"--config\""];

/// `diff` with `…` for each string and comment that is both in `before` and in `after`. Names stay.
pub(crate) fn kept_values(diff: &str, before: &str, after: &str) -> String {
    let earlier: HashSet<&str> = before.lines().flat_map(values).collect();
    let mut kept: HashSet<&str> = after.lines().flat_map(values).filter(|value| earlier.contains(value)).collect();
    kept.retain(|value| !OURS.contains(value));
    let mut shown = String::new();
    for line in diff.lines() {
        if line.starts_with("+++ ") || line.starts_with("--- ") {
            shown.extend([line, "\n"]);
            continue;
        }
        let mut rest = line;
        while let Some((start, value)) = next_value(rest) {
            shown.extend([&rest[..start], if kept.contains(value) { "…" } else { value }]);
            rest = &rest[start + value.len()..];
        }
        shown.extend([rest, "\n"]);
    }
    shown
}

fn values(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (start, value) = next_value(line)?;
        line = &line[start + value.len()..];
        Some(value)
    })
}

/// The first comment in `text`, or the first string that is no member's name, and where it starts.
fn next_value(text: &str) -> Option<(usize, &str)> {
    let mut from = 0;
    loop {
        let start = from + text[from..].find(['"', '\'', '#', '/'])?;
        let rest = &text[start..];
        if !rest.starts_with(['"', '\'']) {
            return Some((start, rest.trim_end()));
        }
        let end = start + string_length(rest);
        if !text[end..].trim_start().starts_with([':', '=', '.', ']']) || is_last_item(text, start, end) {
            return Some((start, &text[start..end]));
        }
        from = end;
    }
}

/// `"b"` in `["a", "b"]`, but not in the TOML header `[a."b"]`.
fn is_last_item(text: &str, start: usize, end: usize) -> bool {
    text[end..].trim_start().starts_with(']') && !text[..start].ends_with('.')
}

/// The length up to and with the closing quote, or else of all of `text`.
fn string_length(text: &str) -> usize {
    let mut characters = text.char_indices();
    let quote = characters.next().map(|(_, quote)| quote);
    while let Some((at, character)) = characters.next() {
        if Some(character) == quote {
            return at + 1;
        }
        if character == '\\' && quote == Some('"') {
            characters.next();
        }
    }
    text.len()
}
