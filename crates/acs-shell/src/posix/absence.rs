//! What follows from a file or folder not being there.

use super::syntax::tree::{Kind, Operation, Part, Pipeline, Word};
use crate::disk::Entry;
use crate::facts::Command;
use crate::path::Path;
use crate::shell::Shell;
use crate::wildcard::listed;

/// Programs that make no folder.
const BYSTANDERS: &str = "cd pushd popd pwd ls echo printf cat grep export set true : test [ dirname rm";
/// A longer line is not searched for what may have made a folder.
const MOST_EARLIER_COMMANDS: usize = 64;

impl Shell {
    /// The file that `pipeline` tests for, and whether the test holds when it is absent, as `[ ! -f .env ]` does.
    pub(super) fn tested_file(&mut self, pipeline: &Pipeline) -> Option<(Path, bool)> {
        let [command] = pipeline.commands.as_slice() else { return None };
        let words = match &command.kind {
            Kind::Test(words) => words.as_slice(),
            Kind::Simple { words, .. } => match words.as_slice() {
                [open, words @ .., _] if plain(open) == Some("[") => words,
                [program, words @ ..] if plain(program) == Some("test") => words,
                _ => return None,
            },
            _ => return None,
        };
        let (operator, file, is_negated) = match words {
            [operator, file] => (operator, file, false),
            [not, operator, file] if plain(not) == Some("!") => (operator, file, true),
            _ => return None,
        };
        // Expanding a substitution again would record its commands twice.
        let is_simple = file.iter().all(|part| match part {
            Part::Parameter { operation, .. } => matches!(operation, Operation::Plain | Operation::Required),
            other => matches!(other, Part::Bare(_) | Part::Quoted(_)),
        });
        if !listed("-e -f -s", plain(operator)?) || !is_simple {
            return None;
        }
        let name = self.string(file);
        Some((self.scope.resolve(&name), is_negated != pipeline.is_negated))
    }

    /// After a `cd` that nothing checks, from `folder` to one that is not there, the shell is still in `folder`. That
    /// is how `cd biuld; rm -rf *` empties a project.
    pub(super) fn note_failed_cd(&mut self, folder: Path) {
        let commands = &self.collector.facts.commands;
        let makes_no_folder =
            |command: &Command| command.argv.first().is_none_or(|program| listed(BYSTANDERS, program));
        if commands.len() <= MOST_EARLIER_COMMANDS
            && commands.iter().all(makes_no_folder)
            && self.scope.mounts.is_none()
            && self.collector.look(&self.scope.cwd) == Entry::Absent
        {
            self.scope.add_folder(folder);
        }
    }
}

fn plain(word: &Word) -> Option<&str> {
    match word.as_slice() {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}
