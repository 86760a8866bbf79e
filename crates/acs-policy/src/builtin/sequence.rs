//! What a line has done before one of its commands.

use acs_shell::{Command, RunsAfter};

use crate::call::AnalyzedCall;

/// The commands shortly before `command`, the nearest first.
pub(super) fn earlier<'c>(call: &'c AnalyzedCall<'_>, command: &Command) -> impl Iterator<Item = &'c Command> {
    // A line may have thousands of commands, and each of them may come here.
    const REACH: usize = 64;
    let commands = &call.facts.commands;
    let at = commands.iter().position(|other| std::ptr::eq(other, command)).unwrap_or(0);
    commands[..at].iter().rev().take(REACH)
}

/// Whether `command` runs only if `other` has succeeded, as in `other && command`.
pub(super) fn needs_success(call: &AnalyzedCall<'_>, command: &Command, other: &Command) -> bool {
    let RunsAfter::SuccessFrom(first) = command.runs_after else { return false };
    call.facts.commands[first..].iter().any(|needed| std::ptr::eq(needed, other))
}
