//! From the bytes on standard input to the host that sent them and the event that they report.

use std::io::ErrorKind;
use std::time::Instant;

use acs_config::os;

use crate::host::{Event, Gate, Hook, Host, Payload, Unreadable};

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
        let (mut payload, mut unreadable) = match read.and_then(|()| Payload::parse(bytes)) {
            Ok(payload) => (payload, None),
            Err(unreadable) => (Payload::salvage(bytes), Some(unreadable)),
        };
        if let Some(name) = event_name
            && !payload.has("hook_event_name")
        {
            payload.set("hook_event_name", name);
        }
        let host = own.guest(&payload).unwrap_or(own);
        host.translate(&mut payload);
        let name = payload.text("hook_event_name");
        if name.is_none() && unreadable.is_none() {
            unreadable = Some(Unreadable::Member("hook_event_name"));
        }
        // Broken input may be a tool call that only looks like an event to ignore.
        let otherwise = if unreadable.is_some() { &host.hooks()[0] } else { &IGNORED };
        let hook = host.hooks().iter().find(|hook| Some(hook.name) == name).unwrap_or(otherwise);
        Self { host, hook, payload, unreadable }
    }

    /// Takes the event out of the payload.
    pub(crate) fn event(&mut self) -> Result<Event, Unreadable> {
        match self.unreadable.take() {
            Some(unreadable) => Err(unreadable),
            None => (self.hook.read)(&mut self.payload),
        }
    }
}
