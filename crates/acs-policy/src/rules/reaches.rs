//! What a call reaches beyond its facts: the hosts that it only names, and the files in the folders that it walks.
//!
//! Only a rule that stops can match here. An earlier rule that allows is an exception to it, and lifts nothing.

use std::time::Duration;

use super::matches::{Matches, Reach};
use super::subject::About;
use crate::custom::{self, Rule, Topic};
use crate::explain;

/// The part of the rules' time that is kept from searching folders, so that a slow search leaves the rest their turn.
const KEPT_TIME: Duration = Duration::from_secs(1);

impl<'a> Matches<'a> {
    pub(super) fn add_reaches(&mut self) {
        self.reaches = self.named_hosts();
        self.reaches.append(&mut self.walked_files());
    }

    fn named_hosts(&self) -> Vec<Reach<'a>> {
        let rules = self.about(Topic::Host);
        let stopping: Vec<&Rule> = rules.iter().map(|(_, rule)| *rule).filter(|rule| rule.stops()).collect();
        if stopping.is_empty() {
            return Vec::new();
        }
        let call = self.call();
        let mut reaches: Vec<Reach<'a>> = Vec::new();
        for (at, host) in custom::named_hosts(call, &stopping).into_iter().take_while(|_| self.matcher.has_time()) {
            let command = at.map(|at| &call.facts.commands[at]);
            let first = rules.iter().find(|(_, rule)| self.matcher.on_named_host(rule, command, &host));
            let Some(&(place, rule)) = first.filter(|(_, rule)| rule.stops()) else { continue };
            let about = at.map_or(About::Call, About::Command);
            // A wrapper and the command that it starts name the same host.
            let is_known = self.counts_for_host(rule, &host.name);
            let note = format!("This call names {}.", explain::shown(&host.name));
            let is_repeat = reaches.iter().any(|reach| reach.rule.id == rule.id && reach.note == note);
            if !is_known && !is_repeat && command.is_none_or(|command| self.holds_for(place, about, command)) {
                reaches.push(Reach { rule, about, note });
            }
        }
        reaches
    }

    fn walked_files(&self) -> Vec<Reach<'a>> {
        let rules = self.about(Topic::File);
        if !rules.iter().any(|(_, rule)| rule.stops()) {
            return Vec::new();
        }
        let deadline = self.matcher.deadline - KEPT_TIME;
        let mut reaches: Vec<Reach<'a>> = Vec::new();
        for (at, command) in self.certain_commands() {
            for walk in custom::walks(self.call(), at).iter().take_while(|_| self.matcher.has_time()) {
                let index = command.files.iter().position(|file| *file == walk.file);
                let about = index.map_or(About::Command(at), |index| About::File(at, index));
                // The first match counts for each file, so every earlier rule is an exception to a later one.
                let mut earlier = Vec::new();
                for &(place, rule) in rules.iter().filter(|(_, rule)| self.matcher.on_use(rule, command, &walk.file)) {
                    let is_same = |reach: &Reach<'_>| reach.rule.id == rule.id && reach.about.command() == Some(at);
                    if rule.stops() && !reaches.iter().any(is_same) && self.holds_for(place, about, command) {
                        let note = match (self.matcher.on_file(rule, command, &walk.file), index) {
                            (true, Some(_)) if self.by_part.get(&about).is_some_and(|first| first.id == rule.id) => {
                                None
                            }
                            (true, None) => Some(String::new()),
                            _ => rule.reached_by(self.call(), walk, &earlier, deadline),
                        };
                        reaches.extend(note.map(|note| Reach { rule, about, note }));
                    }
                    if self.narrowly().on_file(rule, command, &walk.file) {
                        break;
                    }
                    earlier.push(rule);
                }
            }
        }
        reaches
    }

    /// Whether `rule` has matched `name` as a host that is contacted.
    fn counts_for_host(&self, rule: &Rule, name: &str) -> bool {
        let commands = &self.call().facts.commands;
        self.matches.iter().any(|(matched, about)| {
            matched.id == rule.id
                && matches!(*about, About::Host(at, index) if commands[at].hosts[index].as_str() == name)
        })
    }
}
