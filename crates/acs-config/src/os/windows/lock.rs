//! Locks that keep no one from reading or writing the file.
//!
//! Windows refuses other handles the bytes that are locked, and the standard library locks them all. So these lock one
//! byte far beyond the end, as `LockFileEx` allows.

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

use super::win32::succeeded;

/// The upper half of that byte's offset. The lower half is 0.
const OFFSET_HIGH: u32 = 1 << 30;

/// Takes the lock of `file`, unless another handle holds it.
pub fn try_exclusive(file: &File) -> Result<(), TryLockError> {
    try_lock(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// Shares the lock of `file`, unless another handle holds it alone.
pub fn try_shared(file: &File) -> Result<(), TryLockError> {
    try_lock(file, 0)
}

/// Lets go of the lock.
pub fn release(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open.
    succeeded(unsafe { UnlockFile(file.as_raw_handle(), 0, OFFSET_HIGH, 1, 0) })
}

fn try_lock(file: &File, flags: u32) -> Result<(), TryLockError> {
    let offset = OVERLAPPED_0 { Anonymous: OVERLAPPED_0_0 { Offset: 0, OffsetHigh: OFFSET_HIGH } };
    let mut place = OVERLAPPED { Anonymous: offset, ..OVERLAPPED::default() };
    let flags = flags | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: the handle is open. The call does not wait, so it is done with `place` when it returns.
    match succeeded(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) }) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed()) => Err(TryLockError::WouldBlock),
        locked => locked.map_err(TryLockError::Error),
    }
}
