//! The real `acs guardian serve` and the commands around it, over the wire.

#[macro_use]
mod rig;

mod alerts;
mod approvals;
mod clock;
mod damage;
mod effects;
mod evidence;
mod exits;
mod faults;
mod heads;
mod identity;
mod local;
mod machines;
mod protocol;
mod released;
mod replicas;
mod retention;
mod serving;
mod team;
mod unsigned;
mod verify;
