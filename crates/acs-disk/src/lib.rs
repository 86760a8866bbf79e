//! The machine as it really is: what a call would destroy, and the copies that bring it back. It gives no verdicts.
//! This crate is not for outside use.
//!
//! 1. An [`Inspector`] follows each agent's `session`, and takes its `baseline` of the user's work.
//! 2. For one call it gives a [`Look`], which is the policy's `Disk`.
//! 3. Asked for the stakes, that makes a `survey` of the files and of `git`, which ends in a `plan`.
//! 4. Once the policy has answered, the plan becomes one of the [`saves`].

mod baseline;
mod direct;
mod files;
mod git;
mod inspector;
mod look;
mod notice;
mod pattern;
mod plan;
mod rebuildable;
pub mod saves;
mod search;
mod session;
mod survey;
mod unseen;
mod worker;

pub use inspector::{Disposition, Inspector};
pub use look::Look;
