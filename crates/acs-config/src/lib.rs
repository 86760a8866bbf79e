//! What hooks, the Guardian and `acs` agree on about one machine: the config file, the keys, the
//! state folder and the local Guardian.
//!
//! A program that embeds a Guardian needs [`GuardianConfig`] and [`secret::generate`]. The rest is not for outside use.

pub mod address;
pub mod audit_log;
mod clock;
mod config;
pub mod file;
mod fleet;
mod guardian;
mod hook;
mod layout;
pub mod local;
pub mod local_socket;
pub mod os;
pub mod secret;
mod size;
mod store;
mod values;

pub use clock::now;
pub use config::{Config, ConfigError};
pub use fleet::FleetConfig;
pub use guardian::{GuardianConfig, IdentityKind};
pub use hook::HookConfig;
pub use layout::Layout;
pub use size::Size;
pub use store::StoreAddress;
pub use values::{Assignment, Span};
