//! The characters that stand in a shell's value while it is being expanded.
//!
//! A script may cut, split and join a value that is only partly known, as `${dir%/*}/out` does. That is simplest on a
//! plain string, so the unknown parts are characters in it. They are Unicode's noncharacters, which are reserved for a
//! program's internal use. None can come in, since [`without_placeholders`] is applied to every command. None goes
//! out, since facts are made of [`Word`](crate::Word)s and [`Path`](crate::Path)s.

use std::borrow::Cow;

/// Stands for any text at all, such as an unset variable.
pub(crate) const UNKNOWN: char = '\u{fdd0}';
/// Stands for text that is at most an ordinary file name: a date, a process id, a search's hit.
pub(crate) const SOME_NAME: char = '\u{fdd1}';

// Until a word is complete, these stand for the characters that have a meaning only when they are not quoted.
pub(crate) const OPEN_BRACE: char = '\u{fdd2}';
pub(crate) const COMMA: char = '\u{fdd3}';
pub(crate) const CLOSE_BRACE: char = '\u{fdd4}';
pub(crate) const TILDE: char = '\u{fdd5}';
pub(crate) const WORD_BREAK: char = '\u{fdd6}';

/// `text` from outside, with U+FFFD for each character that would be taken for a placeholder.
pub(crate) fn without_placeholders(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || !text.contains(is_placeholder) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().map(unless_placeholder).collect())
}

/// The same for one character, such as that of `$'\ufdd0'`.
pub(crate) fn unless_placeholder(character: char) -> char {
    if is_placeholder(character) { char::REPLACEMENT_CHARACTER } else { character }
}

fn is_placeholder(character: char) -> bool {
    (UNKNOWN..=WORD_BREAK).contains(&character)
}
