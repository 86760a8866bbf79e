//! What the queue needs of an output.

use std::sync::Arc;
use std::time::Duration;

/// One output.
pub(super) trait Sink: Send + 'static {
    /// Names the output in a message.
    fn name(&self) -> String;

    fn deliver(&mut self, spans: &[Arc<str>]) -> Result<(), Undelivered>;
}

#[derive(Debug)]
pub(super) enum Undelivered {
    /// The same spans may get through later. `wait` is how long the output asked to be left alone.
    Retry { cause: String, wait: Option<Duration> },
    /// The output has refused this many of the spans for good, and has taken the rest.
    Refused { cause: String, count: usize },
}

impl Undelivered {
    pub(super) fn retry(cause: &impl ToString) -> Self {
        Self::Retry { cause: cause.to_string(), wait: None }
    }
}
