//! What an adapter tells the installer: where its host's settings live, what to put there and what turns it off.
//! These are descriptions only; `acs-install` reads and writes the files. It is not for outside use.
//!
//! An adapter implements [`Wiring`].

mod central;
mod command;
mod file;
mod obstacle;
mod powershell;
mod sample;
mod shape;
mod system;
mod wiring;

pub use central::CentralStore;
pub use command::{HookCommand, TIMEOUT, WATCHED_TIMEOUT, handlers};
pub use file::{Content, Entry, File, Keys, Syntax, keys};
pub use obstacle::Obstacle;
pub use sample::{Invocation, Sample, SampleCall};
pub use shape::{Member, Shape, misshapen_groups};
pub use system::{Os, System, in_force, project_files};
pub use wiring::{HostInfo, HostWiring, Scope, Wiring};
