//! Collects a call's findings, and says for each what may lift it.

use std::collections::{HashMap, HashSet};

use super::scripts;
use super::sources::Keeper;
use super::subject::{self, About};
use super::weighing::Details;
use crate::builtin::advice;
use crate::builtin::catalog::Builtin;
use crate::call::AnalyzedCall;
use crate::finding::Wording;
use crate::{Finding, Ruling, explain};

/// The `policy_id` of the built-in rules.
pub(super) const BUILTIN: &str = "builtin";
/// The most findings that are listed for one rule. One more stands for the rest.
const MOST_PER_RULE: usize = 100;
const MAX_DETAIL_CHARS: usize = 400;

/// Whose rule made a finding. That decides what may lift it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Builtin,
    /// The user, a project, or on a shared Guardian the team that runs it.
    User,
    It,
    /// No pause, mode or waiver lifts it.
    Fixed,
}

impl From<Keeper> for Origin {
    fn from(keeper: Keeper) -> Self {
        match keeper {
            Keeper::User | Keeper::Team => Self::User,
            Keeper::It => Self::It,
        }
    }
}

pub(super) struct Findings<'a> {
    call: &'a AnalyzedCall<'a>,
    details: &'a Details,
    found: Vec<(Origin, Finding)>,
    /// How many parts of the call each rule has matched, by its policy's id and its own.
    counts: HashMap<(&'static str, &'a str), usize>,
    seen: HashSet<(&'static str, &'a str, String, Option<String>)>,
}

impl<'a> Findings<'a> {
    pub(super) fn new(call: &'a AnalyzedCall<'a>, details: &'a Details) -> Self {
        Self { call, details, found: Vec::new(), counts: HashMap::new(), seen: HashSet::new() }
    }

    pub(super) fn add(&mut self, origin: Origin, mut finding: Finding) {
        let is_question = finding.ruling != Ruling::Deny;
        let is_users_to_lift = origin == Origin::User || (origin == Origin::Builtin && is_question);
        finding.target = finding.target.or_else(|| scripts::bound_target(self.call, None));
        finding.is_pausable = is_users_to_lift;
        finding.is_waivable = is_users_to_lift && is_question;
        finding.is_companys = origin == Origin::It;
        finding.needs_approver = origin == Origin::It && finding.ruling == Ruling::Approve && !finding.self_approval;
        self.found.push((origin, finding));
    }

    pub(super) fn add_builtin(&mut self, rule: &'static Builtin, about: About) {
        let call = self.call;
        let command = about.command().map(|at| &call.facts.commands[at]);
        let file = match about {
            About::File(at, index) => Some(&call.facts.commands[at].files[index]),
            About::Call | About::Command(_) | About::Host(..) => None,
        };
        let make =
            || Finding { wording: advice::wording(call, rule, command, file), ..of_builtin(rule, String::new()) };
        self.add_about(Origin::Builtin, BUILTIN, rule.id, about, make);
    }

    /// Adds the finding that `make` gives, with its subject and its target, unless it is a repeat.
    pub(super) fn add_about(
        &mut self,
        origin: Origin,
        policy_id: &'static str,
        rule_id: &'a str,
        about: About,
        make: impl FnOnce() -> Finding,
    ) {
        let count = self.counts.entry((policy_id, rule_id)).or_default();
        *count += 1;
        let (mut subject, target) = match *count {
            ..=MOST_PER_RULE => (subject::shown(self.call, about), subject::target(self.call, about)),
            count if count == MOST_PER_RULE + 1 => ("others that are not listed".to_owned(), None),
            _ => return,
        };
        let detail = Builtin::by_id(rule_id)
            .filter(|_| origin == Origin::Builtin)
            .and_then(|rule| self.details.get(&(rule.id, about)));
        if let Some(detail) = detail.map(|detail| explain::bounded(detail, MAX_DETAIL_CHARS)) {
            subject = if subject.is_empty() { detail } else { format!("{subject}: {detail}") };
        }
        if self.seen.insert((policy_id, rule_id, subject.clone(), target.clone())) {
            self.add(origin, Finding { subject, target, ..make() });
        }
    }

    /// The findings, with those lifted that the observe mode of `observer` reaches: its own rules, and the asks.
    pub(super) fn finish(self, observer: Option<Origin>) -> Vec<Finding> {
        let observed = |(origin, mut finding): (Origin, Finding)| {
            let is_ask = finding.is_pausable && finding.ruling == Ruling::Ask;
            finding.is_lifted |= !finding.is_enforced && observer.is_some_and(|observer| observer == origin || is_ask);
            finding
        };
        self.found.into_iter().map(observed).collect()
    }
}

pub(super) fn of_builtin(rule: &Builtin, subject: String) -> Finding {
    let wording = Wording::Builtin { does: rule.does, instead: rule.instead };
    Finding { subject, wording, ..Finding::new(BUILTIN, rule.id, rule.ruling(), "") }
}
