//! The machine as it really is: what a call would destroy, and the copies that bring it back. It gives no verdicts.
//! This crate is not for outside use.

mod git;
mod look;
pub mod saves;

pub use look::Look;
