//! The two steps of a tool call: its request, and the result that names it.

use acs_client::Fault;
use acs_config::audit_log::Event;
use acs_core::call::{Dialect, Platform};
use acs_core::{CallContext, Method, Request};
use serde_json::{Value, json};
use uuid::Uuid;

use super::sender::Steps;
use super::stricter;
use super::verdict::{Verdict, verdict};
use crate::calls::{self, CallKey};
use crate::host::{Status, ToolKind, ToolResult, ToolUse};
use crate::{describe, outputs};

impl Steps<'_> {
    pub(super) fn call(&mut self, mut call: ToolUse) -> Result<Verdict, Fault> {
        let mut key = CallKey::of(&call);
        let delivery_id = calls::delivery_id(self.session.host_session, &call);
        let mut context = self.session.context();
        context.prompts = Some(self.can_ask && !self.is_unattended);
        context.model = self.session.payload.text("model").filter(|name| !name.is_empty()).map(str::to_owned);
        let kind = self.session.host.tool(&call.tool);
        if kind.is_none() {
            context.mcp = self.session.host.mcp_names(&call.tool, self.session.payload);
        }
        let is_shell = matches!(kind, Some(ToolKind::Shell { .. }));
        if is_shell && context.platform == Some(Platform::Windows) && self.session.host.uses_powershell_on_windows() {
            context.shell = Some(Dialect::PowerShell);
        }
        // Input that cannot be described blocks under any posture, so this precedes the handshake.
        let (payload, shape) = describe::describe(&call.tool, kind, call.input.take(), &mut context)?;
        let opened = self.session.ensure_open();
        let local_stop = self.ask_local_rules(&payload, &mut context)?;
        if let Err(fault) = opened {
            return self.without_remote(fault, local_stop);
        }
        if call.agent.as_ref().is_some_and(|agent| self.session.record().barred.contains(agent)) {
            let reason = "The Guardian did not allow this subagent to start, so it may make no tool call.";
            self.session.audit.note(Event::SubagentBarred, None, reason);
            return Ok(Verdict::Deny(reason.to_owned()));
        }
        let mut request = self.session.request(Method::ToolCallRequest, payload);
        request.set_context(&context);
        request.set_call(&delivery_id);

        let sent = self.session.send(&mut request).inspect_err(|fault| {
            // The Guardian may have allowed it and reserved its effect. The host's report of this
            // block, or the result if it proceeds, is what settles that.
            if let Some(attempt) = &fault.attempt
                && attempt.method == Method::ToolCallRequest
                && key.is_unique
            {
                self.session.with_calls(|calls| calls.remember(key, attempt.request_id));
            }
        });
        let mut answered = match sent {
            Ok(Some(answered)) => answered,
            Ok(None) => return Ok(local_stop.map_or(Verdict::Allow, |stop| stop.stricter_than(Verdict::Allow))),
            Err(fault) => return self.without_remote(fault, local_stop),
        };
        self.notice = self.notice.take().or(answered.answer.notice.take());
        let local_stop = local_stop.filter(|_| !stricter::settles(&answered.answer));
        let mut verdict = verdict(Some(answered.answer), |changes| shape.rewrite(request.into_payload(), changes));
        if let Some(stop) = local_stop {
            verdict = stop.stricter_than(verdict);
            let is_blocked =
                matches!(verdict, Verdict::Deny(_)) || (matches!(verdict, Verdict::Ask(_)) && !self.can_ask);
            // The remote Guardian takes the call to be running, and may have reserved its effect. The stop stands
            // even if it cannot be told.
            if is_blocked {
                let _ = self.report_blocked(&call, answered.request_id);
            }
        }
        let is_outstanding = match &verdict {
            Verdict::Allow => true,
            Verdict::Deny(_) => false,
            Verdict::Ask(_) => self.can_ask,
            Verdict::Modify(Ok(input), _) if self.can_rewrite => {
                // The result will repeat the new input.
                key = CallKey::of(&ToolUse { input: input.clone(), ..call });
                true
            }
            Verdict::Modify(..) => key.is_unique,
        };
        self.session.with_calls(|calls| {
            if is_outstanding {
                calls.remember(key, answered.request_id)
            } else {
                calls.remember_stopped(key, answered.request_id)
            }
        });
        Ok(verdict)
    }

    pub(super) fn result(&mut self, finished: ToolResult) -> Result<Verdict, Fault> {
        let ToolResult { call, status, response, main, duration_ms } = finished;
        let (outputs, skeleton) = outputs::split(response, main);
        self.skeleton = Some(skeleton);
        let found = self.session.with_calls(|calls| calls.finish(CallKey::of(&call))).flatten();
        self.session.ensure_open()?;
        let mut request = self.result_request(&call, status, found.map(|found| found.request_id), outputs, duration_ms);
        let decided = self.session.send(&mut request)?.map(|answered| answered.answer);
        let skeleton = self.skeleton.as_ref().expect("it was set above");
        Ok(verdict(decided, |changes| skeleton.rewrite(request.into_payload(), changes)))
    }

    /// Reports as blocked those of `refused` that the Guardian still takes to be running.
    pub(super) fn refusals(&mut self, refused: Vec<ToolUse>) -> Result<Verdict, Fault> {
        for call in refused {
            let found = self.session.with_calls(|calls| calls.finish(CallKey::of(&call))).flatten();
            if let Some(found) = found.filter(|found| found.is_first) {
                self.session.ensure_open()?;
                self.report_blocked(&call, found.request_id)?;
            }
        }
        Ok(Verdict::Allow)
    }

    fn report_blocked(&mut self, call: &ToolUse, request_id: Uuid) -> Result<(), Fault> {
        let outputs = json!([{ "value": "" }]);
        let mut request = self.result_request(call, Status::Blocked, Some(request_id), outputs, None);
        self.session.send(&mut request).map(drop)
    }

    fn result_request(
        &self,
        call: &ToolUse,
        status: Status,
        request_id: Option<Uuid>,
        outputs: Value,
        duration_ms: Option<u64>,
    ) -> Request {
        let mut payload = json!({ "tool": { "name": call.tool }, "exit_status": status.exit_status() });
        payload["outputs"] = outputs;
        if let Some(request_id) = request_id {
            payload["request_id_ref"] = request_id.to_string().into();
        }
        if let Some(duration_ms) = duration_ms {
            payload["duration_ms"] = duration_ms.into();
        }
        let mut request = self.session.request(Method::ToolCallResult, payload);
        request.set_context(&CallContext {
            prompts: self.is_unattended.then_some(false),
            background: status == Status::Background,
            outcome_unknown: status == Status::Unknown,
            unchangeable: !self.can_rewrite && !self.can_stop,
            // The call has run, so no rule about these files is left to apply.
            gate_paths: Vec::new(),
            secret_paths: Vec::new(),
            ..self.session.context()
        });
        request
    }
}
