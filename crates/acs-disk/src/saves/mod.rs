//! The copies that `acs undo` restores.

mod plan;

pub use plan::{Blob, Fate, Item, Thing};
