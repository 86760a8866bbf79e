//! A pause of the local Guardian: what it lifts, and how the agent's user hears of it.

use acs_core::receipt::Note;
use acs_core::{Decision, Method, NOTICE, Timestamp, text};
use acs_policy::Verdict;

use super::step_tx::StepTx;
use crate::store::StoreError;

const MAX_CALL_CHARS: usize = 60;

impl StepTx<'_, '_> {
    /// The end of the pause, if there is one and it matters to this step.
    pub(super) fn pause_for(&mut self, verdict: &Verdict) -> Result<Option<Timestamp>, StoreError> {
        let matters = self.step.method == Method::ToolCallRequest || has_pausable_finding(verdict);
        if matters { self.tx.paused_until(self.now) } else { Ok(None) }
    }

    /// The verdict without the findings that a pause lifts.
    pub(super) fn apply_pause(&mut self, verdict: Verdict) -> Verdict {
        if has_pausable_finding(&verdict) {
            self.note(Note::Paused);
        }
        verdict.lift(|finding| finding.is_pausable)
    }

    /// Tells the user at a session's first call in the pause, and at each call that passes because of it.
    pub(super) fn tell_of_pause(&mut self, until: Timestamp) -> Result<(), StoreError> {
        let passes = matches!(self.result.decision, Decision::Allow | Decision::Modify);
        if self.step.method != Method::ToolCallRequest || !passes {
            return Ok(());
        }
        let is_first = self.tx.add_mark(&self.session, &format!("pause {until}"))?;
        let was_lifted = self.receipt.findings.iter().flatten().any(|finding| finding == Note::Paused.as_str());
        let call = self.receipt.summary.as_deref().unwrap_or_default();
        let effect = match &self.receipt.rule {
            // A host may show the notices of several calls in one place.
            Some(rule) if was_lifted => format!("so {rule} did not stop `{}`", text::shorten(call, MAX_CALL_CHARS)),
            _ if is_first => "so it asks nothing".to_owned(),
            _ => return Ok(()),
        };
        let minutes = until.since(self.now).as_secs().div_ceil(60).max(1);
        let notice = format!("ACS is paused for {minutes} more minute(s), {effect}. `acs pause off` ends that.");
        self.result.policy_data.get_or_insert_default().insert(NOTICE.to_owned(), notice.into());
        Ok(())
    }
}

fn has_pausable_finding(verdict: &Verdict) -> bool {
    verdict.standing().any(|finding| finding.is_pausable)
}
