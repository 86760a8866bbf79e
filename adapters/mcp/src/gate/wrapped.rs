//! Any message but a call's, as a wrapped step.

use acs_core::call::McpName;
use acs_core::mcp::{self, Kind};
use acs_core::{CallContext, Modifications, ModifyError, json, text};
use serde_json::{Value, json};
use uuid::Uuid;

use super::guardian::Guardian;
use super::refusal::Stop;
use crate::message::Message;

const MAX_ANSWERS: usize = 64;

/// A request and its response, or a notification. A response goes under its request's method.
pub(super) struct Exchange {
    pub(super) method: String,
    id: Uuid,
}

impl Exchange {
    pub(super) fn new(method: &str) -> Self {
        Self { method: method.to_owned(), id: Uuid::new_v4() }
    }

    /// Judges one of its messages, and may change it.
    pub(super) fn judge(&self, guardian: &Guardian, message: &mut Message) -> Result<(), Stop> {
        let server = McpName::new(&guardian.proxy.name, &self.method);
        let mut context = CallContext { mcp: vec![server], ..guardian.proxy.context.clone() };
        let read = mcp::read_as_call(message.value(), Some(&guardian.proxy.name));
        let local_stop = read.as_ref().map(|call| guardian.ask_local_rules(call, &mut context)).transpose()?.flatten();
        let answered = guardian.ask(&context, |session| {
            let mut request = session.wrapping(&self.method, message.value().clone());
            request.set_call(&self.id.to_string());
            request
        })?;
        let decided = answered.map(|answered| answered.answer);
        if let Some((stop, call)) = local_stop.zip(read) {
            Stop::unless_allowed(stop.decide(&call, decided.as_ref())?)?;
        }
        if let Some(changes) = Stop::unless_allowed(decided)? {
            message.change_to(changed(message, &changes)?);
        }
        Ok(())
    }
}

/// Since 2026-07-28, a call carries the client's answers to the server. Each is judged as the response that it once was.
pub(super) fn judge_input(guardian: &Guardian, call: &mut Message) -> Result<(), Stop> {
    let answers = call.params()["inputResponses"].as_object().cloned().unwrap_or_default();
    if answers.len() > MAX_ANSWERS {
        return Err(Stop::Denied(format!("It has more than {MAX_ANSWERS} `inputResponses`.")));
    }
    for (key, answer) in answers {
        let method = match (answer.get("roots"), answer.get("action")) {
            (Some(_), _) => "roots/list",
            (None, Some(_)) => "elicitation/create",
            (None, None) => "sampling/createMessage",
        };
        let mut response = Message::new(Kind::Response, json!({ "jsonrpc": "2.0", "id": key, "result": answer }));
        Exchange::new(method).judge(guardian, &mut response)?;
        call.set(&format!("/params/inputResponses/{}", text::pointer_token(&key)), response.value()["result"].clone());
    }
    Ok(())
}

/// A cancellation with no more than the id that it is about.
pub(super) fn bare_cancellation(notice: &Message) -> Message {
    let params = json!({ "requestId": notice.params()["requestId"] });
    Message::new(Kind::Notification, json!({ "jsonrpc": "2.0", "method": notice.method(), "params": params }))
}

/// The changes are spelled for the whole message, and may not make it another.
fn changed(message: &Message, changes: &Modifications) -> Result<Value, ModifyError> {
    let old = message.value();
    let mut new = match &changes.modified_content {
        Some(text) => {
            json::parse_with_any_number(text.as_bytes()).map_err(|_| ModifyError::Inapplicable("modified_content"))?
        }
        None if changes.redactions.iter().flatten().next().is_none() => old.clone(),
        None => Modifications { parameter_overrides: None, ..changes.clone() }.apply(old.clone())?,
    };
    for (name, value) in changes.parameter_overrides.iter().flatten() {
        let arguments = new.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
        arguments.ok_or(ModifyError::Inapplicable("parameter_overrides"))?.insert(name.clone(), value.clone());
    }
    let is_same = Kind::of(&new) == Ok(message.kind())
        && mcp::id_key(&new["id"]) == message.key()
        && new["method"] == old["method"]
        && new["params"]["name"] == old["params"]["name"];
    if is_same { Ok(new) } else { Err(ModifyError::Inapplicable("a change to the message's id or method")) }
}
