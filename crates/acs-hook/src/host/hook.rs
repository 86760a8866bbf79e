//! One row of a host's table of events.

use super::event::Event;
use super::payload::{Payload, Unreadable};

/// Turns a payload into the event that it reports.
pub type Reader = fn(&mut Payload) -> Result<Event, Unreadable>;

/// One of a host's events, and what a reply to it can do.
#[derive(Debug)]
pub struct Hook {
    /// The event's name in `hook_event_name`.
    pub name: &'static str,
    /// What a reply can stop.
    pub gate: Gate,
    pub(crate) read: Reader,
    pub(crate) asks: bool,
    pub(crate) rewrites: bool,
}

impl Hook {
    /// An event whose reply can stop what `gate` names, and no more.
    pub const fn new(name: &'static str, gate: Gate, read: Reader) -> Self {
        Self { name, gate, read, asks: false, rewrites: false }
    }

    /// The reply can also put a question to the user.
    #[must_use]
    pub const fn asking(mut self) -> Self {
        self.asks = true;
        self
    }

    /// The reply can also replace the input, the result or the prompt.
    #[must_use]
    pub const fn rewriting(mut self) -> Self {
        self.rewrites = true;
        self
    }
}

/// What a reply to a hook can stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// A tool call or a subagent, before it starts.
    Call,
    /// A tool's result, before the model reads it.
    Result,
    /// A prompt or a compaction, before it reaches the model, or a change of settings before it is loaded.
    Prompt,
    /// Nothing: the host ignores a block here, or takes it to mean "keep working".
    Nothing,
}
