//! Turns a host's event into ACS steps, and the Guardian's decisions into one verdict.

mod conversation;
mod sender;
mod stricter;
mod tools;
mod verdict;

pub(crate) use sender::Steps;
pub(crate) use verdict::Verdict;
