//! Why something cannot be seen. Unreadable is never taken for absent.

use std::error::Error;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// The reason, as a clause.
#[derive(Clone, Debug)]
pub(crate) struct Unseen(pub(crate) String);

/// What a look gives.
pub(crate) type Seen<T> = Result<T, Unseen>;

/// When looking must stop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline(pub(crate) Instant);

impl Unseen {
    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self(format!("{} cannot be read: {error}", path.display()))
    }
}

impl<E: Error> From<E> for Unseen {
    fn from(error: E) -> Self {
        Self(format!("the repository cannot be read: {error}"))
    }
}

impl Deadline {
    pub(crate) fn time_left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub(crate) fn check(self) -> Seen<()> {
        if Instant::now() < self.0 { Ok(()) } else { Err(Unseen("looking at it took too long".into())) }
    }
}
