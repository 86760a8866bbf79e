//! An ACS Guardian as a library: it verifies each step, asks a policy, records the decision and
//! signs the answer. It knows no host.
//!
//! ```
//! use acs_config::GuardianConfig;
//! use acs_core::{Key, SecretEncoding};
//!
//! let mut config = GuardianConfig::default();
//! config.port = Some(0);
//! let key = Key::new("demo", acs_config::secret::generate()?.as_bytes(), SecretEncoding::Text)?;
//! let server = acs_guardian::Builder::new(config).key(key).start()?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! server.close();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Builder`], [`Server`], [`StartError`] and [`LogRateLimit`] are for outside use. The rest serves the `acs`
//! program, and may change in any release.
//!
//! The Guardian logs through `tracing`. In a program with no subscriber, it writes lines of JSON to standard error.

mod action;
mod approval;
mod beside_remote;
mod builder;
mod certificate;
pub mod console;
mod debug_logs;
mod effect;
pub mod feed;
pub mod fleet;
mod fuzz;
mod guardian;
mod health;
mod identity;
pub mod inventory;
pub mod keys;
pub mod local;
pub mod local_time;
mod masked;
mod metrics;
mod near_miss;
mod notices;
pub mod operator;
mod pipeline;
mod policy;
pub mod record;
pub mod schemas;
mod server;
mod session_locks;
mod settings;
mod start_error;
pub mod status;
mod store;
mod throttle;
mod watched;
pub mod wording;

pub use acs_trace::logging::LogRateLimit;
pub use approval::{Approval, ApprovalState, AskedFinding};
pub use builder::{Builder, has_stored_credentials};
pub use effect::{EffectRecord, EffectState};
#[doc(hidden)]
pub use fuzz::principal_of;
pub use server::{Server, Signals};
pub use start_error::StartError;
pub use store::{Count, IfMissing, Query, Repair, Store, StoreError, Thoroughness};

/// The stack of a thread that decides: deep shell commands and Rego recurse. Untouched stack costs no memory.
const STACK_BYTES: usize = 16 << 20;
