//! Whether a rule matches one part of a call.

use std::time::Instant;

use acs_shell::{Command, FileUse, Place, Word, wildcard_match};

use super::format::{Decision, Patterns, Rule, Use};
use super::host_pattern::HostPattern;
use super::path_pattern::Candidate;
use crate::Step;
use crate::call::AnalyzedCall;

/// What a rule is about: the narrowest thing that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    /// Only who acts, or in which environment.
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
        any_matches(rule.tool.as_ref(), [call.request.tool])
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

    /// Whether the rule's `command`, `host` and `path` match.
    pub(crate) fn on_file(&self, rule: &Rule, command: &Command, file: &FileUse) -> bool {
        let broadly = self.is_broad(rule);
        let has_access = rule.access.is_none_or(|access| (access == Use::Write) == file.access.changes());
        let covers_host = |host: &Word| self.covers_host(rule, command, host);
        let hosts = &command.hosts;
        let covers_path = || {
            let candidate = Candidate::new(file, &self.call.place, broadly, self.deadline);
            rule.path.iter().flat_map(Patterns::all).any(|pattern| candidate.is_covered_by(pattern))
        };
        has_access
            && self.on_command(rule, command)
            && (rule.host.is_none() || (hosts.iter().any(covers_host) && (broadly || hosts.iter().all(covers_host))))
            && covers_path()
    }

    /// The arguments that the rule's `command` spells out: `-r` and `../a` for `rm -r ../a`.
    pub(crate) fn spelled_arguments<'c>(&self, rule: &Rule, command: &'c Command) -> &'c [Word] {
        let count = self.matching_words(rule, command).map_or(0, |words| words.split_whitespace().count());
        command.argv.get(1..count).unwrap_or_default()
    }

    fn matching_words<'r>(&self, rule: &'r Rule, command: &Command) -> Option<&'r str> {
        let mut patterns = rule.command.iter().flat_map(Patterns::all).map(String::as_str);
        let broadly = self.is_broad(rule);
        patterns.find(|words| self.has_time() && starts_with(&command.argv, words, &self.call.place, broadly))
    }

    fn covers_host(&self, rule: &Rule, command: &Command, host: &str) -> bool {
        let words = || command.argv.iter().map(Word::as_str).chain(self.call.request.urls());
        let covers = |pattern: &String| {
            self.has_time()
                && HostPattern::parse(pattern).is_ok_and(|pattern| pattern.covers(host, words(), self.is_broad(rule)))
        };
        rule.host.iter().flat_map(Patterns::all).any(covers)
    }

    pub(crate) fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// A rule that stops is read broadly, and one that allows is read narrowly.
    fn is_broad(&self, rule: &Rule) -> bool {
        rule.decision != Decision::Allow && !self.is_narrow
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
            Topic::Actor => self.principal.is_some() || self.group.is_some() || self.environment.is_some(),
            Topic::Tool => {
                self.tool.is_some() || self.operation.is_some() || !self.when.is_empty() || self.command.is_some()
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
            .all(|patterns| patterns.all().iter().any(is_wildcard))
    }

    pub(crate) fn names_tool(&self, tool: &str) -> bool {
        self.tool.is_some() && any_matches(self.tool.as_ref(), [tool])
    }

    /// Whether the rule lists what its tool may do, so that anything else is refused.
    pub(crate) fn restricts_its_tool(&self) -> bool {
        let conditional = !self.when.is_empty() || self.matchers().any(|(key, _)| key != "tool");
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
        let keys = self.matchers().map(|(key, patterns)| format!("{key} {}", patterns.all().join(" or ")));
        keys.chain(self.when.keys().map(|name| format!("when {name}"))).collect::<Vec<_>>().join(", ")
    }
}

fn any_matches<'a>(patterns: Option<&Patterns>, texts: impl IntoIterator<Item = &'a str>) -> bool {
    patterns.is_none_or(|patterns| {
        texts.into_iter().any(|text| patterns.all().iter().any(|pattern| wildcard_match(pattern, text)))
    })
}

/// Whether `argv` starts with `words`. Read `broadly`, options may come between the words, and an
/// option among the words may be anywhere.
fn starts_with(argv: &[Word], words: &str, place: &Place, broadly: bool) -> bool {
    let mut words = words.split_whitespace();
    let program = words.next().and_then(|program| program.rsplit('/').next()).unwrap_or("");
    let Some((_, args)) = argv.split_first().filter(|(name, _)| wildcard_match(program, name)) else { return false };
    let agree = |word: &str, arg: &str| {
        word == arg
            || (broadly && !word.starts_with('-') && word.eq_ignore_ascii_case(arg))
            || (word.contains('*') && wildcard_match(word, arg))
            // The shell has written the home out.
            || (word.starts_with(['~', '$']) && wildcard_match(place.resolve(word).text(), arg.trim_end_matches('/')))
    };
    if !broadly {
        let mut args = args.iter();
        return words.all(|word| args.next().is_some_and(|arg| agree(word, arg)));
    }
    let mut at = 0;
    words.all(|word| {
        if word.starts_with('-') {
            return args
                .iter()
                .any(|arg| agree(word, arg) || arg.split_once('=').is_some_and(|(name, _)| name == word));
        }
        let may_skip = |index: usize| args[index].starts_with('-') || (index > 0 && args[index - 1].starts_with('-'));
        let found = (at..args.len()).find(|&index| agree(word, &args[index]) || !may_skip(index));
        found.inspect(|index| at = index + 1).is_some_and(|index| agree(word, &args[index]))
    })
}
