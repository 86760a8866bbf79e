//! The files that hooks share: how they are named, opened, rewritten and in the end removed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use acs_config::{Layout, file, os};
use acs_core::canonical;

use crate::settings::Settings;

/// Part of each session file's name, so that a release never touches another format's files.
const FORMAT: &str = "v1";
/// Far longer than any hook holds such a lock, yet a run's few waits for one end before the host's timeout.
const BRIEF_LOCK: Duration = Duration::from_millis(500);
const KEEP_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// When one of `host`'s tool calls last got a decision on this machine.
#[must_use]
pub fn last_gated(layout: &Layout, host: &str) -> Option<SystemTime> {
    let is_calls =
        |name: &str| name.strip_prefix(host).is_some_and(|rest| rest.starts_with('.') && rest.ends_with(".calls"));
    let entries = fs::read_dir(layout.sessions_dir()).ok()?.flatten();
    let tables = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_calls));
    let used = tables.filter_map(|entry| entry.metadata().ok()).filter(|metadata| metadata.len() > 0);
    used.filter_map(|metadata| metadata.modified().ok()).max()
}

/// The name of one of a session's files. Each config and Guardian has its own.
pub(crate) fn session_file(settings: &Settings, host: &str, host_session: &str, extension: &str) -> String {
    let scope = format!("{host_session:?} {:?} {:?}", settings.config.path(), settings.config.hook.url);
    let owner = if host_session.starts_with(crate::TEST_SESSION_PREFIX) { "proof" } else { host };
    format!("{owner}.{}.{FORMAT}.{extension}", &canonical::hash_bytes(scope.as_bytes())[..32])
}

/// Opens a private file to read and write, making it if need be.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    file::open_private(path, os::never_waiting(File::options().read(true).write(true)))
}

/// Opens and locks a file whose holders do nothing but read and write it.
pub(crate) fn open_locked(path: &Path) -> io::Result<File> {
    let file = open(path)?;
    let is_locked = lock_until(&file, Instant::now() + BRIEF_LOCK)?;
    is_locked.then_some(file).ok_or_else(|| io::Error::new(io::ErrorKind::TimedOut, "another process keeps it locked"))
}

/// Reads a file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    file::read_limited(&os::never_waiting(File::options().read(true)).open(path)?, limit)
}

/// Waits for the lock of `file` until `deadline`, and says whether it got it.
pub(crate) fn lock_until(file: &File, deadline: Instant) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => {
                std::thread::sleep((began.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(20)));
            }
        }
    }
}

/// Replaces the content of a locked file. It is cut only afterwards, so a full disk loses nothing
/// that fits in the blocks it already has.
pub(crate) fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Removes the session files that have not changed for a month. It looks once a day at most.
pub(crate) fn sweep(folder: &Path) -> io::Result<()> {
    // After a clock is set back a file is from the future, and its age unknown.
    let age = |metadata: io::Result<fs::Metadata>| metadata.ok()?.modified().ok()?.elapsed().ok();
    let marker = folder.join("swept");
    if age(marker.metadata()).is_some_and(|age| age < SWEEP_EVERY) {
        return Ok(());
    }
    open(&marker)?.set_modified(SystemTime::now())?;
    for entry in fs::read_dir(folder)?.flatten() {
        let is_ours = entry.file_name().to_string_lossy().contains(&format!(".{FORMAT}."));
        if is_ours && age(entry.metadata()).is_some_and(|age| age > KEEP_FOR) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_removes_only_our_old_files() {
        let folder = tempfile::tempdir().unwrap();
        let long_ago = SystemTime::now() - 2 * KEEP_FOR;
        let files = [("a.1.v1.json", long_ago), ("a.2.v1.json", SystemTime::now()), ("a.3.v2.json", long_ago)];
        for (name, modified) in files {
            open(&folder.path().join(name)).unwrap().set_modified(modified).unwrap();
        }
        sweep(folder.path()).unwrap();
        assert_eq!(files.map(|(name, _)| folder.path().join(name).exists()), [false, true, true]);
    }
}
