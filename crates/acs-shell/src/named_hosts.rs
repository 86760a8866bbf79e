//! The hosts that a command line names anywhere, beyond those that its programs' models know to be contacted.
//!
//! A name counts in any argument, variable or input, unless `tables/arguments.toml` says that it is text there.

use std::collections::{HashMap, HashSet};
use std::iter::{once, successors};

use crate::facts::{Command, Facts, Variable, VariableReach};
use crate::host_names::{Evidence, HostName, host_names};

/// Says whether a name is worth keeping. Most words of a call are some name, and few are one that a rule is about.
type IsWanted<'a> = &'a dyn Fn(&str) -> bool;

impl Facts {
    /// Each wanted name, with the place of a command that may contact it. An `export` needs no command, since a later
    /// call in the same shell may use it.
    pub fn named_hosts(&self, is_wanted: IsWanted<'_>) -> Vec<(Option<usize>, HostName)> {
        let mut found = Vec::new();
        for at in (0..self.commands.len()).filter(|&at| self.may_contact(at)) {
            for host in self.own_names(at, is_wanted) {
                // In `env PGHOST=db psql`, it is `psql` that goes there.
                let users = self.with_started(at).filter(|&user| self.may_contact(user));
                found.extend(users.map(|user| (Some(user), host.clone())));
            }
        }
        let mut lasting = HashSet::new();
        for variable in &self.variables {
            for host in host_names(&variable.assignment, "", is_wanted) {
                // The first export of a name reaches every command that a later one does.
                if variable.reach != VariableReach::OneCommand && !lasting.insert((variable.reach, host.clone())) {
                    continue;
                }
                found.extend(self.users_of(variable, &host).into_iter().map(|user| (user, host.clone())));
            }
        }
        found
    }

    fn may_contact(&self, at: usize) -> bool {
        !self.commands[at].is_doubtful() && !self.commands[at].takes_only_text()
    }

    /// The names in a command that it does not merely hand on, as `sudo grep db.example.com a.log` does.
    fn own_names(&self, at: usize, is_wanted: IsWanted<'_>) -> Vec<HostName> {
        let command = &self.commands[at];
        let mut counts: HashMap<String, (usize, Vec<HostName>)> = HashMap::new();
        let database_host = command.subject.host.iter().flat_map(|host| host_names(host, "host", is_wanted));
        for host in names_in(command, true, is_wanted).chain(database_host) {
            let (count, spellings) = counts.entry(host.name.clone()).or_default();
            *count += 1;
            if !spellings.contains(&host) {
                spellings.push(host);
            }
        }
        if counts.is_empty() {
            return Vec::new();
        }
        let started = self.with_started(at).map(|later| &self.commands[later]);
        for inner in started.filter(|inner| inner.started_by == Some(at) && inner.source == command.source) {
            for host in names_in(inner, false, is_wanted) {
                counts.entry(host.name).and_modify(|(count, _)| *count = count.saturating_sub(1));
            }
        }
        let kept = counts.into_values().filter(|(count, _)| *count > 0);
        let mut names: Vec<HostName> = kept.flat_map(|(_, spellings)| spellings).collect();
        names.sort_by(|one, other| one.address.cmp(&other.address));
        names
    }

    /// The commands that are given `variable`.
    fn users_of(&self, variable: &Variable, host: &HostName) -> Vec<Option<usize>> {
        let next = variable.next_command;
        let places: Vec<usize> = match variable.reach {
            _ if next >= self.commands.len() => Vec::new(),
            VariableReach::OneCommand => self.with_started(next).collect(),
            // `PGHOST=db; psql` goes there if the variable was exported before. No program reads a `NOTE`.
            VariableReach::Shell if host.evidence < Evidence::Certain => Vec::new(),
            VariableReach::Shell | VariableReach::Exported => (next..self.commands.len()).collect(),
        };
        let users: Vec<Option<usize>> = places.into_iter().filter(|&at| self.may_contact(at)).map(Some).collect();
        if users.is_empty() && variable.reach == VariableReach::Exported { vec![None] } else { users }
    }

    /// `at`, and the place of every command that the one there leads to.
    fn with_started(&self, at: usize) -> impl Iterator<Item = usize> {
        let starter = |&later: &usize| self.commands[later].started_by;
        let is_started = move |&later: &usize| successors(Some(later), starter).any(|place| place == at);
        (at..self.commands.len()).take_while(is_started)
    }
}

/// The names in a command's arguments and input.
fn names_in<'a>(command: &'a Command, skips_text: bool, is_wanted: IsWanted<'a>) -> impl Iterator<Item = HostName> {
    let arguments = command.leading_options.iter().chain(command.argv.iter().skip(1)).map(|word| word.as_str());
    let with_previous = once("").chain(arguments.clone()).zip(arguments);
    let read = with_previous.filter(move |(previous, word)| !skips_text || !command.takes_as_text(previous, word));
    let in_arguments = read.flat_map(move |(previous, word)| {
        host_names(word, if previous.starts_with('-') { previous } else { "" }, is_wanted)
    });
    let input = if skips_text && command.takes_input_as_text() { "" } else { command.input.as_str() };
    in_arguments.chain(host_names(input, "", is_wanted))
}
