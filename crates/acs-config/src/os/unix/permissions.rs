//! Who may use a file, by its owner and its mode.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process;

use crate::os::access::Access;

/// What the account that may change any file is called.
pub const ADMINISTRATOR: &str = "root";
/// How a person closes a file to others.
pub const HOW_TO_MAKE_PRIVATE: &str = "run chmod 600 on it";
/// How a person lets everyone read a file.
pub const HOW_TO_MAKE_PUBLIC: &str = "run chmod 644 on it";
/// How a person leaves a file or folder to the [`ADMINISTRATOR`].
pub const HOW_TO_PROTECT: &str = "give it to root and run chmod go-w on it";

/// Opens a file, and makes it a private one if it is missing.
pub(crate) fn open_or_create_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.create(true).mode(0o600).open(path)
}

/// Makes a new private file, and opens it to write.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Closes an existing regular file to everyone but its owner.
///
/// # Errors
/// What the system says.
pub fn make_private(file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(())
}

/// Makes a folder, and any missing parents, that only its owner can enter.
///
/// # Errors
/// What the system says.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file that holds a secret. Root's may be readable by others, so that IT can ship it.
///
/// # Errors
/// A symlink, no regular file, or a file or folder that others can read or change.
pub(crate) fn open_secret(path: &Path) -> io::Result<File> {
    let refuse = |why: &str| Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
    // Without NONBLOCK, opening a FIFO would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::LOOP) => return refuse("it is a symlink; name the real file"),
        opened => File::from(opened?),
    };
    let user = process::geteuid().as_raw();
    let trusted = |metadata: &Metadata| metadata.uid() == user || metadata.uid() == 0;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return refuse("it is not a regular file");
    }
    if !trusted(&metadata) {
        return refuse("another user owns it");
    }
    let forbidden_bits = if metadata.uid() == 0 { 0o022 } else { 0o077 };
    if metadata.mode() & forbidden_bits != 0 {
        return refuse("others can read or change it; run chmod 600 on it");
    }
    let folder = fs::metadata(path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")))?;
    let is_world_writable = folder.mode() & 0o002 != 0;
    let is_sticky = folder.mode() & 0o1000 != 0;
    if !trusted(&folder) || (is_world_writable && !is_sticky) {
        return refuse("others can change its folder");
    }
    Ok(file)
}

/// Gives a file `access`, whatever the umask.
pub(crate) fn set_file_access(file: &File, access: Access) -> io::Result<()> {
    let mode = match access {
        // It was made private, and some file systems refuse any change of mode.
        Access::Private => return Ok(()),
        Access::Public => 0o644,
        Access::Program => 0o755,
    };
    file.set_permissions(Permissions::from_mode(mode))
}

/// Lets those enter a folder who may use a file with `access`, whatever the umask.
///
/// # Errors
/// What the system says.
pub fn set_folder_access(path: &Path, access: Access) -> io::Result<()> {
    let mode = if access == Access::Private { 0o700 } else { 0o755 };
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Gives `file` the mode of the file that it will replace, and its owner where that is allowed.
///
/// # Errors
/// What the system says.
pub fn copy_access(old: &Path, file: &File) -> io::Result<()> {
    let old = fs::metadata(old)?;
    // Only root can give a file away, and anyone else mostly owns the old one too.
    let _ = std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()));
    file.set_permissions(old.permissions())
}

/// Whether only its owner can use a file.
///
/// # Errors
/// What the system says.
pub fn is_private(path: &Path) -> io::Result<bool> {
    Ok(fs::metadata(path)?.mode() & 0o077 == 0)
}

/// Whether every user may read a file.
///
/// # Errors
/// What the system says.
pub fn is_public(path: &Path) -> io::Result<bool> {
    Ok(fs::metadata(path)?.mode() & 0o004 != 0)
}

/// The first of `path` and the folders around it that others than root can change.
#[must_use]
pub fn first_unprotected(path: &Path) -> Option<&Path> {
    let is_roots_alone = |metadata: Metadata| metadata.uid() == 0 && metadata.mode() & 0o022 == 0;
    path.ancestors().find(|part| part.metadata().is_ok_and(|metadata| !is_roots_alone(metadata)))
}

/// Whether a file is root's, and no one but its group can read it besides.
#[must_use]
pub fn is_private_to_root_and_group(metadata: &Metadata) -> bool {
    metadata.uid() == 0 && metadata.mode() & 0o037 == 0
}

/// Has nothing to check: only root can make a folder in `/etc`.
///
/// # Errors
/// None here.
pub fn check_managed_dir() -> io::Result<()> {
    Ok(())
}
