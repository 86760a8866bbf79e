//! A parser for PowerShell 5.1 and 7.
//!
//! PowerShell reads the same characters in two ways. In an expression, `a-b` is a subtraction and `#` starts a comment.
//! Among a command's arguments, `a-b#c` is one word. So there is no separate tokenizer: each part of the grammar reads
//! characters by its own rules. The rules are those of Microsoft's `about_Parsing` and `about_Quoting_Rules`, and a test
//! compares the result with that of `pwsh`.
//!
//! The parser never goes back over text, except that it reads a `$(…)` in a string twice, as PowerShell does.

mod commands;
mod cursor;
mod declarations;
mod expressions;
mod operands;
mod statements;
mod strings;
pub(super) mod tree;

use cursor::Parser;
use tree::Block;

use crate::facts::Unreadable;

/// The statements of `source` up to the first that cannot be read, and why that one cannot.
pub(super) fn parse(source: &str) -> (Block, Option<Unreadable>) {
    let mut parser = Parser::new(source);
    let mut body = Vec::new();
    let failure = parser.whole_text(&mut body).err();
    (Block::of(body), failure)
}
