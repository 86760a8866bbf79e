//! Translates OPA's patterns, Go regular expressions and globs, for Rust's `regex` crate.

use std::iter::Peekable;
use std::str::Chars;

/// Rewrites a Go (RE2) expression so that it means the same in Rust.
///
/// Go's `\d`, `\s`, `\w` and `\b` know only ASCII, and Go takes literally some text that Rust
/// reads as syntax: a stray `{`, `\<`, and `[` or `&&` inside a class.
pub(super) fn from_go(pattern: &str) -> String {
    let mut out = String::with_capacity(pattern.len());
    let mut rest = pattern;
    while let Some(next) = take(&mut rest) {
        match next {
            '\\' => escape(&mut rest, &mut out),
            '[' => class(&mut rest, &mut out),
            '{' if !starts_count(rest) => out.push_str(r"\{"),
            other => out.push(other),
        }
    }
    out
}

/// The expression for a glob whose `*` and `?` stop at `delimiters`.
pub(super) fn from_glob(glob: &str, delimiters: &str) -> String {
    let one = match delimiters {
        "" => ".".to_owned(),
        _ => format!("[^{}]", regex::escape(delimiters)),
    };
    let mut out = String::from("(?s)^");
    let mut open_braces = 0_usize;
    let mut chars = glob.chars().peekable();
    while let Some(next) = chars.next() {
        match next {
            '*' if chars.next_if_eq(&'*').is_some() => out.push_str(".*"),
            '*' => out.extend([&one, "*"]),
            '?' => out.push_str(&one),
            '[' => glob_class(&mut chars, &mut out),
            '{' => {
                open_braces += 1;
                out.push_str("(?:");
            }
            ',' if open_braces > 0 => out.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                out.push(')');
            }
            '\\' => push_literal(chars.next().unwrap_or('\\'), &mut out),
            other => push_literal(other, &mut out),
        }
    }
    out + "$"
}

fn take(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let first = chars.next()?;
    *rest = chars.as_str();
    Some(first)
}

fn eat(rest: &mut &str, prefix: char) -> bool {
    rest.starts_with(prefix) && take(rest).is_some()
}

fn push_literal(literal: char, out: &mut String) {
    out.push_str(&regex::escape(literal.encode_utf8(&mut [0; 4])));
}

/// Copies up to and including `end`.
fn copy_through(end: char, rest: &mut &str, out: &mut String) {
    let (copied, after) = rest.split_at(rest.find(end).map_or(rest.len(), |at| at + 1));
    out.push_str(copied);
    *rest = after;
}

/// Whether the text after a `{` is `2}`, `2,}` or `2,5}`.
fn starts_count(rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let after = rest.trim_start_matches(is_digit);
    let after = after.strip_prefix(',').unwrap_or(after);
    rest.starts_with(is_digit) && after.trim_start_matches(is_digit).starts_with('}')
}

/// Translates what follows a backslash. Rust allows the classes given here inside a class too.
fn escape(rest: &mut &str, out: &mut String) {
    match take(rest) {
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some('w') => out.push_str("[0-9A-Za-z_]"),
        Some('W') => out.push_str("[^0-9A-Za-z_]"),
        Some('b') => out.push_str(r"(?-u:\b)"),
        Some('B') => out.push_str(r"(?-u:\B)"),
        Some('Q') => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&regex::escape(quoted));
            *rest = after;
        }
        Some(angle @ ('<' | '>')) => out.push(angle),
        Some(letter @ ('p' | 'P' | 'x')) if rest.starts_with('{') => {
            out.extend(['\\', letter]);
            copy_through('}', rest, out);
        }
        other => out.extend(std::iter::once('\\').chain(other)),
    }
}

/// Translates what follows a `[`.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if eat(rest, '^') {
        out.push('^');
    }
    let mut first = true;
    while !rest.is_empty() {
        if !std::mem::take(&mut first) && eat(rest, ']') {
            return out.push(']');
        }
        let can_start_range = class_member(rest, out);
        if can_start_range && !rest.starts_with("-]") && eat(rest, '-') {
            out.push('-');
            class_member(rest, out);
        }
    }
}

/// Translates one member of a class, and says whether it is a single character.
fn class_member(rest: &mut &str, out: &mut String) -> bool {
    if rest.starts_with("[:") && rest.contains(":]") {
        copy_through(']', rest, out);
        return false;
    }
    if eat(rest, '\\') {
        let is_set = rest.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']);
        escape(rest, out);
        return !is_set;
    }
    if let Some(literal) = take(rest) {
        push_literal(literal, out);
    }
    true
}

fn glob_class(chars: &mut Peekable<Chars<'_>>, out: &mut String) {
    out.push('[');
    if chars.next_if_eq(&'!').is_some() {
        out.push('^');
    }
    while let Some(next) = chars.next() {
        match next {
            ']' => return out.push(']'),
            '-' => out.push('-'),
            '\\' => push_literal(chars.next().unwrap_or('\\'), out),
            other => push_literal(other, out),
        }
    }
}
