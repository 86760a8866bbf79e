//! Wires coding agents to the gate, unwires them and checks the result. It is for `acs`, and not for outside use.
//!
//! Nothing here knows a host: each adapter describes its own through [`acs_wiring::Wiring`].
//! Every change is planned before any is made, so a dry run shows exactly what a real one does.
//!
//! An install for a `user` or a `managed` one goes through these modules:
//!
//! 1. `host_settings` finds a host's files, and what of ours they hold.
//! 2. `planning` works out each file's new text. An `edit` puts our `entries` into its `document`.
//! 3. `proof` has the hook judge two calls, before any setting depends on it.
//! 4. `plan` makes each `change`, and notes in the `journal` what an uninstall will need.

mod agents;
mod central;
mod change;
mod checks;
mod config;
mod doctor;
mod document;
mod earlier;
mod edit;
mod elide;
mod entries;
mod error;
mod fragment;
mod fuzz;
mod host_settings;
mod install;
mod journal;
mod local_system;
mod managed;
mod paths;
mod plan;
mod planning;
mod process;
mod programs;
mod proof;
mod purge;
mod report;
mod shipping;
mod target;
#[cfg(test)]
mod tests;
mod uninstall;
mod user;
mod work;

pub use agents::{AgentStatus, agents, agents_anywhere};
pub use config::{Fleet, GuardianChoice, NoPolicy, Remote};
pub use doctor::doctor;
pub use document::Fault;
pub use error::Error;
#[doc(hidden)]
pub use fuzz::round_trip;
pub use install::install;
pub use purge::Purge;
pub use report::{Level, Line, Report};
pub use target::Target;
pub use uninstall::uninstall;
pub use work::Options;
