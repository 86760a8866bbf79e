//! Lines and line ends, for splicing a text of either syntax.

/// The line end that `text` uses.
pub(super) fn newline(text: &str) -> &'static str {
    match text.find('\n') {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// Where the line that holds `offset` starts.
pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

/// Where the first line end at or after `offset` starts, or else the text's end.
pub(super) fn line_end(text: &str, offset: usize) -> usize {
    let Some(length) = text[offset..].find('\n') else {
        return text.len();
    };
    offset + length - usize::from(text[offset..offset + length].ends_with('\r'))
}

/// Where the line end before the line that holds `offset` starts.
pub(super) fn previous_line_end(text: &str, offset: usize) -> usize {
    let before = &text[..line_start(text, offset)];
    let before = before.strip_suffix('\n').unwrap_or(before);
    before.strip_suffix('\r').unwrap_or(before).len()
}

pub(super) fn splice(text: &str, range: std::ops::Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}
