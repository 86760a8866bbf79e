//! The record as a whole: adding to it outside a step, pruning it and verifying it.

mod append;
mod prune;
mod verify;

pub(crate) use append::{OWN_SESSION, append, append_own, lock_session_or_own, note_store_problem, receipt};
pub(crate) use prune::prune;
pub use verify::{Break, Verification, verify};
