//! How and when a request came.

use std::time::{Instant, SystemTime};

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) bytes: usize,
    pub(super) began: Instant,
    pub(super) wall_clock: SystemTime,
}
