//! The company Guardian's side of a fleet.

mod enrolling;
mod fetching;
mod policy_keys;
mod publishing;
mod receiving;
mod refusal;
mod registry;
mod routes;
mod state;

pub(crate) use policy_keys::PolicyKeys;
pub(crate) use registry::{Barred, Device, Ended, Invite, PublishedPolicy};
pub(crate) use routes::Reply;
pub(crate) use state::FleetState;
