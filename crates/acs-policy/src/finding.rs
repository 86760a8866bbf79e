//! Findings, and the verdict that they add up to.

use std::cmp::Reverse;

use crate::{Effect, RuleRef, Ruling, Verdict, explain};

/// One rule that stops a call, and the command, file, host or tool that it is about.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule.
    pub rule: Option<RuleRef>,
    /// Ask, approve or deny.
    pub ruling: Ruling,
    /// The reason code, if it is not the rule's id.
    pub code: Option<String>,
    /// What it is about, fit to show: `git stash drop`. Empty if it is about the whole call.
    pub subject: String,
    /// A hash that is the same in every call that acts on the same thing. `None` if that cannot be told.
    pub target: Option<String>,
    /// Whether `acs pause` lifts it.
    pub is_pausable: bool,
    /// Whether `acs approve --for` can lift it.
    pub is_waivable: bool,
    /// Whether the user of the machine may not grant it. It is so for IT's `approve` rules.
    pub needs_approver: bool,
    /// Whether, on a team's Guardian, the one who asked may also approve.
    pub self_approval: bool,
    /// Whether observe mode, a pause or a waiver has set it aside.
    pub is_lifted: bool,
    pub(crate) wording: Wording,
}

/// How a finding is put into words.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wording {
    /// "This call `does` (its subjects). `instead`"
    Builtin { does: &'static str, instead: &'static str },
    /// The text that a rule's author wrote.
    Own(String),
}

impl Default for Wording {
    fn default() -> Self {
        Self::Own(String::new())
    }
}

impl Finding {
    /// A finding about the whole call, which nothing lifts.
    pub(crate) fn new(policy_id: &str, rule_id: &str, ruling: Ruling, reason: impl Into<String>) -> Self {
        let rule = RuleRef { policy_id: policy_id.into(), rule_id: rule_id.into() };
        Self { rule: Some(rule), ruling, wording: Wording::Own(reason.into()), ..Self::default() }
    }
}

impl Verdict {
    /// The strictest of `findings`. The first wins a tie.
    pub fn of_findings(findings: Vec<Finding>, effect: Option<Effect>) -> Self {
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

    /// Sets all that follows from the findings.
    pub fn summed_up(mut self) -> Self {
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
        self.reason = explain::findings(standing);
        self.self_approval = standing.iter().all(|finding| finding.self_approval);
        if self.ruling == Ruling::Deny {
            self.reason = explain::with_warning(&self.reason);
        }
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
