//! Findings on their way from the rules on a machine to its remote Guardian. `acs_core::local_rules` has the steps.

use acs_core::local_rules::{LocalDecision, LocalFinding};

use crate::{Finding, Ruling, Verdict, explain};

/// The most findings that travel with one call. The worst come first.
const MOST_FINDINGS: usize = 200;
const MAX_TEXT_CHARS: usize = 2000;

impl Verdict {
    /// Its findings, as a hook sends them on.
    #[must_use]
    pub fn to_local_findings(&self) -> Vec<LocalFinding> {
        self.findings.iter().take(MOST_FINDINGS).map(Finding::to_local).collect()
    }

    /// Its findings as an enrolled device forwards them. An approver there may waive the company's own rules.
    #[must_use]
    pub fn to_forwarded_findings(&self) -> Vec<LocalFinding> {
        let forwarded = |finding: &Finding| {
            let local = finding.to_local();
            if finding.is_companys {
                LocalFinding { waivable: true, self_approval: finding.self_approval, ..local }
            } else {
                local
            }
        };
        self.standing().take(MOST_FINDINGS).map(forwarded).collect()
    }

    /// The company Guardian's verdict on a call that a device has forwarded with its own findings.
    ///
    /// The device saw the machine and read the scripts. So its word stands on the built-in asks, and its finding stands
    /// for the same rule here. A rule that it does not have yet still counts.
    pub fn with_forwarded_findings(mut self, forwarded: &[LocalFinding]) -> Self {
        let mut forwarded = forwarded.to_vec();
        let count = self.findings.len();
        self.findings.retain(|own| {
            let Some(rule) = &own.rule else { return true };
            let mut is_replaced = rule.policy_id == "builtin" && own.ruling != Ruling::Deny;
            for theirs in forwarded.iter_mut().filter(|theirs| theirs.rule == rule.rule_id && !theirs.observed) {
                theirs.self_approval &= own.self_approval || rule.policy_id == "builtin";
                is_replaced |= Finding::of_local(theirs).ruling == own.ruling;
            }
            !is_replaced
        });
        if self.findings.len() < count {
            self = Self { names: self.names, ..Self::of_findings(self.findings, self.effect) };
        }
        self.with_local_findings(&forwarded)
    }

    /// The verdict with those findings too. It is never milder than without them.
    pub fn with_local_findings(self, local: &[LocalFinding]) -> Self {
        if local.is_empty() {
            return self;
        }
        let mut verdict = self.itemised();
        let own = verdict.findings.len();
        for finding in local.iter().take(MOST_FINDINGS).map(Finding::of_local) {
            // A Guardian that was started by hand on the same machine reads the same file.
            let is_same = |other: &Finding| {
                (&other.rule, &other.ruling, &other.subject, other.is_lifted)
                    == (&finding.rule, &finding.ruling, &finding.subject, finding.is_lifted)
            };
            if !verdict.findings[..own].iter().any(is_same) {
                verdict.findings.push(finding);
            }
        }
        // A host's prompt would run the call without the change.
        if let Ruling::Modify(changes) = &verdict.ruling {
            verdict.once_granted = Some(changes.clone());
        }
        verdict.summed_up()
    }
}

impl Finding {
    fn to_local(&self) -> LocalFinding {
        let (policy, rule) = self.rule.clone().map(|rule| (rule.policy_id, rule.rule_id)).unwrap_or_default();
        let decision = match self.ruling {
            Ruling::Ask => LocalDecision::Ask,
            Ruling::Approve => LocalDecision::Approve,
            Ruling::Deny | Ruling::Allow | Ruling::Modify(_) => LocalDecision::Deny,
        };
        LocalFinding {
            policy,
            rule,
            decision,
            reason: explain::own_words(self),
            subject: self.subject.clone(),
            target: self.target.clone(),
            observed: self.is_lifted,
            waivable: self.is_waivable,
            // On their own machine, the user could answer any but IT's `approve`.
            self_approval: !self.needs_approver,
            has_way_around: self.has_way_around,
        }
    }

    fn of_local(local: &LocalFinding) -> Self {
        let ruling = match local.decision {
            LocalDecision::Ask => Ruling::Ask,
            LocalDecision::Approve => Ruling::Approve,
            LocalDecision::Deny => Ruling::Deny,
        };
        let reason = explain::bounded(&local.reason, MAX_TEXT_CHARS);
        Self {
            subject: explain::bounded(&local.subject, MAX_TEXT_CHARS),
            target: local.target.as_deref().map(explain::shown),
            is_lifted: local.observed,
            is_waivable: local.waivable && ruling != Ruling::Deny,
            self_approval: local.self_approval,
            has_way_around: local.has_way_around,
            ..Self::new(&explain::shown(&local.policy), &explain::shown(&local.rule), ruling, reason)
        }
    }
}
