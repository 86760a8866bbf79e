//! Copying files out and putting them back.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FILE_WRITE_ATTRIBUTES, GetDiskFreeSpaceExW,
};

use super::win32::{succeeded, wide_path};

/// A folder that was no link or junction when it was opened.
/// Each `name` is one component, and each error is what the system says.
#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// Opens a folder by its path, in which links are followed. So start from a root, unless the path is ours.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(path.into()))
    }

    /// Opens a folder in this one. A link is an error.
    pub fn folder(&self, name: &OsStr) -> io::Result<Self> {
        let path = self.0.join(name);
        if fs::symlink_metadata(&path)?.is_dir() { Ok(Self(path)) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }

    /// Opens a folder in this one as a file, to set its mode and times. A link is an error.
    pub fn folder_as_file(&self, name: &OsStr) -> io::Result<File> {
        let Self(path) = self.folder(name)?;
        let rights = FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES;
        File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
    }

    /// Makes a folder, which inherits this one's ACL.
    pub fn create_folder(&self, name: &OsStr, _is_private: bool) -> io::Result<()> {
        fs::create_dir(self.0.join(name))
    }

    /// Makes a new file, which inherits this folder's ACL.
    pub fn create_file(&self, name: &OsStr) -> io::Result<File> {
        File::create_new(self.0.join(name))
    }

    /// Makes a link to `target`.
    pub fn create_link(&self, name: &OsStr, target: &Path) -> io::Result<()> {
        if self.0.join(target).is_dir() {
            std::os::windows::fs::symlink_dir(target, self.0.join(name))
        } else {
            std::os::windows::fs::symlink_file(target, self.0.join(name))
        }
    }

    /// Removes a file or a link.
    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    /// Renames `name` over `old` in the folder `to`.
    pub fn replace(&self, name: &OsStr, to: &Self, old: &OsStr) -> io::Result<()> {
        let old = to.0.join(old);
        // A read-only file cannot be replaced.
        if fs::symlink_metadata(&old).is_ok_and(|found| found.is_file() && found.permissions().readonly()) {
            let rights = FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES;
            set_mode_and_owner(&File::options().access_mode(rights).open(&old)?, 0o644, None)?;
        }
        fs::rename(self.0.join(name), old)
    }

    /// Renames `name` to `new_name` in the folder `to`, unless that name is taken.
    pub fn rename(&self, name: &OsStr, to: &Self, new_name: &OsStr) -> io::Result<()> {
        let new_path = to.0.join(new_name);
        if fs::symlink_metadata(&new_path).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        fs::rename(self.0.join(name), new_path)
    }
}

/// Opens a regular file to read. A link is an error.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if fs::symlink_metadata(path)?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// The read-only flag, as permission bits.
#[must_use]
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

/// No one: owners are not read.
#[must_use]
pub fn owner(_: &Metadata) -> Option<(u32, u32)> {
    None
}

/// Sets the read-only flag from `mode`.
pub fn set_mode_and_owner(file: &File, mode: u32, _owner: Option<(u32, u32)>) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Does nothing: NTFS journals its names.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// The bytes that this user can still write on the disk that holds the folder `path`, if the system says.
#[must_use]
pub fn free_space(path: &Path) -> Option<u64> {
    let path = wide_path(path).ok()?;
    let mut free = 0;
    // SAFETY: `path` ends with a NUL, `free` can be written, and the other results may be left out.
    succeeded(unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, null_mut(), null_mut()) }).ok()?;
    Some(free)
}
