//! A fleet: devices that decide by themselves under their company's rules, and the Guardian that they report to.
//!
//! ```text
//! hook → local Guardian ──receipts, status──▶ company's Guardian
//!                       ◀──signed policy─────
//! ```
//!
//! `device` is one side and `server` the other. They meet in three routes, whose bodies are in `messages`. A call that
//! needs an approver or a reservation goes to the company's Guardian as an ordinary ACS step.

mod bundle;
mod credential;
pub(crate) mod device;
mod identity;
mod invitation;
mod messages;
pub(crate) mod server;

pub(crate) use credential::Credential;
pub use device::{DeviceStatus, FleetError, Membership, Synced, enrol, leave, policy_to_ship, sync};
pub(crate) use identity::{DeviceIdentity, host_id};
pub(crate) use invitation::Invitation;
pub use messages::{AgentReport, FindAgents};
pub(crate) use messages::{EFFECT, ForwardedEffect, SETTLED, Settled};
