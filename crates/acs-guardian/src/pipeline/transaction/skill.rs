//! A skill loads only as it was registered and allowed in this session.

use acs_core::wire::ReasonCode;
use acs_core::{Method, canonical};
use acs_policy::Verdict;
use serde_json::{Value, json};

use super::step_tx::StepTx;
use crate::masked;
use crate::pipeline::evaluation::own_deny;
use crate::store::StoreError;

impl StepTx<'_, '_> {
    pub(super) fn gate_skill(&mut self, mut verdict: Verdict) -> Result<(), StoreError> {
        let payload = self.step.envelope().payload();
        let id = &payload["skill_id"];
        self.receipt.summary = id.as_str().map(masked::line);
        if !verdict.ruling.stops() {
            if self.step.method == Method::SkillRegister {
                self.tx.set_mark(&self.session, &skill_mark(id, &payload["definition"]["digest"]), "")?;
            } else if self.tx.mark(&self.session, &skill_mark(id, &payload["digest"]))?.is_none() {
                let reason = "This skill was not registered with this digest in this session.";
                verdict = own_deny(ReasonCode::SkillNotRegistered, reason);
            }
        }
        self.conclude(verdict);
        Ok(())
    }
}

fn skill_mark(id: &Value, digest: &Value) -> String {
    format!("skill {}", canonical::hash(&json!([id, digest["algorithm"], digest["value"]])))
}
