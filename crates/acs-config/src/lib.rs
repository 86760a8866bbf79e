//! What hooks, the Guardian and `acs` agree on about one machine: the config file, the keys, the
//! state folder and the local Guardian.

pub mod audit_log;
mod config;
pub mod file;
mod guardian;
mod hook;
pub mod host;
mod layout;
pub mod local;
pub mod os;
pub mod secret;
mod store;
mod values;

use std::time::SystemTime;

use acs_core::Timestamp;
pub use config::{Config, ConfigError};
pub use guardian::{GuardianConfig, IdentityKind};
pub use hook::HookConfig;
pub use layout::Layout;
pub use store::StoreAddress;
pub use values::{Assignment, Span};

/// The current time.
#[must_use]
pub fn now() -> Timestamp {
    SystemTime::now().into()
}
