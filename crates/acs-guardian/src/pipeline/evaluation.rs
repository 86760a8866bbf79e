//! What the policy said about a step. It is all that the step's transaction learns of the policy.

use std::sync::Arc;

use acs_core::Method;
use acs_core::wire::ReasonCode;
use acs_policy::{Effect, Policy, Ruling, SessionFacts, Step, Verdict};
use acs_shell::Disk;
use serde::Deserialize;

use super::incoming::Incoming;
use super::panics::catch_panic;
use crate::fleet::device::CompanyAnswer;
use crate::fleet::{DeviceIdentity, EFFECT, ForwardedEffect};
use crate::store::SessionState;

#[derive(Clone)]
pub(super) struct Evaluation {
    /// A finding is pausable or waivable here only if the rules allow pauses or waivers at all.
    pub(super) verdict: Verdict,
    pub(super) policy_hash: Arc<str>,
    /// Whether the policy's files were broken.
    pub(super) had_problem: bool,
    /// Whether this is the local Guardian, and its rules allow a pause.
    pub(super) may_pause: bool,
    /// The id of the save that was made for the call.
    pub(super) save: Option<String>,
    /// Whether the call may destroy work that could not be saved.
    pub(super) leaves_work_unsaved: bool,
    /// What the company's Guardian said, if the call was forwarded.
    pub(super) company: Option<CompanyAnswer>,
    /// The session as the policy saw it, if it reads the session.
    session: Option<SessionFacts>,
}

impl Evaluation {
    /// Asks the policy, which may take seconds.
    pub(super) fn new(
        policy: &dyn Policy,
        step: &Incoming,
        session: Option<SessionFacts>,
        disk: Option<&Arc<dyn Disk>>,
    ) -> Self {
        let fixed = policy.as_of_now();
        let policy = fixed.as_deref().unwrap_or(policy);
        let policy_hash = policy.hash();
        let mut verdict = decide(policy, step, session.as_ref(), disk).itemised();
        verdict = match (step.method, step.caller.device()) {
            (Method::ToolCallRequest, Some(device)) => with_forwarded(verdict, step, device),
            (Method::ToolCallRequest, None) => verdict.with_local_findings(&step.context.local_findings),
            _ => verdict,
        };
        if !verdict.findings.is_empty() {
            let allowed = policy.overrides();
            for finding in &mut verdict.findings {
                finding.is_pausable &= allowed.pause;
                finding.is_waivable &= allowed.waivers;
            }
        }
        let may_pause = step.settings.local && policy.overrides().pause;
        let had_problem = policy.problem().is_some();
        Self {
            verdict,
            policy_hash,
            had_problem,
            may_pause,
            save: None,
            leaves_work_unsaved: false,
            company: None,
            session,
        }
    }

    /// The deny for a step that never found its session at rest.
    pub(super) fn contended(policy: &dyn Policy) -> Self {
        let reason = "Too many steps of this session are being decided at once. Retry this one by itself.";
        let verdict = own_deny(ReasonCode::SessionContended, reason);
        Self {
            verdict,
            policy_hash: policy.hash(),
            had_problem: policy.problem().is_some(),
            may_pause: false,
            save: None,
            leaves_work_unsaved: false,
            company: None,
            session: None,
        }
    }

    /// Whether the session is still as the policy saw it, but for the time that has passed.
    pub(super) fn holds_for(&self, state: &SessionState) -> bool {
        self.session.as_ref().is_none_or(|seen| seen.labels == state.labels && seen.tool_calls == state.tool_calls)
    }
}

fn decide(
    policy: &dyn Policy,
    incoming: &Incoming,
    session: Option<&SessionFacts>,
    disk: Option<&Arc<dyn Disk>>,
) -> Verdict {
    let principal = match &incoming.principal {
        Ok(principal) => principal,
        Err(missing) => return own_deny(missing.code(), missing.explain()),
    };
    let mut step = Step::new(incoming.method, incoming.payload(), &incoming.context);
    step.mcp_method = incoming.wrapped.as_ref().map_or("", |wrapped| &wrapped.mcp_method);
    step.request_id = incoming.envelope().request_id();
    step.principal = Some(principal);
    step.environment = &incoming.settings.environment;
    step.session = session;
    step.disk = disk;
    catch_panic(|| policy.decide(&step)).unwrap_or_else(|| {
        own_deny(ReasonCode::EvaluationFailed, "The policy failed while deciding this step, so it is denied.")
    })
}

/// This Guardian's own `verdict`, with the device's findings and effect.
fn with_forwarded(mut verdict: Verdict, step: &Incoming, device: &DeviceIdentity) -> Verdict {
    let forwarded = ForwardedEffect::deserialize(&step.envelope().metadata()[EFFECT]).ok();
    let effect = forwarded.map(|ForwardedEffect { key, error_means_not_run, max_attempts, is_companys }| Effect {
        // A key from a user's or a project's rule must not take the place of a colleague's real one.
        key: if is_companys { key } else { format!("{}/{key}", device.id.as_deref().unwrap_or_default()) },
        error_means_not_run,
        max_attempts,
        is_companys: true,
    });
    verdict.effect = verdict.effect.or(effect);
    verdict.with_forwarded_findings(&step.context.local_findings)
}

/// Whether an enrolled device must leave this verdict to its company's Guardian.
pub(super) fn is_for_company(verdict: &Verdict) -> bool {
    let needs_approver = verdict.standing().any(|finding| finding.is_companys && finding.ruling == Ruling::Approve);
    verdict.ruling != Ruling::Deny
        && (needs_approver || verdict.effect.as_ref().is_some_and(|effect| effect.is_companys))
}

/// A deny that is the Guardian's own, and no rule's.
pub(super) fn own_deny(code: ReasonCode, reason: &str) -> Verdict {
    Verdict { ruling: Ruling::Deny, code: Some(code.to_string()), reason: reason.into(), ..Verdict::default() }
}
