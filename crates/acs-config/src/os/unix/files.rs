//! Copying files out and putting them back on Linux and macOS, without following a link.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

/// `O_PATH` needs no right to list the folder, which a `/home` of mode 711 does not give.
#[cfg(target_os = "linux")]
const ENTER: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const ENTER: OFlags = OFlags::RDONLY;
const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// An open folder. What is made through it stays in it, even if a link takes the folder's place meanwhile.
/// Each `name` is one component, and each error is what the system says.
#[derive(Debug)]
pub struct Folder(OwnedFd);

impl Folder {
    /// Opens a folder by its path, in which links are followed. So start from a root, unless the path is ours.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::openat(CWD, path, ENTER | OFlags::DIRECTORY | NO_LINK, Mode::empty())?))
    }

    /// Opens a folder in this one. A link is an error.
    pub fn folder(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(rustix::fs::openat(&self.0, name, ENTER | OFlags::DIRECTORY | NO_LINK, Mode::empty())?))
    }

    /// Opens a folder in this one as a file, to set its mode and times. A link is an error.
    pub fn folder_as_file(&self, name: &OsStr) -> io::Result<File> {
        Ok(rustix::fs::openat(&self.0, name, OFlags::RDONLY | OFlags::DIRECTORY | NO_LINK, Mode::empty())?.into())
    }

    /// Makes a folder, with the usual mode unless it `is_private`.
    pub fn create_folder(&self, name: &OsStr, is_private: bool) -> io::Result<()> {
        let mode = if is_private { Mode::RWXU } else { Mode::RWXU | Mode::RWXG | Mode::RWXO };
        Ok(rustix::fs::mkdirat(&self.0, name, mode)?)
    }

    /// Makes a new, private file.
    pub fn create_file(&self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | NO_LINK;
        Ok(rustix::fs::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// Makes a link to `target`.
    pub fn create_link(&self, name: &OsStr, target: &Path) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(target, &self.0, name)?)
    }

    /// Removes a file or a link.
    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    /// Renames `name` over `old` in the folder `to`.
    pub fn replace(&self, name: &OsStr, to: &Self, old: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, name, &to.0, old)?)
    }

    /// Renames `name` to `new_name` in the folder `to`, unless that name is taken.
    pub fn rename(&self, name: &OsStr, to: &Self, new_name: &OsStr) -> io::Result<()> {
        match rustix::fs::renameat_with(&self.0, name, &to.0, new_name, RenameFlags::NOREPLACE) {
            // NFS and some FUSE file systems lack the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
        if rustix::fs::statat(&to.0, new_name, AtFlags::SYMLINK_NOFOLLOW).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.replace(name, to, new_name)
    }
}

/// Opens a regular file to read.
///
/// # Errors
/// It is a link or no regular file, or what else the system says.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | NO_LINK;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// A file's permission bits.
#[must_use]
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

/// A file's user and group.
#[must_use]
pub fn owner(metadata: &Metadata) -> Option<(u32, u32)> {
    Some((metadata.uid(), metadata.gid()))
}

/// Gives `file` a mode, and an owner where that is allowed.
///
/// # Errors
/// What the system says.
pub fn set_mode_and_owner(file: &File, mode: u32, owner: Option<(u32, u32)>) -> io::Result<()> {
    let has_owner = owner.is_some_and(|(user, group)| std::os::unix::fs::fchown(file, Some(user), Some(group)).is_ok());
    // Another user's set-user-ID program must not become ours.
    let mode = if has_owner { mode } else { mode & !0o6000 };
    file.set_permissions(Permissions::from_mode(mode))
}

/// Waits until the names in a folder are on the disk.
///
/// # Errors
/// What the system says.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    match rustix::fs::fsync(File::open(path)?) {
        // Some network file systems cannot.
        Err(Errno::INVAL | Errno::NOTSUP) => Ok(()),
        synced => Ok(synced?),
    }
}

/// The bytes that an ordinary user can still write on the disk that holds `path`, if the system says.
#[must_use]
pub fn free_space(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}
