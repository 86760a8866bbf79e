//! What every ACS host adapter shares: everything between a hook's standard input and its reply.
//!
//! An adapter implements [`Host`] and passes it to [`run`]. One run goes through these modules:
//!
//! 1. `run` reads the `input` under a deadline and a panic guard, and chooses the way out.
//! 2. `steps` turns the host's event into ACS steps, with `describe` and `outputs` for tool calls.
//! 3. `session` opens or reopens the ACS session, whose `record` parallel hooks share.
//! 4. `link` signs each step and finds a Guardian that answers it, over `transport`.
//! 5. `settle` applies the posture and fits the outcome to what the host can do. What went wrong
//!    goes to the `audit` log, and what ran ungated to the `spool`.

mod arguments;
mod audit;
mod calls;
mod describe;
mod environment;
mod fault;
mod handshake;
pub mod host;
mod input;
mod link;
pub mod marker;
mod outputs;
mod paths;
mod probe;
mod project;
mod record;
mod run;
mod session;
mod settings;
mod settle;
mod spool;
mod state;
mod steps;
mod transport;
pub mod wiring;

pub use fault::FAILURE_PREFIX;
pub use host::Host;
#[doc(hidden)]
pub use input::rehearse;
pub use probe::{Health, Probe, ProbeError, TEST_SESSION_PREFIX, check_urls, health, probe, test_session};
pub use run::run;
pub use settings::locate_gate;
pub use state::last_gated;
