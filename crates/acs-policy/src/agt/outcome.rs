//! A manifest's answer on a whole step, as a verdict.

use acs_core::Modifications;

use super::answer::{Answer, Decision};
use crate::ruling::{RuleRef, Ruling};
use crate::verdict::Verdict;

/// The `policy_id` of a manifest's verdicts, as in the reference Guardian.
const POLICY_ID: &str = "agt_stock";

/// The policy's answer on a whole step, with its transforms in ACS's terms.
pub(super) struct Outcome {
    pub(super) answer: Answer,
    /// `None` where no transform changed anything.
    pub(super) changes: Option<Modifications>,
}

impl Outcome {
    pub(super) fn into_verdict(self) -> Verdict {
        let Answer { decision, reason, message, labels, .. } = self.answer;
        let (ruling, lead) = match decision {
            Decision::Allow => (Ruling::Allow, "Allowed by policy"),
            Decision::Warn => (Ruling::Allow, "Allowed with a warning"),
            Decision::Transform => (self.changes.map_or(Ruling::Allow, Ruling::Modify), "Changed by policy"),
            Decision::Escalate => (Ruling::Ask, "Policy wants a person's approval"),
            Decision::Deny => (Ruling::Deny, "Denied by policy"),
        };
        let reasoning = match (&reason, message) {
            (Some(reason), Some(message)) => format!("{lead} ({reason}): {message}"),
            (Some(reason), None) => format!("{lead} ({reason})."),
            (None, Some(message)) => format!("{lead}: {message}"),
            (None, None) if ruling == Ruling::Allow => String::new(),
            (None, None) => format!("{lead}."),
        };
        let rule = reason.map(|rule_id| RuleRef { policy_id: POLICY_ID.to_owned(), rule_id });
        Verdict { ruling, rule, reason: reasoning, labels, ..Verdict::default() }
    }
}
