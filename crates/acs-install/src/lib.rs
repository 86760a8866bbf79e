//! Wires coding agents to the gate, unwires them and checks the result.
//!
//! Nothing here knows a host: each adapter describes its own through [`acs_hook::wiring::Wiring`].
//! Every change is planned before any is made, so a dry run shows exactly what a real one does.

mod change;
mod checks;
mod config;
mod doctor;
mod document;
mod earlier;
mod elide;
mod entries;
mod error;
mod install;
mod journal;
mod machine;
mod managed;
mod plan;
mod process;
mod programs;
mod proof;
mod report;
#[cfg(test)]
mod tests;
mod uninstall;

pub use config::{GuardianChoice, Remote};
pub use doctor::doctor;
pub use document::Fault;
pub use error::Error;
pub use install::{Options, install};
pub use plan::{Target, round_trip};
pub use report::{Level, Line, Report};
pub use uninstall::uninstall;

/// A host's description.
pub type Host = &'static dyn acs_hook::wiring::Wiring;
