//! An enrolled device's side of a fleet. Nothing here runs while a call waits, except `forwarding`.

mod background;
mod commands;
mod cursor;
mod enrolled;
mod error;
mod fetching;
mod files;
mod forwarding;
mod link;
mod membership;
mod syncing;
mod uploading;

pub(crate) use background::Background;
pub use commands::{enrol, leave, policy_to_ship, sync};
pub(crate) use cursor::Cursor;
pub(crate) use enrolled::EnrolledPolicy;
pub use error::FleetError;
pub(crate) use forwarding::{CompanyAnswer, Forwarded};
pub use membership::{DeviceStatus, Membership};
pub use syncing::Synced;
