//! The folder of saves. Each save is a folder in it, which gets its id as a name only once it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use acs_config::{file, os};

use super::contents;
use super::error::{ReadError, is_absent};
use super::manifest::{self, Header};

const ID_PREFIX: &str = "sav_";
const UNFINISHED_PREFIX: &str = "unfinished_";
const DROPPED_PREFIX: &str = "dropped_";
/// A writer takes its lock at once after making its folder, so far sooner than this.
const TIME_TO_LOCK: Duration = Duration::from_secs(60);

/// What has happened to a save. Each is an empty file in its folder, so no two processes can undo each other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Asked,
    Ran,
    /// It was restored, but not all of it came back.
    Tried,
    Undone,
    /// Another save of the same files was restored in its place.
    Skipped,
}

impl Mark {
    fn file_name(self) -> &'static str {
        match self {
            Self::Asked => "asked",
            Self::Ran => "ran",
            Self::Tried => "tried",
            Self::Undone => "undone",
            Self::Skipped => "skipped",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Store {
    pub(super) path: PathBuf,
}

/// A save that was whole when it was written.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) id: String,
    pub(super) folder: PathBuf,
}

impl Store {
    /// An id may come from a person, so `../x` must name nothing.
    pub(super) fn get(&self, id: &str) -> Result<Stored, ReadError> {
        let digits = id.strip_prefix(ID_PREFIX).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let stored = digits.map(|_| Stored { id: id.into(), folder: self.path.join(id) });
        stored.filter(|stored| stored.folder.exists()).ok_or_else(|| ReadError::Missing(id.into()))
    }

    pub(super) fn all(&self) -> io::Result<Vec<Stored>> {
        let named = self.names(ID_PREFIX)?.into_iter();
        Ok(named.map(|id| Stored { folder: self.path.join(&id), id }).collect())
    }

    pub(super) fn begin(&self) -> io::Result<Unfinished> {
        os::create_private_dir(&self.path)?;
        if !os::is_private(&self.path)? {
            os::set_folder_access(&self.path, os::Access::Private)?;
        }
        let folder = self.path.join(format!("{UNFINISHED_PREFIX}{:016x}", random()));
        let contents = file::open_new_private(&folder.join(contents::FILE_NAME))?;
        // Where locks do not work, `sweep` cannot get one either.
        let _ = os::lock::try_exclusive(&contents);
        Ok(Unfinished { store: self.path.clone(), contents, folder: RemovedOnDrop(folder) })
    }

    /// The save loses its name first, so that a kill leaves no part of it that looks whole.
    pub(super) fn remove(&self, stored: &Stored) -> io::Result<()> {
        let dropped = self.path.join(format!("{DROPPED_PREFIX}{:016x}", random()));
        let removed = fs::rename(&stored.folder, &dropped).and_then(|()| fs::remove_dir_all(&dropped));
        removed.or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
    }

    /// Removes what killed processes left, and returns the bytes of the saves that live ones are writing.
    pub(super) fn sweep(&self) -> io::Result<u64> {
        let mut live_bytes = 0;
        for name in self.names("")? {
            let folder = self.path.join(&name);
            let is_unfinished = name.starts_with(UNFINISHED_PREFIX);
            if is_unfinished && !is_abandoned(&folder) {
                live_bytes += size(&folder);
            } else if is_unfinished || name.starts_with(DROPPED_PREFIX) {
                // Another process may be sweeping too.
                let _ = fs::remove_dir_all(&folder);
            }
        }
        Ok(live_bytes)
    }

    fn names(&self, prefix: &str) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if is_absent(&error) => return Ok(Vec::new()),
            entries => entries?,
        };
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| name.starts_with(prefix)).collect())
    }
}

impl Stored {
    pub(super) fn header(&self) -> Result<Header, ReadError> {
        manifest::read_header(&self.id, &self.folder)
    }

    /// The bytes that it takes.
    pub(super) fn size(&self) -> u64 {
        size(&self.folder)
    }

    /// When it was made. For a damaged one, its folder's time must do. A later release's is not ours to judge.
    pub(super) fn saved_at(&self) -> Option<SystemTime> {
        match self.header() {
            Ok(header) => Some(header.saved_at.into()),
            Err(ReadError::Damaged { .. }) => fs::metadata(&self.folder).and_then(|found| found.modified()).ok(),
            Err(ReadError::Missing(_) | ReadError::Newer { .. }) => None,
        }
    }

    pub(super) fn has(&self, mark: Mark) -> bool {
        self.folder.join(mark.file_name()).exists()
    }

    pub(super) fn mark(&self, mark: Mark) -> io::Result<()> {
        // Unlike `open_new_private`, this never makes the folder of a dropped save again.
        let folder = os::Folder::open(&self.folder)?;
        match folder.create_file(mark.file_name().as_ref()) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) fn unmark(&self, mark: Mark) -> io::Result<()> {
        fs::remove_file(self.folder.join(mark.file_name()))
    }
}

/// A save that is being written. The lock on its contents tells other processes so, and dies with this one.
pub(super) struct Unfinished {
    store: PathBuf,
    pub(super) contents: File,
    folder: RemovedOnDrop,
}

struct RemovedOnDrop(PathBuf);

impl Unfinished {
    /// Returns the save's id. One that `is_durable` is on the disk by then.
    pub(super) fn finish(self, manifest: &[u8], is_durable: bool) -> io::Result<String> {
        let folder = &self.folder.0;
        let mut file = os::Folder::open(folder)?.create_file(manifest::FILE_NAME.as_ref())?;
        file.write_all(manifest)?;
        if is_durable {
            self.contents.sync_all()?;
            file.sync_all()?;
            os::sync_folder(folder)?;
        }
        drop(file);
        let new_id = || format!("{ID_PREFIX}{:08x}", random() >> 32);
        let mut id = new_id();
        while self.store.join(&id).exists() {
            id = new_id();
        }
        os::rename_folder(folder, &self.store.join(&id), self.contents)?;
        if is_durable {
            os::sync_folder(&self.store)?;
        }
        Ok(id)
    }
}

impl Drop for RemovedOnDrop {
    fn drop(&mut self) {
        // After `finish` nothing has this name.
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Seeded by the system, so that two processes that start together do not agree.
pub(super) fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}

fn size(folder: &Path) -> u64 {
    let length = |name| fs::metadata(folder.join(name)).map_or(0, |found| found.len());
    length(contents::FILE_NAME) + length(manifest::FILE_NAME)
}

fn is_abandoned(folder: &Path) -> bool {
    let modified = fs::metadata(folder).and_then(|found| found.modified());
    let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > TIME_TO_LOCK));
    // On Windows a writer lets go of its lock just before it renames the folder.
    if os::FAMILY == os::Family::Windows && !is_old && folder.join(manifest::FILE_NAME).exists() {
        return false;
    }
    match File::options().write(true).open(folder.join(contents::FILE_NAME)) {
        // Nothing is written before the lock is taken.
        Ok(contents) => (is_old || size(folder) > 0) && os::lock::try_exclusive(&contents).is_ok(),
        Err(_) => is_old,
    }
}
