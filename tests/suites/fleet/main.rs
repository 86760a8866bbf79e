//! A company's Guardian and its enrolled devices, all of them real programs.
#![cfg(unix)]

#[macro_use]
mod rig;

mod chaos;
mod enrolling;
mod feed;
mod forwarding;
mod index;
mod managed;
mod policy;
mod relay;
mod roles;
mod uploads;
