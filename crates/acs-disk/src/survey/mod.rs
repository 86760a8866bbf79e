//! Goes through a call's commands in order, and finds what each would destroy, given what those before it have done.
//!
//! `state` holds what is known so far. `removal` and `transfers` look at files; `discards`, `refs` and `stashes` at Git.

mod commands;
mod discards;
mod git_commands;
mod git_state;
mod refs;
mod removal;
mod stashes;
mod state;
mod transfers;

pub(crate) use commands::{has_unknown_program, is_needed, survey};
