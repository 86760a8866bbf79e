//! The files beside a SQLite store, and copies of them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use acs_config::{file, os, secret};

use crate::store::StoreError;

/// Where the header says whether the file has a write-ahead log: 2 if it has, 1 if not.
const JOURNAL_MODE_AT: usize = 18;

/// A private folder that is removed when this is dropped.
pub(in crate::store) struct Scratch(PathBuf);

impl Scratch {
    pub(in crate::store) fn inside(folder: &Path) -> io::Result<Self> {
        let path = folder.join(format!(".acs-store-{}", secret::random_hex(8)?));
        os::create_private_dir(&path)?;
        Ok(Self(path))
    }

    /// On the same file system as `store`, so that a file can move into its place at once.
    pub(in crate::store) fn beside(store: &Path) -> io::Result<Self> {
        Self::inside(store.parent().unwrap_or(Path::new("")))
    }

    pub(in crate::store) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What stays behind only takes up room.
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// `guardian.db` and `-wal` give `guardian.db-wal`.
pub(in crate::store) fn with_suffix(store: &Path, suffix: &str) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// `guardian.db` and `lock` give `.guardian.db.lock`, which `rm guardian.db*` leaves alone.
pub(in crate::store) fn hidden_beside(store: &Path, extension: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(store.file_name().unwrap_or_default());
    name.push(format!(".{extension}"));
    store.with_file_name(name)
}

/// `guardian.db` and `damaged` give a name like `guardian.db.damaged-20261229T110507.123Z`.
pub(in crate::store) fn kept_name(store: &Path, why: &str) -> PathBuf {
    let time = acs_config::now().to_string().replace([':', '-'], "");
    with_suffix(store, &format!(".{why}-{time}"))
}

/// Copies a store and its log without opening them as a database.
pub(in crate::store) fn copy(store: &Path, to: &Path) -> io::Result<()> {
    copy_private(store, to)?;
    match copy_private(&with_suffix(store, "-wal"), &with_suffix(to, "-wal")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        copied => copied,
    }
}

fn copy_private(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut target = file::open_private(to, File::options().write(true).truncate(true))?;
    io::copy(&mut source, &mut target)?;
    target.sync_all()
}

/// Whether a write-ahead log that is not empty lies beside the store.
pub(super) fn has_log(store: &Path) -> bool {
    fs::metadata(with_suffix(store, "-wal")).is_ok_and(|log| log.len() > 0)
}

/// Moves away a log that another store left behind, when that was removed or a `VACUUM INTO` backup was copied
/// over it. SQLite would delete the log in the first case, and write it into the backup in the second.
///
/// Call it before the store is opened: closing a file drops this process's locks on it.
pub(in crate::store) fn set_stray_log_aside(store: &Path) -> io::Result<()> {
    if !has_log(store) {
        return Ok(());
    }
    let mut header = [0; JOURNAL_MODE_AT + 1];
    let is_stray = match File::open(store).and_then(|mut file| file.read_exact(&mut header)) {
        Ok(()) => header.starts_with(b"SQLite format 3\0") && header[JOURNAL_MODE_AT] == 1,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    if !is_stray {
        return Ok(());
    }
    let log = with_suffix(store, "-wal");
    unless_gone(fs::rename(&log, kept_name(&log, "stray")))?;
    unless_gone(fs::remove_file(with_suffix(store, "-shm")))
}

/// Takes a file that is not there for one that was moved or removed.
pub(in crate::store) fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Syncs the write-ahead log, outside the writer's turn. SQLite keeps no lock on that file, so
/// closing our own handle to it releases none.
pub(super) fn sync_log(path: &Path) -> Result<(), StoreError> {
    let log = with_suffix(path, "-wal");
    let synced = File::options().append(true).open(log).and_then(|log| log.sync_data());
    synced.map_err(|error| StoreError::Unavailable(format!("cannot sync it: {error}")))
}
