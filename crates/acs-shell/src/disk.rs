//! The only way in which the analysis may see the machine.

use std::fmt::Debug;

use crate::facts::Facts;
use crate::path::Path;
use crate::place::Place;
use crate::stakes::Stakes;

/// The files of the machine on which a call would run.
///
/// It is asked only about a path that is [exact](Path::is_exact) and on that machine.
pub trait Disk: Debug + Send + Sync {
    /// What is at `path` now.
    fn entry(&self, path: &Path) -> Entry;

    /// The text of the regular file at `path`, unless it is too large or cannot be read.
    fn text(&self, _path: &Path) -> Option<String> {
        None
    }

    /// `path` with every link in it resolved, if it has any. Its end need not exist.
    fn real_path(&self, _path: &Path) -> Option<String> {
        None
    }

    /// What a call with these facts would destroy, if that can be seen.
    fn stakes(&self, _facts: &Facts, _place: &Place) -> Option<Stakes> {
        None
    }
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// That cannot be seen, so the text of the command decides. It is never taken for `Absent`.
    Unseen,
    /// Nothing.
    Absent,
    /// A file.
    File,
    /// A folder.
    Folder,
}

/// Sees nothing. With it, a command has the same facts on every machine.
#[derive(Clone, Copy, Debug)]
pub struct Blind;

impl Disk for Blind {
    fn entry(&self, _: &Path) -> Entry {
        Entry::Unseen
    }
}
