//! What a wiring may see of the machine, and how hosts layer the settings that they find there.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// A read-only view of the machine that is being wired or checked.
pub trait System {
    /// The operating system.
    fn os(&self) -> Os;
    /// The user's home.
    fn home(&self) -> &Path;
    /// The working folder, then its parents up to the repository's top. Empty if no project matters.
    fn project(&self) -> &[PathBuf];
    /// An environment variable that is set and not empty.
    fn var(&self, name: &str) -> Option<String>;
    /// The same, as an absolute path.
    fn path_var(&self, name: &str) -> Option<PathBuf>;
    /// A JSON or TOML file, read leniently. `Null` if it is absent or does not parse.
    fn settings(&self, path: &Path) -> Value;
    /// A folder's files with this extension, in order of name.
    fn list(&self, folder: &Path, extension: &str) -> Vec<PathBuf>;
    /// `path` with the symlinks in its existing part resolved.
    fn resolve(&self, path: &Path) -> PathBuf;
}

/// The systems whose managed folders are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    /// Linux, and any other Unix.
    Linux,
    /// macOS.
    MacOs,
    /// Windows. Its folders are written with `/`, so that any system can build its tree.
    Windows,
}

/// The value at `pointer` in the last of `files` that has one, as hosts layer their settings.
pub fn in_force(system: &dyn System, files: &[PathBuf], pointer: &str) -> Option<(PathBuf, Value)> {
    files.iter().rev().find_map(|file| {
        let value = system.settings(file).pointer(pointer)?.clone();
        Some((file.clone(), value))
    })
}

/// Each of `names` in each of the project's folders, the nearest last.
pub fn project_files(system: &dyn System, names: &[&str]) -> Vec<PathBuf> {
    let folders = system.project().iter().rev();
    folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
}
