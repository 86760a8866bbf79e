//! Values in a script that depend on which branch ran. After `[ -n "$CI" ] && out=/srv/out`, the command
//! `rm -r "$out"` is sure to run, and what it deletes is not sure.

use super::syntax::tree::{Part, Word};
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

impl Shell {
    /// Follows one simple command, and makes it conditional if the files that it names rest on a guess.
    pub(super) fn doubting_guesses(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let is_folder_open = !self.scope.other_folders.is_empty();
        let first = self.collector.facts.commands.len();
        let earlier_guesses = self.collector.following.guesses;
        let output = body(self);
        let following = &mut self.collector.following;
        let has_guessed = following.guesses != earlier_guesses;
        if following.is_in_script() && (is_folder_open || has_guessed) {
            // `dropdb "$name"` drops a database whichever it is.
            let commands = self.collector.facts.commands[first..].iter_mut();
            for command in commands.filter(|command| command.source == following.source) {
                let is_open = has_guessed || !command.argv.iter().any(|word| word.starts_with('/'));
                command.is_conditional |= is_open && command.hazards.is_empty() && !command.files.is_empty();
            }
        }
        following.guesses = earlier_guesses;
        output
    }

    /// After `((errors++))`, the variable no longer holds what was assigned to it.
    pub(super) fn note_counting(&mut self, expression: &Word) {
        for part in expression {
            let Part::Quoted(text) = part else { continue };
            let names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let counted: Vec<_> = names.filter(|name| self.scope.assigned(name).is_some()).map(str::to_owned).collect();
            self.scope.undecided.extend(counted);
        }
    }

    /// Notes a guess if a branch printed part of a substitution, whose commands start at `first`: `$(a || b)`.
    pub(super) fn note_branching_output(&mut self, first: usize) {
        let following = &mut self.collector.following;
        let mut doubtful = self.collector.facts.commands[first..].iter().filter(|command| command.is_doubtful());
        let prints = doubtful.any(|command| command.argv.first().is_some_and(|name| !listed("exit true :", name)));
        following.guesses += usize::from(prints && !following.may_be_left_out());
    }
}
