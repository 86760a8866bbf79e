//! From the bytes on standard input to the host that sent them and the event that they report.

use std::io::ErrorKind;
use std::time::Instant;

use acs_config::os;
use acs_core::CallContext;
use serde_json::Value;

use crate::host::{Event, Gate, Hook, Host, Occasion, Outcome, Payload, Preferences, Unreadable};
use crate::{describe, outputs};

const MAX_BYTES: usize = 16 << 20;
const USUAL_BYTES: usize = 32 << 10;

/// Stands for any event that is not in a host's table.
static IGNORED: Hook = Hook::new("", Gate::Nothing, |_| Ok(Event::Nothing));

/// Reads standard input to its end, or to just past the limit.
pub(crate) fn read(bytes: &mut Vec<u8>, deadline: Instant) -> Result<(), Unreadable> {
    while bytes.len() <= MAX_BYTES {
        if bytes.len() == bytes.capacity() {
            // Two sizes, so that large input is moved once at most. Pages that stay empty cost nothing.
            bytes.reserve_exact(if bytes.is_empty() { USUAL_BYTES } else { MAX_BYTES + 1 - bytes.len() });
        }
        match os::read_stdin(bytes, deadline.saturating_duration_since(Instant::now())) {
            Ok(0) => return Ok(()),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::TimedOut => return Err(Unreadable::Stalled),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Err(Unreadable::TooLarge)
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
    host.reply(&Occasion { hook: received.hook, tool, exit_code: None, preferences: Preferences::default() }, outcome)
}
