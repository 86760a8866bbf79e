//! The syntax of bash and everyday zsh, kept only as far as it bears on what a command does.
//!
//! The parser is a recursive descent that never backtracks, so its time is bounded by the length
//! of the input times the nesting limit.

mod commands;
mod cursor;
mod redirects;
mod refusal;
pub(crate) mod tree;
mod words;
mod zsh;

use crate::facts::Unreadable;

/// Why a parse stopped early.
pub(crate) struct Failure {
    pub(crate) why: Unreadable,
    /// Whether every shell would stop there too.
    pub(crate) is_refused_by_all: bool,
}

/// Parses `source`. After an error, the commands that came before it are still returned.
pub(crate) fn parse(source: &str) -> (tree::Script, Option<Failure>) {
    parse_from(source, None)
}

/// The same for text that starts on `first_line` of a file, so that each command knows its line.
pub(crate) fn parse_from(source: &str, first_line: Option<usize>) -> (tree::Script, Option<Failure>) {
    let mut script = tree::Script::new();
    let mut parser = cursor::Parser::new(source);
    parser.counted = first_line.map(|line| (0, line));
    let error = parser.program(&mut script).err();
    (script, error.map(|why| Failure { is_refused_by_all: parser.is_refused_by_all(&why), why }))
}
