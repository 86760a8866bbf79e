//! Loops that start processes until the machine has no room for more: `while :; do ./worker & done`.

use std::collections::HashSet;

use super::syntax::tree::{Kind, List, Part, Script};
use crate::facts::Hazard;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// With one of these in it, a loop may end or take its time.
const BRAKES: &str = "sleep wait break exit return read kill inotifywait fswatch";

impl Shell {
    /// Follows `body`, which is a command of this `kind`.
    pub(super) fn watching_for_endless_jobs(&mut self, kind: &Kind, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let first = self.collector.facts.commands.len();
        let earlier_jobs = self.collector.background_jobs.len();
        let output = body(self);
        let jobs = &self.collector.background_jobs[earlier_jobs..];
        let Some(job) = jobs.first().filter(|_| is_endless(kind)).cloned() else { return output };
        let commands = &self.collector.facts.commands;
        let is_brake = |at: &usize| commands[*at].argv.first().is_some_and(|name| listed(BRAKES, name));
        // The `sleep` of `sleep 9 &` holds nothing up.
        let in_jobs: HashSet<usize> = jobs.iter().cloned().flatten().collect();
        let has_brake = (first..commands.len()).filter(is_brake).any(|at| !in_jobs.contains(&at));
        if let Some(started) = job.into_iter().find(|at| !commands[*at].argv.is_empty()).filter(|_| !has_brake) {
            self.collector.hazard(started, Hazard::SpawnsEndlessly);
        }
        output
    }
}

fn is_endless(kind: &Kind) -> bool {
    match kind {
        Kind::While { condition, is_until, .. } => constant_outcome(condition) == Some(!is_until),
        // `for ((;;))` has no condition between its semicolons.
        Kind::For { words: Some(words), .. } => match words.first().map(Vec::as_slice) {
            Some([Part::Arithmetic(header)]) => {
                matches!(header.as_slice(), [Part::Quoted(text)] if text.replace(' ', "").contains(";;"))
            }
            _ => false,
        },
        _ => false,
    }
}

/// Whether a condition such as `true` or `[ 1 ]` holds, if it always comes out the same.
fn constant_outcome(condition: &Script) -> Option<bool> {
    let [List { pipelines, .. }] = condition.as_slice() else { return None };
    let [pipeline] = pipelines.as_slice() else { return None };
    let words = match &pipeline.commands.last()?.kind {
        Kind::Simple { words, .. } | Kind::Test(words) => words.as_slice(),
        Kind::Arithmetic(expression) => std::slice::from_ref(expression),
        _ => return None,
    };
    let mut texts = Vec::new();
    for word in words {
        let [Part::Bare(text) | Part::Quoted(text)] = word.as_slice() else { return None };
        texts.push(text.trim());
    }
    match texts.as_slice() {
        [":" | "true" | "1"] | ["[", _, "]"] => Some(!pipeline.is_negated),
        ["false"] => Some(pipeline.is_negated),
        _ => None,
    }
}
