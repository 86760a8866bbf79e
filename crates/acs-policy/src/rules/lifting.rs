//! Which built-in rules a layer lifts. Only the file that may loosen them is asked.

use std::time::Instant;

use acs_config::address::is_loopback;
use acs_shell::{Command, FileUse, Word};

use super::matches::Matches;
use super::scripts;
use super::subject::About;
use crate::Ruling;
use crate::builtin::catalog::{self, Builtin};
use crate::custom::{Decision, Matcher, Rule, Topic};

impl Matches<'_> {
    pub(super) fn lifts(&self, builtin: &Builtin, about: About) -> bool {
        if self.matches.is_empty() || builtin.protects_gate() || !self.matcher.has_time() {
            return false;
        }
        let mut whole_call = self.matches.iter().rev().take_while(|(_, about)| *about == About::Call);
        if whole_call.any(|(rule, _)| rule.topic() <= Topic::Tool && self.names_it(rule, builtin)) {
            return true;
        }
        if about.command().is_some_and(|at| self.lifts_for_script(builtin, at)) {
            return true;
        }
        match about {
            About::Command(at) | About::Host(at, _) => self.lifts_for_command(builtin, at, true),
            About::File(at, index) => self.lifts_for_file(builtin, at, index),
            // What cannot be read may hold any command.
            About::Call if *builtin == catalog::UNREADABLE => false,
            About::Call => self.commands().all(|(at, _)| self.lifts_for_command(builtin, at, false)),
        }
    }

    /// The time that looking at the machine took does not count against the rules.
    pub(super) fn restart_clock(&mut self, deadline: Instant) {
        self.matcher.deadline = deadline;
    }

    pub(super) fn narrowly(&self) -> Matcher<'_> {
        Matcher { is_narrow: true, ..self.matcher }
    }

    fn names_it(&self, rule: &Rule, builtin: &Builtin) -> bool {
        rule.lifts.iter().any(|id| id == builtin.id) && self.narrowly().on_call(rule)
    }

    /// Whether a rule about `npm run nuke` lifts what the command at `at` in its script raises.
    fn lifts_for_script(&self, builtin: &Builtin, at: usize) -> bool {
        let source = &self.call().facts.commands[at].source;
        let mut runners = scripts::starters(self.call(), at).filter(|(_, starter)| starter.source != *source);
        runners.any(|(place, runner)| {
            self.by_part.get(&About::Command(place)).is_some_and(|rule| {
                let reaches = self.names_it(rule, builtin) || is_plain_allow_for(rule, builtin);
                reaches && self.narrowly().on_command(rule, runner)
            })
        })
    }

    fn lifts_for_command(&self, builtin: &Builtin, at: usize, is_plain_allow_enough: bool) -> bool {
        let command = &self.call().facts.commands[at];
        let narrowly = self.narrowly();
        let reaches = |rule: &Rule| {
            self.names_it(rule, builtin)
                || (is_plain_allow_enough && rule.names(Topic::Command) && is_plain_allow_for(rule, builtin))
        };
        let by_file = |(index, file)| {
            let rule = self.by_part.get(&About::File(at, index));
            rule.is_some_and(|rule| reaches(rule) && narrowly.on_file(rule, command, file))
        };
        let by_command = self.by_part.get(&About::Command(at));
        by_command.is_some_and(|rule| reaches(rule) && narrowly.on_command(rule, command))
            || self.lifts_by_hosts(at, &reaches)
            || (!command.files.is_empty() && command.files.iter().enumerate().all(by_file))
    }

    fn lifts_for_file(&self, builtin: &Builtin, at: usize, index: usize) -> bool {
        let command = &self.call().facts.commands[at];
        let file = &command.files[index];
        let narrowly = self.narrowly();
        let by_path = self.by_part.get(&About::File(at, index)).is_some_and(|rule| {
            (self.names_it(rule, builtin) || is_plain_allow_for(rule, builtin)) && narrowly.on_file(rule, command, file)
        });
        let reaches = |rule: &Rule| {
            // `command = "rm -r ../a"` is about that folder, and not about another that follows it.
            let named = named_files(narrowly.spelled_arguments(rule, command), command);
            let is_named = named.contains(&file);
            // Whoever allows `cat` has not thought of `cat ~/.aws/credentials`.
            let is_implied = rule.names(Topic::Command) && (is_named || *builtin != catalog::CREDENTIALS_READ);
            (is_named || named.is_empty())
                && (self.names_it(rule, builtin) || (is_implied && is_plain_allow_for(rule, builtin)))
        };
        let by_command = self.by_part.get(&About::Command(at));
        by_path
            || by_command.is_some_and(|rule| narrowly.on_command(rule, command) && reaches(rule))
            || self.lifts_by_hosts(at, &reaches)
    }

    /// Whether every host of the command at `at` has a rule that `reaches` the finding.
    fn lifts_by_hosts(&self, at: usize, reaches: &dyn Fn(&Rule) -> bool) -> bool {
        let command = &self.call().facts.commands[at];
        let by_host = |(index, host): (usize, &Word)| {
            let rule = self.by_part.get(&About::Host(at, index));
            // In `ssh prod psql -h localhost`, that host is production.
            let is_another = command.is_elsewhere() && is_loopback(host);
            !is_another && rule.is_some_and(|rule| self.narrowly().on_host(rule, command, host) && reaches(rule))
        };
        // In `psql -h test -d 'host=prod'`, the second counts.
        let goes_there = command.subject.host.as_ref().is_none_or(|host| command.hosts.contains(host));
        goes_there && !command.hosts.is_empty() && command.hosts.iter().enumerate().all(by_host)
    }
}

/// An `allow` with no `lifts` lifts the asks about its command or its file, and no deny.
fn is_plain_allow_for(rule: &Rule, builtin: &Builtin) -> bool {
    rule.decision == Decision::Allow && rule.lifts.is_empty() && builtin.ruling() == Ruling::Ask
}

/// The files of `command` that are among `arguments`.
fn named_files<'c>(arguments: &[Word], command: &'c Command) -> Vec<&'c FileUse> {
    let Some(folder) = &command.folder else { return Vec::new() };
    let paths: Vec<_> = arguments.iter().map(|argument| folder.join_word(argument)).collect();
    command.files.iter().filter(|file| paths.contains(&file.path)).collect()
}
