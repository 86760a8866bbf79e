//! The real `acs guardian serve` and the commands around it, over the wire.
#![cfg(unix)]

#[macro_use]
mod rig;

mod alerts;
mod allows;
mod approvals;
mod clock;
mod damage;
mod effects;
mod evidence;
mod exits;
mod faults;
mod findings;
mod heads;
mod identity;
mod lapses;
mod local;
mod log;
mod machines;
mod managed;
mod people;
mod prompts;
mod protocol;
mod released;
mod replicas;
mod retention;
mod retries;
mod serving;
mod status;
mod team;
mod unsigned;
mod verify;
mod wrapped;
