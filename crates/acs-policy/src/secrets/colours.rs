//! A terminal's colour codes, which `grep --color` puts in the middle of a name or a token.

use std::ops::Range;

use super::bytes::span;

const ESCAPE: u8 = 0x1b;

/// A text without its colour codes, which remembers where they were.
pub(super) struct Uncoloured {
    pub(super) text: String,
    /// For each code: its place in `text`, and the bytes taken out up to its end.
    cuts: Vec<(usize, usize)>,
}

impl Uncoloured {
    /// `None` if `coloured` has no code.
    pub(super) fn new(coloured: &str) -> Option<Self> {
        let bytes = coloured.as_bytes();
        let mut text = String::new();
        let mut cuts = Vec::new();
        let mut done = 0;
        for start in memchr::memchr_iter(ESCAPE, bytes) {
            let Some(length) = code_length(&bytes[start..]) else { continue };
            text.push_str(&coloured[done..start]);
            done = start + length;
            cuts.push((text.len(), done - text.len()));
        }
        if cuts.is_empty() {
            return None;
        }
        text.push_str(&coloured[done..]);
        Some(Self { text, cuts })
    }

    /// Where `range` of the plain text is in the coloured one. Codes at its edges stay outside.
    pub(super) fn original(&self, range: &Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let earlier = self.cuts.partition_point(|(cut, _)| *cut <= at);
            at + self.cuts[..earlier].last().map_or(0, |(_, removed)| *removed)
        };
        place(range.start)..place(range.end - 1) + 1
    }
}

/// The length of `ESC [ 1 ; 31 m`, `ESC [ K` or `ESC ( B` at the start of `bytes`.
fn code_length(bytes: &[u8]) -> Option<usize> {
    if bytes[1..].starts_with(b"(B") {
        return Some(3);
    }
    let parameters = bytes[1..].strip_prefix(b"[")?;
    let length = span(parameters, |byte| byte.is_ascii_digit() || matches!(byte, b';' | b':'));
    matches!(parameters.get(length), Some(b'm' | b'K')).then_some(length + 3)
}
