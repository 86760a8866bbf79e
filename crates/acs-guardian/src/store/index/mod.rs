//! The index of the record: where a person, a device or a text occurs, and how many calls each day had.
//!
//! A Guardian adds to it in the background, a block of records at a time, so no step pays for it. The records past the
//! last block are simply read. The index only says where to look, and every receipt that is found is tested again.

mod build;
mod search;
mod tallies;
mod terms;

pub(super) use search::{Search, serves};
pub(crate) use tallies::{Tally, tallies_of};
