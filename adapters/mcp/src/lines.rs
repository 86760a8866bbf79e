//! Reads lines of a bounded length.

use std::io::{self, BufRead, Read};

use crate::message::MAX_BYTES;

pub(crate) enum Line {
    /// Without its `\n`.
    Text(Vec<u8>),
    /// It was passed over.
    TooLong,
}

/// The next line, or `None` at the end of the input.
pub(crate) fn read_line(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    if input.take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|byte| *byte == b'\n').is_none() && line.len() > MAX_BYTES {
        input.skip_until(b'\n')?;
        return Ok(Some(Line::TooLong));
    }
    Ok(Some(Line::Text(line)))
}

/// The lines that are not blank, until the input ends or fails.
pub(crate) fn lines(mut input: impl BufRead) -> impl Iterator<Item = Line> {
    let all = std::iter::from_fn(move || read_line(&mut input).ok().flatten());
    all.filter(|line| !matches!(line, Line::Text(text) if text.trim_ascii().is_empty()))
}
