//! The real `acs guardian serve` and the commands around it, over the wire.

#[macro_use]
mod rig;

mod approvals;
mod clock;
mod effects;
mod evidence;
mod faults;
mod identity;
mod local;
mod protocol;
mod replicas;
mod serving;
mod team;
mod unsigned;
mod verify;
