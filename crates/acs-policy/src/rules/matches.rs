//! One file of rules, tried on one call.
//!
//! The first match counts for who acts, for the tool, and for each command, host and file, each apart from the others.

use std::collections::HashMap;

use acs_core::call::CallKind;
use acs_shell::{Command, FileUse, Word};

use super::findings::{Findings, Origin};
use super::layer::Layer;
use super::scripts;
use super::subject::About;
use crate::call::AnalyzedCall;
use crate::custom::{Decision, Matcher, Mode, Rule, RulesFile, Topic, Words};
use crate::{Finding, Ruling, explain};

/// Why a rule about one MCP server may stop another's tool.
const UNNAMED_SERVER: &str = "This agent does not say which MCP server the tool belongs to, so a rule cannot allow it by \
    its server. A rule can allow it by the agent's own name for it.";

/// The rules of one file that count for one call.
pub(super) struct Matches<'a> {
    pub(super) policy_id: &'static str,
    pub(super) origin: Origin,
    file: &'a RulesFile,
    pub(super) matcher: Matcher<'a>,
    /// The rules that apply to the call as a whole, in the file's order.
    rules: Vec<&'a Rule>,
    /// The rules that count, in the order of the call's parts.
    pub(super) matches: Vec<(&'a Rule, About)>,
    /// The rule that counts for each command, host and file.
    pub(super) by_part: HashMap<About, &'a Rule>,
    /// The hosts and files beyond the facts that a rule stops the call for.
    pub(super) reaches: Vec<Reach<'a>>,
    /// Whether this is the pass that tries the rules with `mode = "observe"`, of which only those count.
    is_trial: bool,
    /// A rule that lists what this tool may do, if the call is none of that.
    unmet_list: Option<&'a Rule>,
}

/// A rule that matches a host that the call only names, or a file in a folder that it walks.
pub(super) struct Reach<'a> {
    pub(super) rule: &'a Rule,
    pub(super) about: About,
    /// The sentence that says which.
    pub(super) note: String,
}

impl<'a> Matches<'a> {
    /// With `is_trial`, the observed rules take their places too. Without, the others decide as if they were not there.
    pub(super) fn over(layer: &'a Layer, file: &'a RulesFile, matcher: Matcher<'a>, is_trial: bool) -> Self {
        let takes_part = |rule: &&Rule| is_trial || !rule.is_observed();
        let mut rules: Vec<&Rule> = file.rules().filter(takes_part).filter(|rule| matcher.on_call(rule)).collect();
        // `group = "admins"` with `allow` is the first match for everything that they do.
        if let Some(at) = rules.iter().position(|rule| rule.topic() == Topic::Actor && rule.decision == Decision::Allow)
        {
            rules.truncate(at + 1);
        }
        let mut matches = Self {
            policy_id: layer.role.policy_id(),
            origin: layer.keeper.into(),
            file,
            matcher,
            rules,
            matches: Vec::new(),
            by_part: HashMap::new(),
            reaches: Vec::new(),
            is_trial,
            unmet_list: None,
        };
        if !matches.rules.is_empty() {
            matches.match_parts();
            matches.match_whole_call();
        }
        matches.unmet_list = matches.find_unmet_list();
        matches
    }

    /// Each rule that counts. One may come several times.
    pub(super) fn counted(&self) -> impl Iterator<Item = &'a Rule> {
        self.matches.iter().map(|(rule, _)| *rule).chain(self.reaches.iter().map(|reach| reach.rule))
    }

    pub(super) fn may_have_effect(&self) -> bool {
        self.rules.iter().any(|rule| rule.effect.is_some())
    }

    /// For when the time ran out, and what was matched means nothing.
    pub(super) fn forget_matches(&mut self) {
        self.matches.clear();
        self.reaches.clear();
        self.unmet_list = None;
    }

    /// Counts each `deny` and `approve` whose words occur in `text`, which is that of a call that cannot be read.
    pub(super) fn add_suggested_by(&mut self, text: &str) {
        let is_candidate = |rule: &&Rule| {
            matches!(rule.decision, Decision::Deny | Decision::Approve)
                && rule.topic() >= Topic::Command
                && !self.counted().any(|counted| counted.id == rule.id)
        };
        let candidates: Vec<&Rule> = self.rules.iter().copied().filter(is_candidate).collect();
        if !candidates.is_empty() {
            let words = Words::of(text);
            let suggested = candidates.into_iter().filter(|rule| self.matcher.has_time() && words.suggest(rule));
            self.matches.extend(suggested.map(|rule| (rule, About::Call)));
        }
    }

    pub(super) fn add_findings(&self, findings: &mut Findings<'a>) {
        let call = self.call();
        let unnamed_server = |rule: &Rule| {
            let is_open = call.mcp_names.len() > 1 || call.mcp_names.iter().any(|name| name.server.is_none());
            // Perhaps it is this rule's server, or perhaps that of an earlier rule that allows.
            let is_in_doubt = |other: &Rule| other.names_tool(call) && !other.surely_names_tool(call);
            let mut up_to_it = self.file.rules().take_while(|other| other.id != rule.id).filter(|other| !other.stops());
            let is_by_guess = is_in_doubt(rule) && call.mcp_names.len() == 1;
            if is_open && rule.names_tool(call) && (is_by_guess || up_to_it.any(is_in_doubt)) {
                UNNAMED_SERVER
            } else {
                ""
            }
        };
        let direct = self.matches.iter().map(|&(rule, about)| (rule, about, unnamed_server(rule)));
        let reached = self.reaches.iter().map(|reach| (reach.rule, reach.about, reach.note.as_str()));
        for (rule, about, note) in direct.chain(reached) {
            if !rule.stops() || rule.is_observed() != self.is_trial {
                continue;
            }
            findings.add_about(self.origin, self.policy_id, &rule.id, about, || {
                let reason = explain::joined(&(rule.explanation() + &about.location(call)), note);
                let has_way_around = rule.topic() == Topic::File && !note.is_empty();
                Finding {
                    self_approval: rule.self_approval,
                    has_way_around,
                    ..self.finding(rule, rule.decision.into(), reason)
                }
            });
        }
        if let Some(rule) = self.unmet_list.filter(|rule| rule.is_observed() == self.is_trial) {
            let tool = explain::shown(call.request.tool);
            let reason = format!("The rules list what {tool} may do, and this call matches none of them.");
            let refusal = self.finding(rule, Ruling::Deny, explain::joined(&reason, unnamed_server(rule)));
            findings.add(self.origin, Finding { code: Some("no_matching_rule".into()), ..refusal });
        }
    }

    fn finding(&self, rule: &Rule, ruling: Ruling, reason: String) -> Finding {
        let is_enforced = rule.mode == Some(Mode::Enforce);
        Finding { is_lifted: self.is_trial, is_enforced, ..Finding::new(self.policy_id, &rule.id, ruling, reason) }
    }

    pub(super) fn call(&self) -> &'a AnalyzedCall<'a> {
        self.matcher.call
    }

    /// The commands of the line itself, with their places.
    pub(super) fn commands(&self) -> impl Iterator<Item = (usize, &'a Command)> + use<'a> {
        self.certain_commands().filter(|(_, command)| command.source.is_none())
    }

    /// Those and what their scripts surely run. A redirection to `/dev/null` does nothing that a rule could be about.
    pub(super) fn certain_commands(&self) -> impl Iterator<Item = (usize, &'a Command)> + use<'a> {
        let call = self.call();
        let is_idle = move |command: &Command| {
            call.request.kind == CallKind::Shell
                && command.argv.is_empty()
                && command.files.is_empty()
                && command.hosts.is_empty()
        };
        call.facts.commands.iter().enumerate().filter(move |(_, command)| !is_idle(command) && !command.is_doubtful())
    }

    /// The rules about `topic`, with their places.
    pub(super) fn about(&self, topic: Topic) -> Vec<(usize, &'a Rule)> {
        self.rules.iter().copied().enumerate().filter(|(_, rule)| rule.topic() == topic).collect()
    }

    /// Whether the rule at `place`, which matches this part of `command`, is not kept from it by an earlier rule.
    pub(super) fn holds_for(&self, place: usize, about: About, command: &Command) -> bool {
        (command.source.is_none() || self.reaches_script(self.rules[place], about)) && !self.is_excepted(place, command)
    }

    fn match_parts(&mut self) {
        let matcher = self.matcher;
        let [for_commands, for_hosts, for_files] =
            [Topic::Command, Topic::Host, Topic::File].map(|topic| self.about(topic));
        for (at, command) in self.certain_commands().take_while(|_| matcher.has_time()) {
            let first = for_commands.iter().find(|(_, rule)| matcher.on_command(rule, command));
            self.count(first, About::Command(at), command);
            for (index, host) in command.hosts.iter().enumerate() {
                let first = for_hosts.iter().find(|(_, rule)| matcher.on_host(rule, command, host));
                self.count(first, About::Host(at, index), command);
            }
            for (index, file) in command.files.iter().enumerate().take_while(|_| matcher.has_time()) {
                let first = for_files.iter().find(|(_, rule)| matcher.on_file(rule, command, file));
                self.count(first, About::File(at, index), command);
            }
        }
    }

    fn count(&mut self, first: Option<&(usize, &'a Rule)>, about: About, command: &Command) {
        if let Some(&(_, rule)) = first.filter(|(place, _)| self.holds_for(*place, about, command)) {
            self.matches.push((rule, about));
            self.by_part.insert(about, rule);
        }
    }

    /// The catch-all that ends an allow-list is not about what an allowed `npm test` goes on to run.
    fn reaches_script(&self, rule: &Rule, about: About) -> bool {
        if !rule.is_catch_all() {
            return true;
        }
        let is_allowed =
            |at| self.by_part.get(&About::Command(at)).is_some_and(|rule| rule.decision == Decision::Allow);
        let mut starters = about.command().into_iter().flat_map(|at| scripts::starters(self.call(), at));
        rule.topic() != Topic::Command && !starters.any(|(at, _)| is_allowed(at))
    }

    fn match_whole_call(&mut self) {
        for topic in [Topic::Tool, Topic::Actor] {
            let Some(place) = self.rules.iter().position(|rule| rule.topic() == topic) else { continue };
            let mut commands = self.commands().peekable();
            let is_read_whole = self.call().facts.unreadable.is_none() && commands.peek().is_some();
            if !is_read_whole || !commands.all(|(_, command)| self.is_excepted(place, command)) {
                self.matches.push((self.rules[place], About::Call));
            }
        }
    }

    /// Whether earlier rules make an exception from the one at `place`, which is how an allow-list works. They must name
    /// what it names, and something narrower: after `tool = "Write"` with `path = "docs/**"`, a later `tool = "Write"`
    /// is not about a write to `docs/a.md`.
    fn is_excepted(&self, place: usize, command: &Command) -> bool {
        let topic = self.rules[place].topic();
        let narrower = self.rules[..place].iter().copied().filter(|rule| rule.topic() > topic && rule.names(topic));
        topic != Topic::File && self.cover(&narrower.collect::<Vec<_>>(), command)
    }

    /// Whether `rules` match `command` itself, or all its hosts, or all its files.
    fn cover(&self, rules: &[&Rule], command: &Command) -> bool {
        let matcher = self.matcher;
        let any =
            |topic, matches: &dyn Fn(&Rule) -> bool| rules.iter().any(|rule| rule.topic() == topic && matches(rule));
        let has_host = |host: &Word| any(Topic::Host, &|rule| matcher.on_host(rule, command, host));
        let has_file = |file: &FileUse| any(Topic::File, &|rule| matcher.on_file(rule, command, file));
        any(Topic::Tool, &|_| true)
            || any(Topic::Command, &|rule| matcher.on_command(rule, command))
            || (!command.hosts.is_empty() && command.hosts.iter().all(has_host))
            || (!command.files.is_empty() && command.hazards.is_empty() && command.files.iter().all(has_file))
    }

    fn find_unmet_list(&self) -> Option<&'a Rule> {
        let call = self.call();
        if call.request.kind != CallKind::Custom {
            return None;
        }
        let takes_part = |rule: &&Rule| (self.is_trial || !rule.is_observed()) && rule.matches_project(call, true);
        let is_list = |rule: &&Rule| rule.restricts_its_tool() && rule.names_tool(call);
        let list = self.file.rules().filter(is_list).find(takes_part)?;
        let mut counted: Vec<&Rule> = self.counted().filter(|rule| rule.names_tool(call)).collect();
        counted.dedup_by_key(|rule| &rule.id);
        let is_listed = !counted.is_empty() && self.commands().all(|(_, command)| self.cover(&counted, command));
        (!is_listed).then_some(list)
    }
}
