//! An enrolled device's side of a fleet. Nothing here runs while a call waits, except `forwarding`.

mod background;
mod bookmark;
mod commands;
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
pub(crate) use bookmark::Bookmark;
pub use commands::{enrol, leave, policy_to_ship, sync};
pub(crate) use enrolled::EnrolledPolicy;
pub use error::FleetError;
pub(crate) use forwarding::{CompanyAnswer, Forwarded};
pub use membership::{DeviceStatus, Membership};
pub use syncing::Synced;
