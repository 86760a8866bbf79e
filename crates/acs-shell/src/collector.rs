//! Gathers the facts of one command line. It knows no shell's syntax and no program.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::budget::{Budget, Limit, Spent};
use crate::disk::{Disk, Entry};
use crate::facts::{Access, Command, Facts, FileUse, Hazard, Unreadable, Variable, VariableReach};
use crate::following::Following;
use crate::links::Links;
use crate::machine::Machine;
use crate::path::Path;
use crate::place::Place;
use crate::secrecy::{Container, Secrecy};
use crate::value::{Origin, Value};
use crate::word::Word;

pub(crate) struct Collector {
    pub(crate) facts: Facts,
    /// The place in the facts of the program that is being followed.
    pub(crate) running: Option<usize>,
    pub(crate) following: Following,
    /// What this command line has itself put in files. The machine does not count, since a script that is written
    /// here is often copied or mounted, and then run elsewhere under the same path.
    written: HashMap<Word, Value>,
    pub(crate) links: Links,
    /// Each path that was read through a link, and the file that it led to.
    pub(crate) linked_reads: HashMap<Path, Path>,
    pub(crate) secrecy: Secrecy,
    /// The places in the facts of the commands of each list that was sent to the background.
    pub(crate) background_jobs: Vec<Range<usize>>,
    disk: Arc<dyn Disk>,
    spent: Spent,
}

impl Collector {
    pub(crate) fn new(disk: Arc<dyn Disk>, budget: Budget) -> Self {
        Self {
            facts: Facts::default(),
            running: None,
            written: HashMap::new(),
            links: Links::default(),
            linked_reads: HashMap::new(),
            following: Following::new(budget),
            secrecy: Secrecy::default(),
            background_jobs: Vec::new(),
            disk,
            spent: Spent::nothing_of(budget),
        }
    }

    /// Adds a command that runs in `folder`, and returns its place in the facts.
    pub(crate) fn begin(&mut self, argv: Vec<Word>, folder: &Path) -> usize {
        self.spend(Limit::Expansion, folder.text().weight());
        self.facts.commands.push(Command {
            argv,
            folder: Some(folder.clone()),
            started_by: self.running,
            earlier_assignments: self.facts.assignments.len(),
            source: self.following.source.clone(),
            is_conditional: self.following.may_be_left_out(),
            runs_after: self.following.runs_after,
            ..Command::default()
        });
        self.facts.commands.len() - 1
    }

    pub(crate) fn command(&mut self, index: usize) -> &mut Command {
        &mut self.facts.commands[index]
    }

    /// Records `NAME=value`.
    pub(crate) fn assign(&mut self, assignment: Word) {
        if !self.following.is_in_script() {
            self.facts.assignments.push(assignment.clone());
        } else if self.following.may_be_left_out() {
            return;
        }
        let next_command = self.facts.commands.len();
        self.facts.variables.push(Variable { assignment, next_command, reach: VariableReach::Shell });
    }

    /// Says how far the variables from the `first` on reach. In `A=1 B=$(date) make`, the `date` has come between.
    pub(crate) fn set_reach(&mut self, first: usize, reach: VariableReach) {
        for variable in &mut self.facts.variables[first..] {
            if variable.reach == VariableReach::Shell {
                variable.reach = reach;
                variable.next_command = self.facts.commands.len();
            }
        }
    }

    pub(crate) fn hazard(&mut self, index: usize, hazard: Hazard) {
        let hazards = &mut self.command(index).hazards;
        if !hazards.contains(&hazard) {
            hazards.push(hazard);
        }
    }

    /// Records that `data` leaves the machine by command `index`, as in `cat .env | nc host 80`.
    pub(crate) fn send(&mut self, index: usize, data: &Value) {
        for origin in &data.origins {
            match origin {
                Origin::File { path, recursive } => {
                    let mut sent = FileUse::new(path.clone(), Access::Send, *recursive);
                    sent.leads_to = self.linked_reads.get(path).cloned();
                    self.command(index).files.push(sent);
                }
                Origin::Environment => self.hazard(index, Hazard::SendsEnvironment),
                Origin::Secret(_) => self.hazard(index, Hazard::SendsSecret),
                Origin::Listing(_)
                | Origin::Download
                | Origin::Remote
                | Origin::SecretVariable
                | Origin::PrintedVariable(_)
                | Origin::Decoder
                | Origin::Uncommitted
                | Origin::Processes(_) => {}
            }
        }
    }

    /// Records that `output` ends up where the agent can read it.
    pub(crate) fn reveal(&mut self, output: &Value) {
        self.secrecy.note_shown(output);
        for origin in &output.origins {
            if let Origin::Secret(index) = origin {
                self.hazard(*index, Hazard::PrintsSecret);
            }
        }
    }

    /// The same for the output of the whole line. `echo "KEY=$API_KEY" >> .env` is no part of that.
    pub(crate) fn show(&mut self, output: &Value) {
        self.reveal(output);
        for origin in &output.origins {
            if let Origin::PrintedVariable(index) = origin {
                self.hazard(*index, Hazard::PrintsSecret);
            }
        }
    }

    /// Notes that the output of the commands from `first` on goes to `container`.
    pub(crate) fn contain(&mut self, first: usize, container: Container<'_>) {
        self.secrecy.contain(&self.facts.commands, first, container);
    }

    /// What this command line has put in the file at `path`.
    pub(crate) fn written(&mut self, path: &Path) -> Option<Value> {
        let contents = self.written.get(path.text())?.clone();
        self.spend(Limit::Expansion, contents.weight()).then_some(contents)
    }

    pub(crate) fn has_written(&self) -> bool {
        !self.written.is_empty()
    }

    pub(crate) fn remember(&mut self, path: &Path, contents: Value) {
        // The file behind `<(…)` is read once, by the command that is given it.
        if path.below_system_folder("/dev/fd").is_none() {
            self.secrecy.note_shown(&contents);
        }
        self.written.insert(path.text().clone(), contents);
    }

    /// What is at `path` before the command line runs. `ssh prod cp a /srv/b` must not be judged by our `/srv/b`.
    pub(crate) fn look(&self, path: &Path) -> Entry {
        if *path.machine() == Machine::Local && path.is_exact() { self.disk.entry(path) } else { Entry::Unseen }
    }

    /// The file that `word` names in `folder`, if a link makes it another than its text says.
    pub(crate) fn destination(&self, place: &Place, folder: &Path, word: &Word, follows_last: bool) -> Option<Path> {
        self.links.destination(&*self.disk, place, (folder, word), follows_last)
    }

    /// The text of the file at `path`, which is exact and on this machine.
    pub(crate) fn text(&self, path: &Path) -> Option<String> {
        self.disk.text(path)
    }

    /// Notes that the command line cannot be read in full. A script that cannot is just not followed further.
    pub(crate) fn give_up(&mut self, why: Unreadable) {
        if !self.following.is_in_script() {
            self.facts.unreadable.get_or_insert(why);
        }
    }

    /// Notes a mistake for which every shell refuses the rest of the text.
    pub(crate) fn note_syntax_error(&mut self, error: Unreadable) {
        if !self.following.is_in_script() {
            self.facts.syntax_error.get_or_insert(error);
        }
    }

    /// Counts work against a limit. Once any limit is passed, all further work is refused.
    pub(crate) fn spend(&mut self, limit: Limit, amount: usize) -> bool {
        if !self.following.spend(limit, amount).unwrap_or_else(|| self.spent.add(limit, amount)) {
            // A script goes on after a function that calls itself.
            if limit == Limit::Nesting && self.following.is_in_script() {
                return false;
            }
            self.facts.is_over_budget = true;
            self.give_up(Unreadable::Limit(limit));
        }
        !self.facts.is_over_budget
    }

    /// Gives back one of [`Limit::Nesting`].
    pub(crate) fn leave_level(&mut self) {
        self.spent.leave_level();
    }
}
