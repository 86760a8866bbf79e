//! `acs install`.

use crate::error::Error;
use crate::local_system::LocalSystem;
use crate::report::Report;
use crate::target::Target;
use crate::work::Options;
use crate::{managed, user};

/// Wires hosts. What keeps one host from being wired is a failure in the report; the rest go on.
///
/// # Errors
/// No host can be wired: there is none, or the config, the key or the programs are at fault.
pub fn install(options: &Options) -> Result<Report, Error> {
    let system = LocalSystem::current()?;
    match options.target {
        Target::User => user::install(options, &system),
        Target::Managed { .. } => managed::install(options, &system),
    }
}
