//! Whether a rule matches one part of a call.

use std::time::Instant;

use acs_shell::{Command, FileUse, HostName, Word};

use super::command_pattern;
use super::format::{Decision, Rule, Use};
use super::host_pattern::HostPattern;
use super::path_pattern::Candidate;
use super::patterns::Patterns;
use crate::Step;
use crate::call::AnalyzedCall;

/// What a rule is about: the narrowest thing that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    /// Only who acts, in which environment or in which project.
    Actor,
    Tool,
    Command,
    Host,
    File,
}

/// Tries rules on one call.
#[derive(Clone, Copy)]
pub(crate) struct Matcher<'a> {
    pub(crate) call: &'a AnalyzedCall<'a>,
    pub(crate) step: &'a Step<'a>,
    /// Past it nothing matches, so that no answer means anything.
    pub(crate) deadline: Instant,
    /// Whether every rule is read as narrowly as one that allows. It is so where a rule lifts a built-in one.
    pub(crate) is_narrow: bool,
}

impl Matcher<'_> {
    /// Whether the keys that concern the whole call match it.
    pub(crate) fn on_call(&self, rule: &Rule) -> bool {
        let Self { call, step, .. } = self;
        let principal = step.principal;
        // Where some groups cannot be read, any group's deny applies and no group's allow.
        let known = principal.filter(|principal| !principal.groups_unreadable);
        let groups = known.into_iter().flat_map(|principal| &principal.groups).map(String::as_str);
        let broadly = self.is_broad(rule);
        let may_be_in_any_group = broadly && principal.is_some_and(|principal| principal.groups_unreadable);
        rule.matches_tool(call, broadly)
            && rule.matches_capability(&call.request, broadly)
            && rule.matches_project(call, broadly)
            && any_matches(rule.operation.as_ref(), call.request.operation)
            && any_matches(rule.environment.as_ref(), [step.environment])
            && any_matches(rule.principal.as_ref(), principal.map(|principal| principal.id.as_str()))
            && (may_be_in_any_group || any_matches(rule.group.as_ref(), groups))
            && rule.when.iter().all(|(name, condition)| {
                call.request.arguments.get(name).is_some_and(|value| condition.holds(value, broadly))
            })
    }

    /// Whether the rule's `command`, if it has one, matches.
    pub(crate) fn on_command(&self, rule: &Rule, command: &Command) -> bool {
        rule.command.is_none() || self.matching_words(rule, command).is_some()
    }

    /// Whether the rule's `command` and `host` match.
    pub(crate) fn on_host(&self, rule: &Rule, command: &Command, host: &str) -> bool {
        self.on_command(rule, command) && self.covers_host(rule, command, host)
    }

    /// Whether they match a host that `command` only names. With no command, the line exports it.
    pub(crate) fn on_named_host(&self, rule: &Rule, command: Option<&Command>, host: &HostName) -> bool {
        let covers = |pattern: HostPattern<'_>| {
            (!rule.stops() || pattern.may_be(host))
                && pattern.covers(&host.name, [host.address.as_str()].into_iter(), self.is_broad(rule))
        };
        let patterns = rule.host.iter().flat_map(Patterns::plain);
        command.map_or(rule.command.is_none(), |command| self.on_command(rule, command))
            && patterns.take_while(|_| self.has_time()).filter_map(|text| HostPattern::parse(text).ok()).any(covers)
    }

    /// Whether the rule's `command`, `host` and `path` match.
    pub(crate) fn on_file(&self, rule: &Rule, command: &Command, file: &FileUse) -> bool {
        let covers_path = || {
            let roots = rule.path_roots(self.call);
            let candidate = Candidate::new(file, &self.call.place, &roots, self.is_broad(rule), self.deadline);
            rule.path.iter().flat_map(Patterns::written).any(|pattern| candidate.is_covered_by(pattern))
        };
        self.on_use(rule, command, file) && covers_path()
    }

    /// Whether all of that but the `path` does.
    pub(crate) fn on_use(&self, rule: &Rule, command: &Command, file: &FileUse) -> bool {
        let has_access = rule.access.is_none_or(|access| (access == Use::Write) == file.access.changes());
        let covers_host = |host: &Word| self.covers_host(rule, command, host);
        let hosts = &command.hosts;
        let has_hosts = || hosts.iter().any(covers_host) && (self.is_broad(rule) || hosts.iter().all(covers_host));
        has_access && self.on_command(rule, command) && (rule.host.is_none() || has_hosts())
    }

    /// The arguments that the rule's `command` spells out: `-r` and `../a` for `rm -r ../a`.
    pub(crate) fn spelled_arguments<'c>(&self, rule: &Rule, command: &'c Command) -> &'c [Word] {
        let count = self.matching_words(rule, command).and_then(command_pattern::words).map_or(0, |words| words.len());
        command.argv.get(1..count).unwrap_or_default()
    }

    fn matching_words<'r>(&self, rule: &'r Rule, command: &Command) -> Option<&'r str> {
        let mut patterns = rule.command.iter().flat_map(Patterns::plain).map(String::as_str);
        let broadly = self.is_broad(rule);
        let at = self.call.facts.commands.element_offset(command)?;
        patterns.find(|words| self.has_time() && command_pattern::matches(self.call, at, words, broadly))
    }

    fn covers_host(&self, rule: &Rule, command: &Command, host: &str) -> bool {
        let words = || command.argv.iter().map(Word::as_str).chain(self.call.request.urls());
        let covers = |pattern: &String| {
            self.has_time()
                && HostPattern::parse(pattern).is_ok_and(|pattern| pattern.covers(host, words(), self.is_broad(rule)))
        };
        rule.host.iter().flat_map(Patterns::plain).any(covers)
    }

    pub(crate) fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// A rule that stops is read broadly, and one that allows is read narrowly.
    fn is_broad(&self, rule: &Rule) -> bool {
        rule.stops() && !self.is_narrow
    }
}

impl Rule {
    pub(crate) fn topic(&self) -> Topic {
        let narrowest_first = [Topic::File, Topic::Host, Topic::Command, Topic::Tool];
        narrowest_first.into_iter().find(|topic| self.names(*topic)).unwrap_or(Topic::Actor)
    }

    /// Whether it has a key for `topic`. A `command` is the shell tool's, so it names that tool too.
    pub(crate) fn names(&self, topic: Topic) -> bool {
        match topic {
            Topic::Actor => {
                [&self.principal, &self.group, &self.environment, &self.project].iter().any(|key| key.is_some())
            }
            Topic::Tool => {
                let keys = [&self.tool, &self.mcp_server, &self.capability, &self.operation, &self.command];
                keys.iter().any(|key| key.is_some()) || !self.when.is_empty()
            }
            Topic::Command => self.command.is_some(),
            Topic::Host => self.host.is_some(),
            Topic::File => self.path.is_some(),
        }
    }

    /// Whether it matches any command, host or file, as `command = "*"` does.
    pub(crate) fn is_catch_all(&self) -> bool {
        let is_wildcard = |pattern: &String| pattern.chars().all(|c| matches!(c, '*' | '/' | ' '));
        [&self.command, &self.host, &self.path]
            .into_iter()
            .flatten()
            .all(|patterns| patterns.written().iter().any(is_wildcard))
    }

    /// Whether its `tool` or its `mcp_server` may be about the call's tool.
    pub(crate) fn names_tool(&self, call: &AnalyzedCall<'_>) -> bool {
        (self.tool.is_some() || self.mcp_server.is_some()) && self.matches_tool(call, true)
    }

    /// Whether they are about it, however its name is read.
    pub(crate) fn surely_names_tool(&self, call: &AnalyzedCall<'_>) -> bool {
        self.matches_tool(call, false)
    }

    /// Whether the rule lists what its tool may do, so that anything else is refused.
    pub(crate) fn restricts_its_tool(&self) -> bool {
        let conditional =
            !self.when.is_empty() || self.matchers().any(|(key, _)| !matches!(key, "tool" | "mcp_server" | "project"));
        self.effect.is_some() || (self.decision == Decision::Allow && conditional)
    }

    /// What the agent and the person are told.
    pub(crate) fn explanation(&self) -> String {
        self.reason
            .clone()
            .unwrap_or_else(|| format!("The rule {} applies to this call ({}).", self.id, self.summary()))
    }

    /// What the rule matches, in a few words.
    pub(crate) fn summary(&self) -> String {
        let keys = self.matchers().map(|(key, patterns)| format!("{key} {}", patterns.written().join(" or ")));
        keys.chain(self.when.keys().map(|name| format!("when {name}"))).collect::<Vec<_>>().join(", ")
    }
}

fn any_matches<'a>(patterns: Option<&Patterns>, texts: impl IntoIterator<Item = &'a str>) -> bool {
    patterns.is_none_or(|patterns| texts.into_iter().any(|text| patterns.matches(text)))
}
