//! A `tools/call` as the two tool steps.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use acs_client::Fault;
use acs_core::call::McpName;
use acs_core::mcp::{self, Outputs};
use acs_core::steps::ExitStatus;
use acs_core::{CallContext, Decided, Method, canonical};
use parking_lot::Mutex;
use serde_json::{Value, json};
use uuid::Uuid;

use super::guardian::Guardian;
use super::refusal::{Loss, Stop};
use super::{redaction, wrapped};
use crate::message::{HEADER_MISMATCH, Message, UNSUPPORTED_REVISION};

/// Past this many unfinished calls of each kind, the oldest is forgotten. Its effect becomes ambiguous with its lease.
const MAX_UNFINISHED: usize = 256;
/// How long a call that needs input is waited for.
const INPUT_TIME: Duration = Duration::from_secs(15 * 60);

/// The calls that the server has answered without finishing them.
#[derive(Default)]
pub(super) struct Calls {
    awaiting_input: Mutex<VecDeque<Call>>,
    /// With their tasks' ids.
    tasks: Mutex<VecDeque<(String, Call)>>,
}

/// A call that was let through.
#[derive(Clone)]
pub(super) struct Call {
    /// `mcp__NAME__TOOL`
    tool: String,
    /// The id of its step, until a result has cited that.
    request_id: Option<Uuid>,
    /// The hash of the tool and the arguments that the client gave.
    identity: String,
    /// The arguments that the Guardian put in their place.
    new_arguments: Option<Value>,
    /// Its `x_call`, under which the Guardian knows a second request for the same call.
    delivery_id: Uuid,
    /// Whether the Guardian does. Another maker's would take that request for a duplicate.
    may_be_repeated: bool,
    allowed: Instant,
    /// The server has had it before, and asked for input.
    is_resumed: bool,
}

impl Calls {
    /// Judges a call, and may change its arguments.
    pub(super) fn request(&self, guardian: &Guardian, request: &mut Message) -> Result<Call, Stop> {
        let params = request.params();
        let identity = canonical::hash(&json!([params["name"], params["arguments"]]));
        let brings_input = ["inputResponses", "requestState"].iter().any(|name| !params[name].is_null());
        let call = match brings_input.then(|| self.resume(&identity)).flatten() {
            Some(earlier) => earlier.judge_again(guardian, request).inspect_err(|stop| {
                if matches!(stop, Stop::Failed(_)) {
                    push_bounded(&mut self.awaiting_input.lock(), earlier.clone());
                }
            })?,
            None => {
                wrapped::judge_input(guardian, request)?;
                Call::judge(guardian, request.params(), identity, None)?
            }
        };
        if let Some(arguments) = &call.new_arguments {
            let mut changed = request.value().clone();
            changed["params"]["arguments"] = arguments.clone();
            request.change_to(changed);
        }
        Ok(call)
    }

    /// Judges the server's response. One that asks for input, or starts a task, is not the end of the call.
    pub(super) fn result(&self, guardian: &Guardian, call: Call, response: &mut Message) -> Result<(), Stop> {
        if !mcp::is_unfinished(response.value()) {
            return call.judge_result(guardian, response);
        }
        Call { request_id: None, ..call.clone() }.judge_result(guardian, response)?;
        match mcp::task_id(response.value()) {
            Some(id) => push_bounded(&mut self.tasks.lock(), (id.to_owned(), call)),
            None => push_bounded(&mut self.awaiting_input.lock(), call),
        }
        Ok(())
    }

    /// The call whose result is in this response about the task `id`. A client may fetch it more than once.
    pub(super) fn finished_task(&self, id: &str, method: &str, response: &Message) -> Option<Call> {
        let result = &response.value()["result"];
        let has_result = result.get("result").is_some() || result.get("error").is_some();
        if method != "tasks/result" && !(method == "tasks/get" && has_result) {
            return None;
        }
        let mut tasks = self.tasks.lock();
        let (_, call) = tasks.iter_mut().find(|(task, _)| task == id)?;
        Some(Call { request_id: call.request_id.take(), ..call.clone() })
    }

    /// The same call again, with the input that the server asked for. Each such question allows it once.
    fn resume(&self, identity: &str) -> Option<Call> {
        let mut waiting = self.awaiting_input.lock();
        waiting.retain(|call| call.allowed.elapsed() < INPUT_TIME);
        let at = waiting.iter().position(|call| call.identity == identity)?;
        waiting.remove(at)
    }
}

impl Call {
    /// The call comes back with its input. Meanwhile the rules may have changed, or its effect gone to another call.
    fn judge_again(&self, guardian: &Guardian, request: &mut Message) -> Result<Self, Stop> {
        wrapped::judge_input(guardian, request)?;
        if self.may_be_repeated {
            return Self::judge(guardian, request.params(), self.identity.clone(), Some(self.delivery_id));
        }
        let news = json!([{ "value": "The client has sent the input that the server asked for." }]);
        let unfinished = Self { request_id: None, ..self.clone() };
        Stop::unless_allowed(unfinished.send_result(guardian, ExitStatus::Success, news)?)?;
        Ok(Self { is_resumed: true, ..self.clone() })
    }

    /// `earlier` is the delivery id of the call that this one resumes.
    fn judge(guardian: &Guardian, params: &Value, identity: String, earlier: Option<Uuid>) -> Result<Self, Stop> {
        let server = &guardian.proxy.name;
        let name = params["name"].as_str().unwrap_or_default();
        let tool = format!("mcp__{server}__{name}");
        let mut context = CallContext { mcp: vec![McpName::new(server, name)], ..guardian.proxy.context.clone() };
        let described = acs_hook::describe(&tool, None, params["arguments"].clone(), &mut context);
        let (mut payload, shape) = described.map_err(Fault::from)?;
        acs_core::json::make_signable(&mut payload);
        let local_stop = guardian.ask_local_rules(&payload, &mut context)?;

        let mut call = Self {
            tool,
            request_id: None,
            identity,
            new_arguments: None,
            delivery_id: earlier.unwrap_or_else(Uuid::new_v4),
            may_be_repeated: false,
            allowed: Instant::now(),
            is_resumed: earlier.is_some(),
        };
        let asked = guardian.ask(&context, |session| {
            let mut request = session.request(Method::ToolCallRequest, payload.clone());
            request.set_call(&call.delivery_id.to_string());
            request
        });
        let decided = match asked {
            Ok(answered) => answered.map(|answered| {
                call.request_id = Some(answered.request_id);
                call.may_be_repeated = answered.answer.policy_data[mcp::KNOWS_REPEATS] == true;
                answered.answer
            }),
            Err(fault) => {
                // The Guardian may have allowed it too late, and reserved its effect.
                let attempt = fault.attempt.as_ref().filter(|attempt| attempt.method == Method::ToolCallRequest);
                call.request_id = attempt.map(|attempt| attempt.request_id);
                call.report_unsent(guardian);
                return Err(fault.into());
            }
        };

        let was_let_through = decided.as_ref().is_some_and(lets_through);
        let settle = || {
            if let Some(stop) = &local_stop {
                Stop::unless_allowed(stop.decide(&payload, decided.as_ref())?)?;
            }
            let changes = Stop::unless_allowed(decided.clone())?;
            Ok(changes.map(|changes| shape.rewrite(payload.clone(), &changes)).transpose()?)
        };
        call.new_arguments = settle().inspect_err(|_: &Stop| {
            if was_let_through {
                call.report_unsent(guardian);
            }
        })?;
        Ok(call)
    }

    pub(super) fn judge_result(&self, guardian: &Guardian, response: &mut Message) -> Result<(), Stop> {
        let value = response.value();
        // A task's result is inside the response that reports on the task.
        let has_failed = mcp::is_failure(value) || mcp::is_failure(&value["result"]);
        // A server gives these before it looks at the call, and a client then tries again.
        let was_turned_away =
            [HEADER_MISMATCH, UNSUPPORTED_REVISION].iter().any(|code| value["error"]["code"] == *code);
        let status = match (was_turned_away && !self.is_resumed, has_failed) {
            (true, _) => ExitStatus::Blocked,
            (false, true) => ExitStatus::Failure,
            (false, false) => ExitStatus::Success,
        };
        let (values, outputs) = Outputs::of(value);
        let decided = self.send_result(guardian, status, values)?;
        if let Some(changes) = Stop::unless_allowed(decided)? {
            response.change_to(redaction::of_result(value, &outputs, &changes)?);
        }
        Ok(())
    }

    pub(super) fn report_loss(&self, guardian: &Guardian, loss: &Loss) {
        match loss {
            Loss::NotSent(_) => self.report_unsent(guardian),
            Loss::Unanswered(_) | Loss::Cancelled => self.report_end(guardian, ExitStatus::Timeout),
        }
    }

    /// The server has had a resumed call before, and may have done a part of it. So its effect is left to its lease.
    fn report_unsent(&self, guardian: &Guardian) {
        if !self.is_resumed {
            self.report_end(guardian, ExitStatus::Blocked);
        }
    }

    /// Reports an end with no result. If this fails too, the call's effect becomes ambiguous with its lease.
    fn report_end(&self, guardian: &Guardian, status: ExitStatus) {
        if self.request_id.is_some() {
            let _ = self.send_result(guardian, status, json!([{ "value": "" }]));
        }
    }

    fn send_result(&self, guardian: &Guardian, status: ExitStatus, outputs: Value) -> Result<Option<Decided>, Fault> {
        let duration_ms = u64::try_from(self.allowed.elapsed().as_millis()).unwrap_or(0);
        let mut payload = json!({ "tool": { "name": self.tool }, "exit_status": status, "duration_ms": duration_ms });
        payload["outputs"] = outputs;
        if let Some(id) = self.request_id {
            payload["request_id_ref"] = id.to_string().into();
        }
        let context = CallContext {
            background: self.request_id.is_none(),
            // The call has run, so no rule about these files is left to apply.
            gate_paths: Vec::new(),
            secret_paths: Vec::new(),
            ..guardian.proxy.context.clone()
        };
        let answered = guardian.ask(&context, |session| session.request(Method::ToolCallResult, payload))?;
        Ok(answered.map(|answered| answered.answer))
    }
}

fn lets_through(decided: &Decided) -> bool {
    matches!(decided.outcome, acs_core::Outcome::Allow | acs_core::Outcome::Modify(_))
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MAX_UNFINISHED {
        queue.pop_front();
    }
    queue.push_back(item);
}
