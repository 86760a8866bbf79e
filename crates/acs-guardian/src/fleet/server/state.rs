//! What one replica keeps in memory for its fleet.

use std::sync::Arc;

use acs_core::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// Devices that come back together must leave the store's connections to the steps.
const REQUESTS_AT_ONCE: usize = 6;

pub(crate) struct FleetState {
    /// The hash of this replica's policy when it last looked, and the time of the publication that it then saw.
    pub(super) seen_policy: Mutex<Option<(Arc<str>, Timestamp)>>,
    pub(super) turns: Semaphore,
}

impl Default for FleetState {
    fn default() -> Self {
        Self { seen_policy: Mutex::default(), turns: Semaphore::new(REQUESTS_AT_ONCE) }
    }
}
