//! Keeps the saves within their total size, and off the last of the disk.
//!
//! Adding up all saves would slow every edit, so a file holds a running total. Saves only ever add to it, which makes
//! it an upper bound. The saves are counted afresh when it reaches the limit, or cannot be read.

use std::fs::File;
use std::io::Read;

use acs_config::{Size, file, os};

use super::error::SaveError;
use super::limits::Limits;
use super::store::{Store, Stored};

const TOTAL_FILE: &str = "total";

pub(super) struct Space<'a> {
    pub(super) store: &'a Store,
    pub(super) limits: &'a Limits,
    /// The save whose restore the new one is for. It must stay.
    pub(super) restoring: Option<&'a str>,
}

/// How a new save fits.
struct Room {
    /// The saves that must go first.
    to_drop: Vec<Stored>,
    /// The total after that, with the new save.
    total: u64,
}

impl Space<'_> {
    /// Says whether `bytes` more would fit, and changes nothing.
    pub(super) fn check(&self, bytes: u64) -> Result<(), SaveError> {
        let total = os::open_regular(&self.store.path.join(TOTAL_FILE)).ok().as_ref().and_then(read_total);
        if total.is_some_and(|total| self.fits(total, bytes)) {
            return Ok(());
        }
        self.find_room(bytes, 0).map(drop)
    }

    /// Makes room for `bytes` more, and counts them.
    pub(super) fn reserve(&self, bytes: u64) -> Result<(), SaveError> {
        let path = self.store.path.join(TOTAL_FILE);
        let locked = file::open_locked(&path).ok();
        let total = match locked.as_ref().and_then(read_total) {
            Some(total) if self.fits(total, bytes) => total + bytes,
            _ => {
                let room = self.find_room(bytes, self.store.sweep()?)?;
                room.to_drop.iter().try_for_each(|stored| self.store.remove(stored))?;
                room.total
            }
        };
        let is_counted = locked.is_some_and(|locked| file::overwrite(&locked, total.to_string().as_bytes()).is_ok());
        if !is_counted {
            // A frozen process may hold the lock. The next save then makes a new file, and counts afresh.
            let _ = std::fs::remove_file(&path);
        }
        Ok(())
    }

    fn fits(&self, total: u64, bytes: u64) -> bool {
        total.saturating_add(bytes) <= self.limits.total_bytes && self.disk_shortfall(bytes) == 0
    }

    fn disk_shortfall(&self, bytes: u64) -> u64 {
        let free = self.store.path.ancestors().find(|folder| folder.exists()).and_then(os::free_space);
        free.map_or(0, |free| self.limits.min_free_bytes.saturating_add(bytes).saturating_sub(free))
    }

    /// Nothing is dropped for a save that would not fit even then.
    fn find_room(&self, bytes: u64, unfinished_bytes: u64) -> Result<Room, SaveError> {
        let saves = self.store.all()?;
        let total = saves.iter().map(Stored::size).sum::<u64>() + unfinished_bytes + bytes;
        let store_shortfall = total.saturating_sub(self.limits.total_bytes);
        let shortfall = store_shortfall.max(self.disk_shortfall(bytes));
        if shortfall == 0 {
            return Ok(Room { to_drop: Vec::new(), total });
        }
        // A little more than is needed, so that a full store is not counted again at each edit.
        let wanted = shortfall.saturating_add(self.limits.total_bytes / 200);
        let mut to_drop = Vec::new();
        let mut freed = 0;
        for stored in self.expendable(saves) {
            if freed >= wanted {
                break;
            }
            freed += stored.size();
            to_drop.push(stored);
        }
        if freed < store_shortfall {
            return Err(SaveError::StoreFull { size: Size(bytes), limit: Size(self.limits.total_bytes) });
        }
        if freed < shortfall {
            return Err(SaveError::DiskFull { size: Size(bytes), limit: Size(self.limits.min_free_bytes) });
        }
        Ok(Room { to_drop, total: total.saturating_sub(freed) })
    }

    /// The saves that hold none of the user's work, oldest first.
    fn expendable(&self, saves: Vec<Stored>) -> impl Iterator<Item = Stored> {
        let others = saves.into_iter().filter(|stored| Some(stored.id.as_str()) != self.restoring);
        let readable = others.filter_map(|stored| Some((stored.header().ok()?, stored)));
        let mut agents: Vec<_> = readable.filter(|(header, _)| !header.is_users).collect();
        agents.sort_by_key(|(header, _)| header.saved_at);
        agents.into_iter().map(|(_, stored)| stored)
    }
}

fn read_total(file: &File) -> Option<u64> {
    let mut text = String::new();
    file.take(32).read_to_string(&mut text).ok()?;
    text.parse().ok()
}
