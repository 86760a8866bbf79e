//! The fuzzer's way in.

use acs_config::HookConfig;
use acs_core::CallContext;
use serde_json::Value;

use crate::describe::describe;
use crate::host::{Action, Event, Host, ReplyContext};
use crate::input::Received;
use crate::outputs;

/// Does all that a run does with its input, with no Guardian, and returns the reply that would block it.
pub fn reply_offline(host: &'static dyn Host, stdin: &[u8]) -> Option<Value> {
    let mut received = Received::new(host, stdin, Ok(()), None);
    let host = received.host;
    let tool = received.payload.text("tool_name").unwrap_or_default().to_owned();
    let mut context = CallContext { cwd: received.payload.take_text("cwd"), ..CallContext::default() };
    let action = match received.event() {
        Ok(Event::Call(call)) => {
            let payload =
                describe(&call.tool, host.tool(&call.tool), call.input, &mut context).map(|(payload, _)| payload);
            Action::Block(format!("{payload:?}"))
        }
        Ok(Event::Finished(finished)) => {
            let (outputs, skeleton) = outputs::split(finished.response, finished.main);
            Action::Withhold { reason: outputs.to_string(), stand_in: Some(skeleton.stand_in("withheld")) }
        }
        other => Action::Block(format!("{other:?}")),
    };
    host.reply(&ReplyContext { hook: received.hook, tool, exit_code: None, config: &HookConfig::default() }, action)
}
