//! What a wrapped MCP message adds to its step: its method was negotiated, a call is paired with one response, and a
//! change is spelled for the message.

use acs_core::wire::ReasonCode;
use acs_core::{Decision, Method, json, mcp};
use acs_policy::{Ruling, Verdict};

use super::step_tx::StepTx;
use crate::pipeline::evaluation::own_deny;
use crate::pipeline::incoming::Incoming;
use crate::pipeline::wrapped::{NEGOTIATED, OpenRequest};
use crate::store::{Session, StoreError, Tx};

/// An unsigned hello binds nothing.
pub(super) fn is_negotiated(tx: &mut Tx<'_>, session: &Session, step: &Incoming) -> Result<bool, StoreError> {
    let methods = tx.mark(session, NEGOTIATED)?.unwrap_or_default();
    Ok(!step.caller.is_signed() || methods.lines().any(|method| method == step.envelope().method()))
}

impl StepTx<'_, '_> {
    /// The verdict on a wrapped message, or a deny if that cannot stand. Any other step keeps its own.
    pub(super) fn fit_to_wrapped(&mut self, mut verdict: Verdict) -> Result<Verdict, StoreError> {
        let Some(wrapped) = &self.step.wrapped else { return Ok(verdict) };
        if let Some(pairing) = wrapped.pairing.as_ref().filter(|_| wrapped.mcp_method == mcp::CALL) {
            let is_open = self.tx.mark(&self.session, pairing)?.is_some();
            // A call with an `x_call` may be delivered twice.
            let is_repeated = is_open && self.step.envelope().call().is_none();
            match self.step.method {
                Method::ToolCallRequest if is_repeated => {
                    return Ok(own_deny(ReasonCode::McpIdMismatch, "A call with this id is still open."));
                }
                Method::ToolCallResult if !is_open => {
                    return Ok(own_deny(ReasonCode::McpIdMismatch, "This answers no call that is open."));
                }
                _ => {}
            }
        }
        let now = if let Ruling::Modify(changes) = &mut verdict.ruling { Some(changes) } else { None };
        for changes in now.into_iter().chain(&mut verdict.once_granted) {
            match wrapped.in_message(changes, self.step.envelope().payload()) {
                Ok(moved) => *changes = moved,
                Err(fault) => {
                    let reason = format!("The policy's change cannot be sent: {fault}.");
                    return Ok(own_deny(ReasonCode::EvaluationFailed, &reason));
                }
            }
        }
        Ok(verdict)
    }

    /// A request that may go on stays open until its response, whatever is decided of that.
    pub(super) fn pair_wrapped(&mut self) -> Result<(), StoreError> {
        let Some(pairing) = self.step.wrapped.as_ref().and_then(|wrapped| wrapped.pairing.as_ref()) else {
            return Ok(());
        };
        if self.step.method == Method::ToolCallResult {
            return self.tx.take_mark_of(&self.session.id, pairing).map(drop);
        }
        if !matches!(self.result.decision, Decision::Allow | Decision::Modify) {
            return Ok(());
        }
        let request_id = self.step.envelope().request_id().to_owned();
        let open = OpenRequest { request_id, tool: self.receipt.tool.clone().unwrap_or_default() };
        self.tx.set_mark(&self.session, pairing, &json::to_value(&open).to_string())
    }
}
