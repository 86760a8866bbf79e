//! What a session remembers of a call, for its result and for a host that delivers it twice.

use acs_core::{Decision, Timestamp};
use serde::{Deserialize, Serialize};

use super::step_tx::StepTx;
use crate::pipeline::replay::request_mark;
use crate::store::StoreError;

/// The value of a call's request mark. It is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CallMark {
    Call(PastCall),
    /// Another delivery of the call with this request id.
    RepeatOf(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct PastCall {
    pub(super) decision: Decision,
    pub(super) at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) action_hash: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) approval: Option<String>,
    /// The key that it reserved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) effect: Option<String>,
    #[serde(default, rename = "over", skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_result: bool,
    /// It was an ask that no person saw, so its refusal by the host is no one's answer.
    #[serde(default, rename = "unprompted", skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unprompted: bool,
    /// The name under which it waits for an MCP proxy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) handover: Option<String>,
    /// The request under which the company's Guardian let it through. Its effect is reserved there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) forwarded: Option<String>,
}

/// The first delivery of a call.
pub(super) struct FirstDelivery {
    pub(super) request_id: String,
    pub(super) call: PastCall,
}

impl PastCall {
    pub(super) fn was_let_through(&self) -> bool {
        matches!(self.decision, Decision::Allow | Decision::Modify)
    }

    pub(super) fn was_decided_like(&self, other: &Self) -> bool {
        self.decision == other.decision && self.approval == other.approval && self.effect == other.effect
    }
}

impl StepTx<'_, '_> {
    /// The first delivery of the call that `request_id` is a delivery of.
    pub(super) fn first_delivery(&mut self, request_id: &str) -> Result<Option<FirstDelivery>, StoreError> {
        let mut request_id = request_mark(request_id);
        let mut mark = self.call_mark(&request_id)?;
        if let Some(CallMark::RepeatOf(first)) = mark {
            request_id = first;
            mark = self.call_mark(&request_id)?;
        }
        Ok(match mark {
            Some(CallMark::Call(call)) => Some(FirstDelivery { request_id, call }),
            Some(CallMark::RepeatOf(_)) | None => None,
        })
    }

    pub(super) fn set_call_mark(&mut self, request_id: &str, mark: &CallMark) -> Result<(), StoreError> {
        self.tx.set_mark(&self.session, request_id, &serde_json::to_string(mark).expect("its keys are strings"))
    }

    /// The mark of a request that was no call is empty, and so gives `None`.
    fn call_mark(&mut self, request_id: &str) -> Result<Option<CallMark>, StoreError> {
        let text = self.tx.mark(&self.session, request_id)?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }
}
