//! What the build scripts of `acs-core`, `acs-shell`, `acs-policy` and the adapters share. It is not for outside use.
//!
//! A build script reads its crate's tables, checks each row, and writes the rows out as Rust. A bad row fails the
//! build with its file and line, and no table is parsed when a program starts.

mod hash;
mod link;
mod location;
mod table;

pub use hash::export_source_hash;
pub use link::link_at_fixed_address;
pub use location::{Anchor, Location};
pub use table::{Table, write_generated};
