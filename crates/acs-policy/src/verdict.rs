//! What a policy answers, and how findings add up to it.

use std::cmp::Reverse;

use acs_core::Modifications;

use crate::explain;
use crate::finding::{Finding, Wording};
use crate::names::CallNames;
use crate::ruling::{RuleRef, Ruling};

/// A ruling and its grounds. The default is a plain allow.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Verdict {
    /// What should happen.
    pub ruling: Ruling,
    /// The strictest rule that says so.
    pub rule: Option<RuleRef>,
    /// Why, and what to do instead, for the agent and the person. The Guardian adds the approval id.
    pub reason: String,
    /// The reason code, such as `no_matching_rule`. Without one, the rule's id serves.
    pub code: Option<String>,
    /// The effect that the call has if it runs.
    pub effect: Option<Effect>,
    /// The session's new information-flow labels, if they change.
    pub labels: Option<Vec<String>>,
    /// The ruling that observe mode, a pause, a waiver or a grant set aside. `rule` is its own.
    pub set_aside: Option<Ruling>,
    /// The changes that the call still needs once a person has agreed to it.
    pub once_granted: Option<Modifications>,
    /// Whether, on a team's Guardian, the one who asked may also approve.
    pub self_approval: bool,
    /// Everything that stops the call or would have, worst first. A policy with one reason may leave it empty.
    pub findings: Vec<Finding>,
    /// The programs, paths and hosts of the call, for its receipt.
    pub names: CallNames,
}

impl Verdict {
    /// A verdict by one rule.
    pub fn by(policy_id: &str, rule_id: &str, ruling: Ruling, reason: impl Into<String>) -> Self {
        let rule = RuleRef { policy_id: policy_id.into(), rule_id: rule_id.into() };
        Self { ruling, rule: Some(rule), reason: reason.into(), ..Self::default() }
    }

    /// The strictest of `findings`. The first wins a tie.
    pub(crate) fn of_findings(findings: Vec<Finding>, effect: Option<Effect>) -> Self {
        Self { findings, effect, ..Self::default() }.summed_up()
    }

    /// The findings that still stop the call.
    pub fn standing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.is_lifted)
    }

    /// The verdict without the findings that `is_lifted` picks.
    pub fn lift(mut self, mut is_lifted: impl FnMut(&Finding) -> bool) -> Self {
        let mut has_changed = false;
        for finding in self.findings.iter_mut().filter(|finding| !finding.is_lifted) {
            finding.is_lifted = is_lifted(finding);
            has_changed |= finding.is_lifted;
        }
        if has_changed { self.summed_up() } else { self }
    }

    /// Makes sure that a stop has a finding, as that of [`Verdict::by`] has not.
    pub fn itemised(mut self) -> Self {
        if self.ruling.stops() && self.ruling.strictness() > self.ruling_of_findings().strictness() {
            let finding = Finding {
                rule: self.rule.clone(),
                ruling: self.ruling.clone(),
                code: self.code.clone(),
                is_waivable: self.rule.is_some() && self.ruling != Ruling::Deny,
                self_approval: self.self_approval,
                wording: Wording::Own(self.reason.clone()),
                ..Finding::default()
            };
            self.findings.insert(0, finding);
        }
        self
    }

    /// Puts "acs" and the rule's id before the reason for an [itemised](Self::itemised) stop.
    pub(crate) fn attributed(mut self) -> Self {
        if self.ruling.stops() {
            self.reason = explain::findings(&self.findings);
        }
        self
    }

    /// Sets all that follows from the findings.
    pub(crate) fn summed_up(mut self) -> Self {
        self.findings.sort_by_key(|finding| (finding.is_lifted, Reverse(finding.ruling.strictness())));
        let Some(worst) = self.findings.first() else { return self };
        self.rule.clone_from(&worst.rule);
        self.code.clone_from(&worst.code);
        if worst.is_lifted {
            self.set_aside = Some(worst.ruling.clone());
            self.ruling = self.once_granted.take().map_or(Ruling::Allow, Ruling::Modify);
            self.reason = explain::findings(&self.findings);
            self.self_approval = false;
            return self;
        }
        let standing = &self.findings[..self.standing().count()];
        self.set_aside = None;
        self.ruling = self.ruling_of_findings();
        self.reason = if self.ruling == Ruling::Deny { explain::denial(standing) } else { explain::findings(standing) };
        self.self_approval = standing.iter().all(|finding| finding.self_approval);
        self
    }

    fn ruling_of_findings(&self) -> Ruling {
        let worst = self.standing().map(|finding| &finding.ruling).max_by_key(|ruling| ruling.strictness());
        // A host's prompt reports no refusal, so it cannot guard a reservation. It would also run the call unchanged.
        let needs_grant = self.effect.is_some() || self.once_granted.is_some();
        match worst {
            Some(Ruling::Ask) if needs_grant => Ruling::Approve,
            worst => worst.cloned().unwrap_or_default(),
        }
    }
}

/// Something that must happen at most once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The rendered template. Calls with the same key are one effect.
    pub key: String,
    /// A `failure` result proves that nothing ran, so it frees the key.
    pub error_means_not_run: bool,
    /// How often the effect may be tried.
    pub max_attempts: Option<u32>,
    /// Whether its rule is the company's or IT's. An enrolled device reserves such an effect at the company's Guardian.
    pub is_companys: bool,
}
