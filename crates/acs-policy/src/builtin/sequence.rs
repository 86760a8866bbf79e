//! What a line has done before one of its commands.

use acs_shell::Command;

use crate::call::AnalyzedCall;

/// The commands shortly before `command`, the nearest first.
pub(super) fn earlier<'c>(call: &'c AnalyzedCall<'_>, command: &Command) -> impl Iterator<Item = &'c Command> {
    // A line may have thousands of commands, and each of them may come here.
    const REACH: usize = 64;
    let commands = &call.facts.commands;
    let at = commands.iter().position(|other| std::ptr::eq(other, command)).unwrap_or(0);
    commands[..at].iter().rev().take(REACH)
}
