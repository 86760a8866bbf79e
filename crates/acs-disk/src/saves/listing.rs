//! What `acs undo --list` says about a save.

use std::time::SystemTime;

use acs_core::Timestamp;

use super::error::ReadError;
use super::manifest::Call;
use super::store::{Mark, Stored};

/// One save.
#[derive(Clone, Debug)]
pub struct Listed {
    /// Such as `sav_1a2b3c4d`.
    pub id: String,
    /// Its call. That is blank if the save cannot be read.
    pub call: Call,
    /// When it was made, unless a later release made it.
    pub saved_at: Option<Timestamp>,
    /// The bytes that it takes.
    pub size: u64,
    /// Whether it holds the user's work.
    pub is_users: bool,
    /// `passed`, `asked`, `ran`, `undone`, `damaged` or `newer`.
    pub state: &'static str,
}

/// Newest first.
pub(super) fn list(saves: Vec<Stored>) -> Vec<Listed> {
    let mut dated: Vec<_> = saves.into_iter().filter_map(describe).collect();
    dated.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    dated.into_iter().map(|(_, listed)| listed).collect()
}

fn describe(stored: Stored) -> Option<(Option<SystemTime>, Listed)> {
    let (call, is_users, state) = match stored.header() {
        Ok(header) if stored.has(Mark::Undone) => (header.call, header.is_users, "undone"),
        Ok(header) if stored.has(Mark::Ran) || header.undoes.is_some() => (header.call, header.is_users, "ran"),
        Ok(header) if stored.has(Mark::Asked) => (header.call, header.is_users, "asked"),
        Ok(header) => (header.call, header.is_users, "passed"),
        Err(ReadError::Damaged { .. }) => (Call::default(), true, "damaged"),
        Err(ReadError::Newer { .. }) => (Call::default(), true, "newer"),
        Err(ReadError::Missing(_)) => return None,
    };
    let time = stored.saved_at();
    let size = stored.size();
    Some((time, Listed { id: stored.id, call, saved_at: time.map(Timestamp::from), size, is_users, state }))
}
