//! One MCP call that a hook sends first, and a proxy then sends again.
//!
//! The hook's step leaves a handover. The proxy's step claims it, once, and with it the approval and the effect. The
//! policy is asked both times, so a handover lifts nothing that a person was not shown.

use acs_core::call::{Arguments, CallKind, ProxyKind, ToolCall};
use acs_core::receipt::Note;
use acs_core::{Decision, Timestamp, canonical, json};
use acs_policy::{Ruling, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::approvals::granted;
use super::past_call::PastCall;
use super::step_tx::StepTx;
use crate::approval::{ApprovalState, AskedFinding};
use crate::effect::EffectState;
use crate::store::{Group, StoreError};

/// A call that a hook has let through, or put to the user.
#[derive(Serialize, Deserialize)]
pub(super) struct Handover {
    /// The tool's name as that host spells it, [with `_` for each separator](plain_name).
    tool: String,
    principal: String,
    account: Option<String>,
    session_id: String,
    request_id: String,
    approval: Option<String>,
    /// The host shows a prompt. If the call then reaches the proxy, the user has said yes.
    is_prompted: bool,
    effect: Option<String>,
    until: Timestamp,
}

impl StepTx<'_, '_> {
    /// Leaves a handover for a hook's MCP call that holds an approval or an effect, and returns its name.
    pub(super) fn offer_handover(&mut self, past: &PastCall, request_id: &str) -> Result<Option<String>, StoreError> {
        let is_prompted = past.decision == Decision::Ask && self.step.context.prompts == Some(true);
        let may_run = (past.was_let_through() || is_prompted) && past.forwarded.is_none();
        if !may_run || (past.approval.is_none() && past.effect.is_none()) || self.step.context.proxy.is_some() {
            return Ok(None);
        }
        let call = self.tool_call();
        // An approver is shown less of a host's own tool, such as no `description`.
        let is_shown_whole =
            call.kind != CallKind::Shell && call.declared_capability.is_none() && call.raw_command.is_none();
        if !is_shown_whole || call.mcp_names().is_empty() {
            return Ok(None);
        }
        let changed = self.result.modifications.as_ref().and_then(|changes| changes.apply(call.payload.clone()).ok());
        let name = format!("{} {request_id}", arguments_hash(changed.as_ref().unwrap_or(call.payload)));
        let settings = &self.step.settings;
        let handover = Handover {
            tool: plain_name(call.tool),
            principal: self.step.principal_id().to_owned(),
            account: self.account(),
            session_id: self.session.id.clone(),
            request_id: request_id.to_owned(),
            approval: past.approval.clone(),
            is_prompted,
            effect: past.effect.clone(),
            until: self.now + if is_prompted { settings.approval_ttl } else { settings.lease },
        };
        self.tx.set_shared_mark(Group::Handovers, &name, &json::to_value(&handover).to_string())?;
        Ok(Some(name))
    }

    /// The hook has seen the call end, so no proxy is still to see it.
    pub(super) fn withdraw_handover(&mut self, call: &PastCall) -> Result<(), StoreError> {
        call.handover.as_ref().map_or(Ok(()), |name| self.tx.take_shared_mark(Group::Handovers, name).map(drop))
    }

    /// Takes the handover of this call, if the step is a proxy's and a hook has left one.
    pub(super) fn claim_handover(&mut self) -> Result<Option<Handover>, StoreError> {
        if self.step.context.proxy.is_none() {
            return Ok(None);
        }
        let hash = arguments_hash(self.step.payload());
        for (name, text) in self.tx.shared_marks(Group::Handovers, &hash, &format!("{hash}!"))? {
            let Some(handover) = serde_json::from_str::<Handover>(&text).ok().filter(|it| self.now < it.until) else {
                self.tx.take_shared_mark(Group::Handovers, &name)?;
                continue;
            };
            if self.is_same_call(&handover) && self.tx.take_shared_mark(Group::Handovers, &name)? {
                self.note(Note::AfterHook);
                return Ok(Some(handover));
            }
        }
        Ok(None)
    }

    /// The verdict after what a person answered to the hook's step.
    pub(super) fn apply_hooks_approval(
        &mut self,
        verdict: Verdict,
        handover: &Handover,
    ) -> Result<Verdict, StoreError> {
        let Some(id) = handover.approval.as_ref().filter(|_| verdict.ruling.stops()) else { return Ok(verdict) };
        let Some(approval) = self.tx.lock_approval(id)? else { return Ok(verdict) };
        // Hosts spell a tool's name in several ways, so only the rules are compared. The arguments are the same.
        let was_shown = |asked: AskedFinding| {
            approval.findings.iter().any(|shown| shown.policy == asked.policy && shown.rule == asked.rule)
        };
        let needs_approver = verdict.standing().any(|finding| finding.needs_approver);
        let covers = verdict.standing().map(AskedFinding::from).all(was_shown)
            && (approval.needs_approver || !needs_approver)
            && self.still_counts(&approval, verdict.self_approval);
        let trusts_prompt = self.step.context.proxy == Some(ProxyKind::Stdio)
            && verdict.ruling == Ruling::Ask
            && verdict.effect.is_none();
        let is_waived = approval.waives_at(self.now) && verdict.standing().all(|finding| finding.is_waivable);
        let is_approved = match approval.state_at(self.now) {
            ApprovalState::Granted if handover.is_prompted => true,
            ApprovalState::Open if handover.is_prompted => trusts_prompt,
            ApprovalState::Spent if !handover.is_prompted => true,
            _ => is_waived,
        };
        if !covers || !is_approved {
            return Ok(verdict);
        }
        if handover.is_prompted && approval.state == ApprovalState::Granted {
            self.spend(approval)?;
        } else {
            self.receipt.approval = Some(approval.id);
            self.receipt.approver = approval.approver;
        }
        Ok(granted(verdict))
    }

    /// Frees the effect that the hook has reserved. The call has not left the proxy, whose own step now decides.
    pub(super) fn release_effect(&mut self, handover: &Handover) -> Result<(), StoreError> {
        let Some(key) = &handover.effect else { return Ok(()) };
        let Some(mut effect) = self.tx.lock_effect(key)? else { return Ok(()) };
        if !effect.is_held_by(&handover.session_id, &handover.request_id) || effect.state != EffectState::Executing {
            return Ok(());
        }
        effect.state = EffectState::Failed;
        effect.attempts = effect.attempts.saturating_sub(1);
        self.tx.save_effect(&effect)
    }

    /// Notes that the server called `server` is behind this listening proxy, for its owner and for its client.
    pub(super) fn note_listening_proxy(&mut self, server: &str) -> Result<(), StoreError> {
        let client = self.vouched_client().map(str::to_owned);
        for principal in client.into_iter().chain([self.step.principal_id().to_owned()]) {
            self.tx.set_shared_mark(Group::Proxies, &proxy_mark(&principal, server), &self.now.to_string())?;
        }
        Ok(())
    }

    /// Whether this is a hook's call to a server that a listening proxy has reported lately.
    pub(super) fn goes_to_listening_proxy(&mut self) -> Result<bool, StoreError> {
        const LATELY: std::time::Duration = std::time::Duration::from_secs(7 * 24 * 3600);
        if self.step.context.prompts != Some(true) {
            return Ok(false);
        }
        for server in self.tool_call().mcp_names().into_iter().filter_map(|name| name.server) {
            let seen = self.tx.shared_mark(Group::Proxies, &proxy_mark(self.step.principal_id(), &server))?;
            if seen.as_deref().and_then(Timestamp::parse).is_some_and(|seen| self.now < seen + LATELY) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_same_call(&self, handover: &Handover) -> bool {
        let is_same_account =
            self.step.context.proxy == Some(ProxyKind::Listening) || handover.account == self.account();
        let is_same_person = (handover.principal == self.step.principal_id() && is_same_account)
            || self.vouched_client() == Some(&handover.principal);
        let call = self.tool_call();
        let mut spellings = vec![plain_name(call.tool)];
        for name in call.mcp_names() {
            // Other hosts have `mcp_notes_add`, `notes_add` or `MCP:add`.
            let server = name.server.unwrap_or_default();
            let starts = [format!("mcp_{server}"), server, "MCP".to_owned()];
            spellings.extend(starts.map(|start| plain_name(&format!("{start}_{}", name.tool))));
        }
        is_same_person && spellings.contains(&handover.tool)
    }

    /// The client that a proxy has authenticated, if the operator trusts that proxy to say so.
    fn vouched_client(&self) -> Option<&str> {
        let is_trusted = self.step.settings.trusted_proxies.iter().any(|proxy| proxy == self.step.principal_id());
        self.claimed_user().filter(|_| is_trusted)
    }

    fn tool_call(&self) -> ToolCall<'_> {
        ToolCall::read(self.step.payload(), &self.step.context)
    }
}

/// `notes_add` for `notes-add` too: hosts replace the characters that a model does not take in a name.
fn plain_name(name: &str) -> String {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).take(512).collect()
}

fn arguments_hash(payload: &Value) -> String {
    let arguments: Value = Arguments::of_payload(payload).iter().map(|(name, value)| (name, value.clone())).collect();
    canonical::hash(&arguments)
}

fn proxy_mark(principal: &str, server: &str) -> String {
    canonical::hash(&json!([principal, plain_name(server)]))
}
