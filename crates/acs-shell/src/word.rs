//! Text in a fact, of which some parts may not be known until the command runs.

use std::fmt;
use std::ops::{Deref, Range};

use serde::{Serialize, Serializer};

use crate::placeholder::{SOME_NAME, UNKNOWN, without_placeholders};

/// What a person sees in place of an unknown part. It means nothing by itself: a file may be called `…`.
const ELLIPSIS: &str = "…";

/// An argument or other text. It reads as a `str` that shows each unknown part as `…`, so `"/srv/$NAME"` reads as
/// `/srv/…`. [`is_known`](Self::is_known) tells that from a real ellipsis.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Word {
    shown: String,
    /// Each unknown part, in order, with the offset of its ellipsis.
    unknowns: Vec<(usize, Unknown)>,
}

/// What an unknown part may turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unknown {
    /// At most an ordinary file name, as `$(date +%F)` is.
    FileName,
    /// Any text at all, as a variable that the command line has not set is. It may be empty, or hold slashes.
    Anything,
}

impl Word {
    /// The text, with `…` for each unknown part.
    pub fn as_str(&self) -> &str {
        &self.shown
    }

    /// Whether all of it is known before the command runs.
    pub fn is_known(&self) -> bool {
        self.unknowns.is_empty()
    }

    /// Reads the text of a shell's value, which has placeholders.
    pub(crate) fn of_value(text: &str) -> Self {
        if text.is_ascii() {
            return Self::from(text);
        }
        let mut word = Self::default();
        for character in text.chars() {
            match character {
                UNKNOWN => word.push_unknown(Unknown::Anything),
                SOME_NAME => word.push_unknown(Unknown::FileName),
                known => word.shown.push(known),
            }
        }
        word
    }

    /// The reverse of [`of_value`](Self::of_value).
    pub(crate) fn to_value_text(&self) -> String {
        let mut text = String::new();
        let mut from = 0;
        for &(at, unknown) in &self.unknowns {
            text.push_str(&without_placeholders(&self.shown[from..at]));
            text.push(if unknown == Unknown::Anything { UNKNOWN } else { SOME_NAME });
            from = at + ELLIPSIS.len();
        }
        text + &without_placeholders(&self.shown[from..])
    }

    /// The least certain of the unknown parts in these bytes of the text.
    pub(crate) fn unknown_in(&self, bytes: Range<usize>) -> Option<Unknown> {
        self.unknowns_in(bytes).iter().map(|(_, unknown)| *unknown).max()
    }

    /// Whether these bytes may come to nothing, or to only `*`, as `$NAME` and `$NAME*` may.
    pub(crate) fn may_vanish(&self, bytes: Range<usize>) -> bool {
        let stars = self.shown[bytes.clone()].matches('*').count();
        let unknowns = self.unknowns_in(bytes.clone());
        !unknowns.is_empty()
            && unknowns.iter().all(|(_, unknown)| *unknown == Unknown::Anything)
            && stars + unknowns.len() * ELLIPSIS.len() == bytes.len()
    }

    pub(crate) fn push_str(&mut self, text: &str) {
        self.shown.push_str(text);
    }

    pub(crate) fn push_unknown(&mut self, unknown: Unknown) {
        self.unknowns.push((self.shown.len(), unknown));
        self.shown.push_str(ELLIPSIS);
    }

    /// Appends these bytes of `other`.
    pub(crate) fn push_part(&mut self, other: &Self, bytes: Range<usize>) {
        let end = self.shown.len();
        let moved = other.unknowns_in(bytes.clone()).iter().map(|&(at, unknown)| (end + at - bytes.start, unknown));
        self.unknowns.extend(moved);
        self.shown.push_str(&other.shown[bytes]);
    }

    /// These bytes of it.
    pub(crate) fn part(&self, bytes: Range<usize>) -> Self {
        let mut part = Self::default();
        part.push_part(self, bytes);
        part
    }

    pub(crate) fn push(&mut self, other: &Self) {
        self.push_part(other, 0..other.len());
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.shown.truncate(length);
        self.unknowns.truncate(self.unknowns.partition_point(|(at, _)| *at < length));
    }

    /// Roughly the bytes that a copy takes.
    pub(crate) fn weight(&self) -> usize {
        self.shown.len() + size_of_val(self.unknowns.as_slice())
    }

    fn unknowns_in(&self, bytes: Range<usize>) -> &[(usize, Unknown)] {
        let first = self.unknowns.partition_point(|(at, _)| *at < bytes.start);
        let end = self.unknowns.partition_point(|(at, _)| *at < bytes.end);
        &self.unknowns[first..end]
    }
}

impl From<&str> for Word {
    /// Text that is all known.
    fn from(text: &str) -> Self {
        Self { shown: text.to_owned(), unknowns: Vec::new() }
    }
}

impl Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.shown
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl Serialize for Word {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_part_is_told_from_a_real_ellipsis() {
        let text = format!("é…{UNKNOWN}/{SOME_NAME}.log");
        let word = Word::of_value(&text);
        assert_eq!((word.as_str(), word.is_known()), ("é……/….log", false));
        assert_eq!(word.to_value_text(), text);
        assert!(Word::of_value("é…").is_known());
        assert_ne!(word, Word::from(word.as_str()));
    }
}
