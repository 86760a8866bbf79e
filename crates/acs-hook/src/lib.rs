//! What every ACS host adapter shares: everything between a hook's standard input and its reply. It is for the
//! adapters in this workspace, and not for outside use.
//!
//! An adapter implements [`Host`] and passes it to [`run()`]. One run goes through these modules:
//!
//! 1. `run` reads the `input` under a deadline and a panic guard, and chooses the way out.
//! 2. `steps` turns the host's event into ACS steps. For a tool call, `context` says where it happens, `describe` what
//!    it does, and `outputs` what it gave.
//! 3. `session` sends them through [`acs_client::Session`], whose state parallel hooks share in a `record`.
//! 4. `respond` applies the posture and fits the verdict to what the host can do. What went wrong goes to the `audit`
//!    log, and what ran ungated to the `spool`.
//!
//! `acs check` and the MCP proxy describe a call with the same [`call_context`] and [`describe()`].

mod added_folders;
mod arguments;
mod audit;
mod calls;
mod context;
mod describe;
mod environment;
mod fuzz;
pub mod host;
mod input;
pub mod marker;
mod outputs;
mod paths;
mod project;
mod record;
mod respond;
mod run;
mod session;
mod session_files;
mod settings;
mod spool;
mod steps;

#[cfg(unix)]
#[doc(hidden)]
pub use acs_config::os::prepare_standard_streams;
pub use context::{SessionPaths, call_context};
pub use describe::{InputShape, describe};
#[doc(hidden)]
pub use fuzz::reply_offline;
pub use host::Host;
pub use run::run;
