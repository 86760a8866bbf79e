//! Resolving, changing and removing the names of files. Each error is what the system says.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// The absolute path of an existing file, with no link in it.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// `path` as it is. Windows has several spellings for one name.
#[must_use]
pub fn spelled_as_on_disk(path: PathBuf) -> PathBuf {
    path
}

/// Renames the file `from` over `to`.
pub(crate) fn replace_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Renames a folder, and only then closes `locked`, a file in it.
pub fn rename_folder(from: &Path, to: &Path, locked: File) -> io::Result<()> {
    let renamed = fs::rename(from, to);
    drop(locked);
    renamed
}

/// Removes a program, even one that is running.
pub fn remove_program(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}
