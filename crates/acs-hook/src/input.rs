//! From the bytes on standard input to the host that sent them and the event that they report.

use std::io::{self, Read};

use acs_core::CallContext;
use serde_json::Value;

use crate::host::{Event, Gate, Hook, Host, Occasion, Outcome, Payload, Preferences, Unreadable};
use crate::{describe, outputs};

const MAX_BYTES: usize = 16 << 20;

/// Stands for any event that is not in a host's table.
static IGNORED: Hook = Hook::new("", Gate::Nothing, |_| Ok(Event::Nothing));

/// Reads standard input to its end, or to just past the limit.
pub(crate) fn read(bytes: &mut Vec<u8>) -> Result<(), Unreadable> {
    io::stdin().lock().take(MAX_BYTES as u64 + 1).read_to_end(bytes)?;
    if bytes.len() > MAX_BYTES { Err(Unreadable::TooLarge) } else { Ok(()) }
}

/// A hook's input. Even unreadable input has a host and a hook in whose terms to answer it.
pub(crate) struct Received {
    pub(crate) host: &'static dyn Host,
    pub(crate) hook: &'static Hook,
    pub(crate) payload: Payload,
    unreadable: Option<Unreadable>,
}

impl Received {
    /// `read` is how reading `bytes` went, and `event_name` what `--event` said.
    pub(crate) fn new(
        own: &'static dyn Host,
        bytes: &[u8],
        read: Result<(), Unreadable>,
        event_name: Option<String>,
    ) -> Self {
        let (mut payload, unreadable) = match read.and_then(|()| Payload::parse(bytes)) {
            Ok(payload) => (payload, None),
            Err(unreadable) => (Payload::salvage(bytes), Some(unreadable)),
        };
        if let Some(name) = event_name.filter(|_| !payload.has("hook_event_name")) {
            payload.set("hook_event_name", name);
        }
        let host = own.guest(&payload).unwrap_or(own);
        host.translate(&mut payload);
        let name = payload.text("hook_event_name");
        let unreadable = unreadable.or(name.is_none().then_some(Unreadable::Member("hook_event_name")));
        // Broken input may be a tool call that only looks like an event to ignore.
        let otherwise = if unreadable.is_some() { &host.hooks()[0] } else { &IGNORED };
        let hook = host.hooks().iter().find(|hook| Some(hook.name) == name).unwrap_or(otherwise);
        Self { host, hook, payload, unreadable }
    }

    /// Takes the event out of the payload.
    pub(crate) fn event(&mut self) -> Result<Event, Unreadable> {
        self.unreadable.take().map_or_else(|| (self.hook.read)(&mut self.payload), Err)
    }
}

/// For fuzzing: all that a run does with its input and no I/O, up to the reply that blocks it.
pub fn rehearse(host: &'static dyn Host, stdin: &[u8]) -> Option<Value> {
    let mut received = Received::new(host, stdin, Ok(()), None);
    let (host, tool) = (received.host, received.payload.text("tool_name").unwrap_or_default().to_owned());
    let mut context = CallContext { cwd: received.payload.take_text("cwd"), ..CallContext::default() };
    let outcome = match received.event() {
        Ok(Event::Call(call)) => {
            let described = describe::describe(&call.tool, host.tool(&call.tool), call.input, &mut context);
            Outcome::Block(described.map_or_else(|error| error.to_string(), |(payload, _)| payload.to_string()))
        }
        Ok(Event::Finished(finished)) => {
            let (outputs, skeleton) = outputs::split(finished.response, finished.main);
            Outcome::Withhold { reason: outputs.to_string(), stand_in: Some(skeleton.stand_in("withheld")) }
        }
        other => Outcome::Block(format!("{other:?}")),
    };
    host.reply(&Occasion { hook: received.hook, tool, preferences: Preferences::default() }, outcome)
}
