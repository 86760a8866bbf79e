//! Small files that several processes rewrite in place, under a lock.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::write::open_private;
use crate::os;

/// Far longer than a hook holds a lock just to read and write, yet a run's few waits end before the host's timeout.
const BRIEF_LOCK_TIMEOUT: Duration = Duration::from_millis(500);

/// Opens a private file to read and write, making it if need be.
///
/// # Errors
/// What the system says.
pub fn open_shared(path: &Path) -> io::Result<File> {
    open_private(path, os::never_waiting(File::options().read(true).write(true)))
}

/// Opens and locks a file whose holders do nothing but read and write it.
///
/// # Errors
/// `TimedOut` if another process keeps it locked, or what else the system says.
pub fn open_locked(path: &Path) -> io::Result<File> {
    let file = open_shared(path)?;
    if !lock_until(&file, Instant::now() + BRIEF_LOCK_TIMEOUT)? {
        return Err(io::Error::new(io::ErrorKind::TimedOut, "another process keeps it locked"));
    }
    Ok(file)
}

/// Waits for the lock of `file` until `deadline`, and says whether it got it.
///
/// # Errors
/// What the system says.
pub fn lock_until(file: &File, deadline: Instant) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        match os::lock::try_exclusive(file) {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => {
                thread::sleep((began.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(20)));
            }
        }
    }
}

/// Replaces the content of a locked file. It is cut only afterwards, so a full disk loses nothing that fits in the
/// blocks it already has.
///
/// # Errors
/// What the system says.
pub fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_keeps_out_other_locks_and_no_reader() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        let holder = open_locked(&path).unwrap();
        overwrite(&holder, b"port").unwrap();
        let other = open_shared(&path).unwrap();
        assert!(matches!(os::lock::try_shared(&other), Err(TryLockError::WouldBlock)));
        assert_eq!(std::fs::read(&path).unwrap(), b"port");
        os::lock::release(&holder).unwrap();
        os::lock::try_exclusive(&other).unwrap();
    }
}
