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

/// The command right after `command`. That is `echo a` for the redirection in `echo a > b`, which is noted first.
pub(super) fn next<'c>(call: &'c AnalyzedCall<'_>, command: &Command) -> Option<&'c Command> {
    call.facts.commands.iter().skip_while(|other| !std::ptr::eq(*other, command)).nth(1)
}

/// The commands that started `command`, the nearest first.
pub(super) fn starters<'c>(call: &'c AnalyzedCall<'_>, command: &Command) -> impl Iterator<Item = &'c Command> {
    call.facts.starters(command).map(|(_, starter)| starter)
}
