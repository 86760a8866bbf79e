//! An enrolled device's part in a call that only its company's Guardian can let through.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use acs_core::{CallContext, Method, Receipt};
use acs_policy::{Ruling, Verdict};
use serde_json::json;
use tokio::sync::oneshot;

use super::evaluation::{Evaluation, is_for_company, own_deny};
use super::incoming::Incoming;
use crate::approval::waiver_scope;
use crate::fleet::ForwardedEffect;
use crate::fleet::device::{CompanyAnswer, EnrolledPolicy, Forwarded};
use crate::guardian::Guardian;
use crate::store::{StoreError, Tx};
use acs_core::wire::ReasonCode;

// Shares of the time that the hook waits.
const CALL_SHARE: f64 = 0.85;
/// A result that cannot be told now is told by its receipt, so the agent need not wait long.
const RESULT_SHARE: f64 = 0.2;

impl Guardian {
    /// Forwards a call if it needs that, and puts the answer into `evaluation`.
    pub(super) async fn ask_company(
        &self,
        step: &Arc<Incoming>,
        evaluation: &mut Evaluation,
    ) -> Result<(), StoreError> {
        let Some(enrolled) = self.enrolled.as_ref().filter(|_| step.method == Method::ToolCallRequest) else {
            return Ok(());
        };
        let verdict = &evaluation.verdict;
        let has_companys_effect = verdict.effect.as_ref().is_some_and(|effect| effect.is_companys);
        if !has_companys_effect && !verdict.standing().any(|finding| finding.is_companys) {
            return Ok(());
        }
        let asked = step.clone();
        let verdict = verdict.clone();
        let may_pause = evaluation.may_pause;
        let verdict = self.store.read_for_request(move |tx| lifted(tx, &asked, verdict.clone(), may_pause)).await?;
        if !is_for_company(&verdict) {
            return Ok(());
        }
        if matches!(verdict.ruling, Ruling::Modify(_)) || verdict.once_granted.is_some() {
            let reason = "A manifest on this machine rewrites this call, so the company's Guardian would not see what \
                          runs. Make the call as it is to run.";
            evaluation.verdict = own_deny(ReasonCode::EvaluationFailed, reason).itemised();
            return Ok(());
        }
        let mut call = forwarded(step, step.payload().clone());
        call.context.local_findings = verdict.to_forwarded_findings();
        call.effect = verdict.effect.map(|effect| ForwardedEffect {
            key: effect.key,
            error_means_not_run: effect.error_means_not_run,
            max_attempts: effect.max_attempts,
            is_companys: effect.is_companys,
        });
        evaluation.company = Some(send(enrolled, call, step.deadline(CALL_SHARE)).await);
        Ok(())
    }

    /// Tells how a forwarded call ended. Its output stays here.
    pub(super) async fn tell_company(&self, step: &Incoming, receipt: &Receipt) {
        let (Some(enrolled), Some(call), Method::ToolCallResult) = (&self.enrolled, &receipt.forwarded, step.method)
        else {
            return;
        };
        let payload = step.payload();
        let result = json!({
            "tool": { "name": payload["tool"]["name"] },
            "request_id_ref": call,
            "exit_status": payload["exit_status"],
            "outputs": [],
        });
        send(enrolled, forwarded(step, result), step.deadline(RESULT_SHARE)).await;
    }
}

/// `verdict` without what the user's own pause and waivers lift, which no approver need see.
fn lifted(tx: &mut Tx<'_>, step: &Incoming, verdict: Verdict, may_pause: bool) -> Result<Verdict, StoreError> {
    let now = acs_config::now();
    let is_paused = may_pause && tx.paused_until(now)?.is_some();
    let environment = &step.settings.environment;
    let scope = waiver_scope(step.principal_id(), step.context.project().unwrap_or_default(), environment);
    let waivers = tx.waivers(&scope, now)?;
    let action_hash = step.action().hash(step.principal_id(), environment);
    Ok(verdict.lift(|finding| {
        let is_waived = waivers.iter().any(|waiver| waiver.waives(finding, waiver.action_hash == action_hash));
        is_waived || (is_paused && finding.is_pausable)
    }))
}

fn forwarded(step: &Incoming, payload: serde_json::Value) -> Forwarded {
    let envelope = step.envelope();
    Forwarded {
        method: step.method,
        session_id: envelope.session_id().to_lowercase(),
        agent_id: envelope.agent_id().to_owned(),
        call_id: envelope.call().unwrap_or(envelope.request_id()).to_owned(),
        payload,
        // No prompt on this machine can answer for the company.
        context: CallContext { prompts: Some(false), ..step.context.clone() },
        effect: None,
    }
}

/// On a thread of its own, so that a silent network holds up no other call.
async fn send(enrolled: &Arc<EnrolledPolicy>, step: Forwarded, deadline: Instant) -> CompanyAnswer {
    let (sender, answer) = oneshot::channel();
    let enrolled = enrolled.clone();
    let thread = thread::Builder::new().name("acs-forward".into()).stack_size(crate::STACK_BYTES);
    // Without its thread, the sender is dropped.
    drop(thread.spawn(move || sender.send(enrolled.forward(step, deadline)).is_ok()));
    answer.await.unwrap_or_else(|_| CompanyAnswer::unavailable("the call could not be sent"))
}
