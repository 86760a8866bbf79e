//! The real `acs guardian serve` and the commands around it, over the wire.

#[macro_use]
mod rig;

mod alerts;
mod approvals;
mod clock;
mod effects;
mod evidence;
mod exits;
mod faults;
mod heads;
mod identity;
mod local;
mod protocol;
mod replicas;
mod retention;
mod serving;
mod team;
mod unsigned;
mod verify;
