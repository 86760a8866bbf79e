//! Locks that keep no one from reading or writing the file.

use std::fs::{File, TryLockError};
use std::io;

/// Takes the lock of `file`, unless another handle holds it.
pub fn try_exclusive(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// Shares the lock of `file`, unless another handle holds it alone.
pub fn try_shared(file: &File) -> Result<(), TryLockError> {
    file.try_lock_shared()
}

/// Lets go of the lock.
pub fn release(file: &File) -> io::Result<()> {
    file.unlock()
}
