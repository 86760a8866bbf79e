//! The copies that `acs undo` restores.
//!
//! [`Saves::save`] turns a call's [`Item`]s into one save (`saving`), which is a `manifest` and a `contents` file in
//! the `store`. `history` chooses the save to undo, and `restoring` brings it back.

mod blobs;
mod contents;
mod error;
mod git_state;
mod history;
mod limits;
mod listing;
mod manifest;
mod plan;
mod records;
mod renames;
mod restoring;
mod saving;
mod space;
mod spelling;
mod stat;
mod store;

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use acs_config::Config;
pub use error::{ReadError, SaveError};
pub use limits::Limits;
pub use listing::Listed;
pub use manifest::Call;
pub use plan::{Blob, Fate, Item, Thing};
pub use restoring::{Change, FileVersions, Problem, Restore, Restored};

use self::saving::Draft;
use self::space::Space;
use self::store::{Mark, Store};

/// About what a Guardian has for a call.
const TIME_TO_CHECK: Duration = Duration::from_secs(5);

/// One user's saves. Any number of threads and processes may use them at once.
#[derive(Clone, Debug)]
pub struct Saves {
    store: Store,
    limits: Limits,
}

/// How far a saved call has come. A new save counts as passed, with no result yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// A person was asked about it.
    Asked,
    /// The host reported its result.
    Ran,
}

impl Saves {
    /// The saves in `config`'s state folder. Nothing is read or made yet.
    #[must_use]
    pub fn of(config: &Config) -> Self {
        Self { store: Store { path: config.layout().saves_dir() }, limits: Limits::of(&config.guardian) }
    }

    /// How much may be saved.
    #[must_use]
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Saves all of `items` or nothing, and returns the save's id. A path where nothing is, is passed over.
    ///
    /// # Errors
    /// A limit or the deadline would be passed, or something cannot be read or written.
    pub fn save(&self, call: &Call, items: &[Item], deadline: Instant) -> Result<String, SaveError> {
        Draft::of(items, deadline)?.write(call, &self.space())
    }

    /// Says whether `items` could be saved, and writes nothing.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn check(&self, items: &[Item]) -> Result<(), SaveError> {
        Draft::of(items, Instant::now() + TIME_TO_CHECK)?.check(&self.space())
    }

    /// Notes how far a save's call has come.
    ///
    /// # Errors
    /// `NotFound` if the save is gone, or what else the system says.
    pub fn mark(&self, id: &str, progress: Progress) -> io::Result<()> {
        let stored = self.store.get(id).map_err(|error| io::Error::new(io::ErrorKind::NotFound, error))?;
        stored.mark(match progress {
            Progress::Asked => Mark::Asked,
            Progress::Ran => Mark::Ran,
        })
    }

    /// Removes a save, if it is there.
    ///
    /// # Errors
    /// What the system says.
    pub fn remove(&self, id: &str) -> io::Result<()> {
        self.store.get(id).map_or(Ok(()), |stored| self.store.remove(&stored))
    }

    /// Removes a save if all that it holds is still as it was saved, and says whether it did.
    ///
    /// # Errors
    /// What the system says.
    pub fn remove_if_unchanged(&self, id: &str) -> io::Result<bool> {
        let is_unchanged = self.compare(id).is_ok_and(|restore| restore.is_as_saved());
        if is_unchanged {
            self.remove(id)?;
        }
        Ok(is_unchanged)
    }

    /// Removes the saves that are past their time, and what killed processes left. It reads every save's first line.
    ///
    /// # Errors
    /// What the system says. The other saves have been dealt with by then.
    pub fn expire(&self) -> io::Result<()> {
        self.store.sweep()?;
        let is_old = |time: std::time::SystemTime| time.elapsed().is_ok_and(|age| age > self.limits.keep);
        let old = self.store.all()?.into_iter().filter(|stored| stored.saved_at().is_some_and(is_old));
        let results: Vec<_> = old.map(|stored| self.store.remove(&stored)).collect();
        results.into_iter().collect()
    }

    /// Every save, newest first.
    ///
    /// # Errors
    /// The folder cannot be read.
    pub fn list(&self) -> io::Result<Vec<Listed>> {
        self.store.all().map(listing::list)
    }

    /// Works out what restoring a save would do.
    ///
    /// # Errors
    /// There is no such save, or it cannot be read.
    pub fn compare(&self, id: &str) -> Result<Restore, ReadError> {
        Restore::of(self.store.get(id)?)
    }

    /// As [`compare`](Self::compare), for the save that a plain `acs undo` in `folder` takes.
    ///
    /// # Errors
    /// The folder of saves cannot be read.
    pub fn latest(&self, folder: &Path) -> io::Result<Option<Restore>> {
        history::latest(&self.store, folder)
    }

    /// Restores what differs, after saving what that overwrites.
    ///
    /// # Errors
    /// That save fails. Nothing has been changed then.
    pub fn restore(&self, restore: &Restore) -> Result<Restored, SaveError> {
        let misleading = history::misleading(&self.store, restore)?;
        let restored = restore.apply(&self.store, &self.limits)?;
        history::note(&self.store, restore, &restored, &misleading);
        Ok(restored)
    }

    fn space(&self) -> Space<'_> {
        Space { store: &self.store, limits: &self.limits, restoring: None }
    }
}
