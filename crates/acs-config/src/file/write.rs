//! Writes a file whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::os::{self, Access};

/// Opens a private file, making it and its folders if they are missing.
///
/// # Errors
/// What the system says.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    making_folders(path, || os::open_or_create_private(path, options))
}

/// Makes a new private file, and its folders if they are missing, and opens it to write.
///
/// # Errors
/// `AlreadyExists`, or what else the system says.
pub fn open_new_private(path: &Path) -> io::Result<File> {
    making_folders(path, || os::create_private_file(path))
}

/// Replaces `path` with a private file that holds `bytes`, atomically.
///
/// # Errors
/// What the system says. The old file is then untouched.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Staged::beside(path, bytes)?.rename_to(path)
}

/// Replaces `path` with a file that holds `bytes`, atomically. A new file gets `access`. An existing one keeps its
/// owner, group and mode, unless it is to be a program.
///
/// # Errors
/// What the system says. The old file is then untouched.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let staged = Staged::beside(path, bytes)?;
    if access != Access::Program && path.exists() {
        os::copy_access(path, &staged.file)?;
    } else {
        os::set_file_access(&staged.file, access)?;
    }
    staged.rename_to(path)
}

/// Makes `path` a private file that holds `bytes`, atomically, unless it exists.
///
/// # Errors
/// `AlreadyExists`, or what else the system says.
pub fn create_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let staged = Staged::beside(path, bytes)?;
    staged.file.sync_all()?;
    fs::hard_link(&staged.path, path)
}

fn making_folders(path: &Path, mut open: impl FnMut() -> io::Result<File>) -> io::Result<File> {
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            os::create_private_dir(folder)?;
            open()
        }
        (opened, _) => opened,
    }
}

/// A private file such as `config.toml.3f9a1c0b.tmp`, which is removed unless it takes its place.
struct Staged {
    file: File,
    path: PathBuf,
}

impl Staged {
    fn beside(target: &Path, bytes: &[u8]) -> io::Result<Self> {
        let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        let mut name = target.as_os_str().to_owned();
        name.push(format!(".{random:x}.tmp"));
        let path = PathBuf::from(name);
        let file = open_new_private(&path)?;
        let mut staged = Self { file, path };
        staged.file.write_all(bytes)?;
        Ok(staged)
    }

    fn rename_to(self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        os::replace_file(&self.path, target)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // After a rename there is nothing left to remove.
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn creating_never_replaces() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        create_private(&path, b"first").unwrap();
        assert_eq!(create_private(&path, b"second").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
    }
}
