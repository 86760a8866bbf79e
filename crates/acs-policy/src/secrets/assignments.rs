//! Reads the value that follows a name, in the notations of shells, config files, headers and code.

use std::ops::Range;

use super::bytes::span;
use super::found::Purpose;
use super::names;
use super::values::is_among;

/// How far from a name its neighbours are looked for.
const NEARBY: usize = 160;
const QUOTES: [&str; 5] = ["\"", "'", "\\\"", "\\\\\\\"", "\\'"];
/// The words that may open the value of an `Authorization` header.
const SCHEMES: &str = "bearer basic token negotiate ntlm apikey api-key key bot ssws jwt splunk dpop sharedkey \
    geniekey client-id digest oauth aws4-hmac-sha256";

/// What stands between a name and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// `name=value`
    Equals,
    /// `name = value`, `name := value` or `name => value`
    SpacedEquals,
    /// `name: value` or `<name>value</name>`
    Colon,
    /// `name value`
    Blank,
    /// `"name", "value"` or `name("value")`
    Argument,
}

/// A value, and how it is written.
#[derive(Debug)]
pub(super) struct Assignment {
    pub(super) link: Link,
    pub(super) value: Range<usize>,
    pub(super) is_quoted: bool,
    /// Whether a word such as `Bearer` came first.
    pub(super) has_scheme: bool,
    /// Whether the name is itself a value, as in Kubernetes's `name: DB_PASSWORD` above `value: …`.
    pub(super) is_pair: bool,
}

/// The value that is given to the name at `name`.
pub(super) fn read(text: &str, name: &Range<usize>, purpose: Purpose) -> Option<Assignment> {
    if text[..name.start].ends_with('<') && text[name.end..].starts_with('>') {
        let start = name.end + 1;
        let value = start..start + span(&text.as_bytes()[start..], |byte| !matches!(byte, b'<' | b'\n'));
        let is_quoted = text[value.end..].starts_with("</");
        return is_quoted.then_some(Assignment {
            link: Link::Colon,
            value,
            is_quoted,
            has_scheme: false,
            is_pair: false,
        });
    }
    let member = value_member(text, name.end);
    let (link, start) = link(text, member.unwrap_or(name.end))?;
    let quote = opening_quote(&text[start..]);
    // In `grep "password=" src` the quote closes the word, and opens no value.
    if quote.is_some_and(|quote| text[..name.start].ends_with(quote) && !text[name.end..start].contains(quote))
        && !text[name.end..start].contains("alue")
    {
        return None;
    }
    let inside = start + quote.map_or(0, str::len);
    let scheme = scheme_length(&text[inside..]);
    let start = inside + scheme;
    let length = match quote {
        Some(quote) => quoted_length(&text[start..], quote),
        None => bare_length(&text[start..], purpose),
    };
    Some(Assignment {
        link,
        value: start..start + length,
        is_quoted: quote.is_some(),
        has_scheme: scheme > 0,
        is_pair: member.is_some(),
    })
}

/// Where the word `value` ends, in `{"name": "DB_PASSWORD", "value": …}` and its like in YAML and XML.
fn value_member(text: &str, name_end: usize) -> Option<usize> {
    let rest = ahead(text, name_end);
    let gap = &rest[..rest.find(|c: char| c.is_ascii_alphabetic())?];
    let word = &rest[gap.len()..][..span(&rest.as_bytes()[gap.len()..], names::in_name)];
    let is_next_member = gap.contains(['\n', ',', '"', '{']) && !gap.contains(['=', '(', ';']);
    (is_next_member && is_among("value ParameterValue", word)).then_some(name_end + gap.len() + word.len())
}

/// What follows the name that ends at `end`, and where its value starts.
fn link(text: &str, end: usize) -> Option<(Link, usize)> {
    let rest = ahead(text, end);
    let closed = rest.trim_start_matches(['"', '\'', '\\']).trim_start_matches(']');
    let was_quoted = closed.len() < rest.len();
    let mark = closed.trim_start_matches([' ', '\t']);
    let is_spaced = mark.len() < closed.len();
    let starts_with = |marks: &[&str]| marks.iter().find_map(|start| mark.strip_prefix(start));
    let (link, after) = if starts_with(&["==", "::", "=~", ":?", ":+", "://"]).is_some() {
        return None;
    } else if let Some(after) = starts_with(&[":=", "=>", "?="]) {
        (Link::SpacedEquals, after)
    } else if let Some(after) = starts_with(&["=", ":-"]) {
        if !is_spaced {
            return Some((Link::Equals, end + rest.len() - after.len()));
        }
        (Link::SpacedEquals, after)
    } else if let Some(after) = mark.strip_prefix(':') {
        after_type(after).map_or((Link::Colon, after_block_mark(after)), |after| (Link::SpacedEquals, after))
    } else if let Some(after) = mark.strip_prefix(if was_quoted { ',' } else { '(' }) {
        opening_quote(after.trim_start_matches(' '))?;
        (Link::Argument, after)
    } else if is_spaced && !was_quoted {
        (Link::Blank, mark)
    } else {
        return None;
    };
    let value = after.trim_start_matches([' ', '\t']);
    // Python's `b"…"`, and a header's list of one value.
    let value = value.strip_prefix(['b', 'r', '[']).filter(|after| after.starts_with(['"', '\''])).unwrap_or(value);
    Some((link, end + rest.len() - value.len()))
}

/// What follows ` &str =` in `const TOKEN: &str = "…"`.
fn after_type(text: &str) -> Option<&str> {
    let (kind, after) = text.split_once(" =")?;
    is_among("string str &str SecretStr String?", kind.trim()).then_some(after)
}

/// The next line, if YAML's `|` or `>-` says that the value is there.
fn after_block_mark(text: &str) -> &str {
    match text.split_once('\n') {
        Some((mark, next)) if is_among("| |- > >-", mark.trim()) && next.starts_with(' ') => next,
        _ => text,
    }
}

fn opening_quote(text: &str) -> Option<&'static str> {
    QUOTES.into_iter().find(|quote| text.starts_with(quote))
}

/// The length of `Bearer ` or its like at the start of `text`.
fn scheme_length(text: &str) -> usize {
    let length = span(ahead(text, 0).as_bytes(), names::in_name);
    if text[length..].starts_with(' ') && is_among(SCHEMES, &text[..length]) { length + 1 } else { 0 }
}

/// Up to the closing quote, or else to the end of the line.
fn quoted_length(text: &str, quote: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() && bytes[at] != b'\n' && !bytes[at..].starts_with(quote.as_bytes()) {
        let is_escape = bytes[at] == b'\\' && quote.len() == 1;
        at += if is_escape { 2 } else { 1 };
    }
    at.min(bytes.len())
}

/// The length of a value without quotes. In a command it ends wherever a shell's word may end.
fn bare_length(text: &str, purpose: Purpose) -> usize {
    let bytes = text.as_bytes();
    let ends_at = |at: usize| {
        let rest = &bytes[at + 1..];
        let is_last = rest.first().is_none_or(|next| b" \t\r\n\"'\\".contains(next));
        match bytes[at] {
            b' ' | b'\t' | b'\r' | b'\n' | 0 => true,
            b';' | b'&' | b'|' | b'<' | b'>' | b'"' | b'\'' if purpose == Purpose::Record => true,
            b';' | b'&' | b',' => is_last || starts_pair(rest),
            b'"' | b'\'' | b'`' if at > 0 => !rest.first().is_some_and(u8::is_ascii_alphanumeric),
            b'\\' => matches!(rest.first(), Some(b'n' | b'r' | b'"')),
            b'<' => rest.first() == Some(&b'/'),
            _ => false,
        }
    };
    let length = (0..bytes.len()).find(|&at| ends_at(at)).unwrap_or(bytes.len());
    // The bracket in `connect(password=x)` is no part of the value.
    let value = &text[..length];
    if value.contains(['(', '{', '[']) { length } else { value.trim_end_matches([')', '}', ']']).len() }
}

/// Whether `bytes` start with `user=` or `User Id=`.
fn starts_pair(bytes: &[u8]) -> bool {
    let length = span(&bytes[..bytes.len().min(40)], |byte| names::in_name(byte) || byte == b' ');
    length > 0 && bytes.get(length) == Some(&b'=')
}

/// The text that is near after `at`.
pub(super) fn ahead(text: &str, at: usize) -> &str {
    &text[at..text.floor_char_boundary(at + NEARBY)]
}

/// What is near before `at` on its line.
pub(super) fn line_before(text: &str, at: usize) -> &str {
    let near = &text[text.ceil_char_boundary(at.saturating_sub(NEARBY))..at];
    near.rsplit('\n').next().unwrap_or(near)
}

/// What is near after `at` on its line, without a comment.
pub(super) fn line_after(text: &str, at: usize) -> &str {
    let line = ahead(text, at).split(['\n', '\r', '\0']).next().unwrap_or_default();
    let line = line.split_once("\\n").map_or(line, |(line, _)| line);
    line.split_once(" #").map_or(line, |(line, _)| line).trim_end()
}

/// Whether only a margin is before `at`: blanks, a line number, a diff's, a list's or a comment's mark, or the
/// prefix that a program gives each line, such as `file:7:`, `file-7-`, `Line 7:`, `db-1 |` or `git blame`'s `… 7)`.
pub(super) fn starts_line(text: &str, at: usize) -> bool {
    let whole = line_before(text, at);
    let before = whole.trim_end_matches([' ', '\t', '+', '-', '>', '<', '#']);
    let is_file_name = before.ends_with(':') && !before.contains([' ', '"', '\'']);
    let ends_in_number = |text: &str| text.ends_with(|c: char| c.is_ascii_digit());
    let is_numbered = before.strip_suffix([':', ')']).is_some_and(ends_in_number)
        || (ends_in_number(before) && whole[before.len()..].starts_with('-'));
    is_file_name
        || is_numbered
        || before.ends_with(" |")
        || before.ends_with("\\n")
        || before.chars().all(|c| c.is_ascii_digit() || " \t→|:.".contains(c))
}
