//! The record as a whole: adding to it outside a step, pruning it and verifying it.

mod append;
mod change;
mod prune;
mod verify;

pub use append::OWN_SESSION;
pub(crate) use append::{append, append_own, lock_own, lock_session_or_own, note_store_problem, receipt};
pub(crate) use change::Change;
pub(crate) use prune::prune;
pub use verify::{Break, Verification, verify};
pub(crate) use verify::{Part, verify_part};
