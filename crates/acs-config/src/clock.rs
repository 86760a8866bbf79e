//! The system's clock, which `acs-core` may not read.

use std::time::SystemTime;

use acs_core::Timestamp;

/// The current time.
#[must_use]
pub fn now() -> Timestamp {
    SystemTime::now().into()
}
