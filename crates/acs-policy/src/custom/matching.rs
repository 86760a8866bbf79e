//! Whether a rule matches one part of a call.

use std::time::Instant;

use acs_shell::{Command, FileUse, wildcard_match};

use super::format::{Decision, Patterns, Rule, Use};
use super::path_pattern::Candidate;
use crate::Step;
use crate::call::Call;

/// What is judged on its own: one command of a call, or one file that the command uses.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) command: &'a Command,
    pub(crate) file: Option<&'a FileUse>,
}

impl Rule {
    /// Whether the keys that concern the whole call match it.
    pub(crate) fn applies_to(&self, call: &Call<'_>, step: &Step<'_>) -> bool {
        let principal = step.principal;
        let groups = principal.into_iter().flat_map(|principal| &principal.groups).map(String::as_str);
        let stops = self.stops();
        let may_be_in_any_group = stops && principal.is_some_and(|principal| principal.groups_unreadable);
        any_matches(self.tool.as_ref(), [call.tool])
            && any_matches(self.operation.as_ref(), call.operation)
            && any_matches(self.environment.as_ref(), [step.environment])
            && any_matches(self.principal.as_ref(), principal.map(|principal| principal.id.as_str()))
            && (may_be_in_any_group || any_matches(self.group.as_ref(), groups))
            && self
                .when
                .iter()
                .all(|(name, condition)| call.arguments.get(name).is_some_and(|value| condition.holds(value, stops)))
    }

    /// Whether the keys that concern a command or a file match `subject`. Past `deadline` it gives up, and its
    /// answer means nothing.
    pub(crate) fn matches(&self, subject: Subject<'_>, call: &Call<'_>, deadline: Instant) -> bool {
        let Command { argv, hosts, .. } = subject.command;
        let (stops, in_time) = (self.stops(), || Instant::now() < deadline);
        let on_file = |paths: &Patterns| {
            let wanted =
                |file: &&FileUse| self.access.is_none_or(|access| (access == Use::Write) == file.access.changes());
            let candidate = subject.file.filter(wanted).map(|file| Candidate::new(file, &call.place, stops, deadline));
            candidate.is_some_and(|candidate| paths.all().iter().any(|pattern| candidate.is_covered_by(pattern)))
        };
        let on_command = |words: &String| in_time() && starts_with(argv, words, stops);
        let on_host = |host: &String| in_time() && any_matches(self.host.as_ref(), [host.as_str()]);
        // Trust in a host says nothing about where its answer may be saved.
        let only_trusts_host = !stops && self.host.is_some() && self.path.is_none() && self.command.is_none();
        if only_trusts_host && subject.file.is_some_and(|file| file.access.changes()) {
            return false;
        }
        self.command.as_ref().is_none_or(|commands| commands.all().iter().any(on_command))
            && self.path.as_ref().is_none_or(on_file)
            && (self.host.is_none() || (hosts.iter().any(on_host) && (stops || hosts.iter().all(on_host))))
    }

    pub(crate) fn names_tool(&self, tool: &str) -> bool {
        self.tool.is_some() && any_matches(self.tool.as_ref(), [tool])
    }

    /// Whether the rule lists what its tool may do, so that anything else is refused.
    pub(crate) fn restricts_its_tool(&self) -> bool {
        let conditional = !self.when.is_empty() || self.matchers().any(|(key, _)| key != "tool");
        self.effect.is_some() || (self.decision == Decision::Allow && conditional)
    }

    /// What the rule matches, in a few words.
    pub(crate) fn summary(&self) -> String {
        let keys = self.matchers().map(|(key, patterns)| format!("{key} {}", patterns.all().join(" or ")));
        keys.chain(self.when.keys().map(|name| format!("when {name}"))).collect::<Vec<_>>().join(", ")
    }

    /// A rule that stops is read broadly, and one that allows is read narrowly.
    fn stops(&self) -> bool {
        self.decision != Decision::Allow
    }
}

fn any_matches<'a>(patterns: Option<&Patterns>, texts: impl IntoIterator<Item = &'a str>) -> bool {
    patterns.is_none_or(|patterns| {
        texts.into_iter().any(|text| patterns.all().iter().any(|pattern| wildcard_match(pattern, text)))
    })
}

/// Whether `argv` starts with `words`. Read `broadly`, options may come between the words, and an
/// option among the words may be anywhere.
fn starts_with(argv: &[String], words: &str, broadly: bool) -> bool {
    let mut words = words.split_whitespace();
    let program = words.next().and_then(|program| program.rsplit('/').next()).unwrap_or("");
    let Some((_, args)) = argv.split_first().filter(|(name, _)| wildcard_match(program, name)) else { return false };
    let agree = |word: &str, arg: &str| {
        word == arg
            || (broadly && !word.starts_with('-') && word.eq_ignore_ascii_case(arg))
            || (word.contains('*') && wildcard_match(word, arg))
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
