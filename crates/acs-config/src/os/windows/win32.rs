//! The conventions that Win32's calls share.

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::{Component, Path, Prefix};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::core::BOOL;

/// Memory that a call has allocated, and left for us to free with `LocalFree`.
pub(super) struct Allocation(pub(super) *mut c_void);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: each one is made from such a call's result, and has no other owner.
        unsafe { LocalFree(self.0) };
    }
}

/// The outcome of a call that returns 0 when it fails.
pub(super) fn succeeded(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The outcome of a call that returns its error code.
pub(super) fn no_error(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

/// The outcome of a call that returns a new handle.
///
/// # Safety
/// `handle` is what such a call has just returned.
pub(super) unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller says that nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// UTF-16 with a NUL at its end.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The same for a path. The prefix `\\?\` lifts the limit of 260 characters.
pub(super) fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    if path.as_os_str().as_encoded_bytes().contains(&0) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    let path = std::path::absolute(path)?;
    let prefix = if is_on_drive(&path) { r"\\?\" } else { "" };
    Ok(prefix.encode_utf16().chain(wide(path)).collect())
}

/// Whether `path` starts with a drive, such as `C:`.
pub(super) fn is_on_drive(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(start)) if matches!(start.kind(), Prefix::Disk(_)))
}
