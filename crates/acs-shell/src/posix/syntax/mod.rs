//! The syntax of bash and everyday zsh, kept only as far as it bears on what a command does.
//!
//! The parser is a recursive descent that never backtracks, so its time is bounded by the length
//! of the input times the nesting limit.

mod commands;
mod cursor;
mod redirects;
pub(crate) mod tree;
mod words;

use crate::facts::Unreadable;

/// Parses `source`. After an error, the commands that came before it are still returned.
pub(crate) fn parse(source: &str) -> (tree::Script, Option<Unreadable>) {
    let mut script = tree::Script::new();
    let error = cursor::Parser::new(source).program(&mut script).err();
    (script, error)
}
