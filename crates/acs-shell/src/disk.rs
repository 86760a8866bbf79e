//! The only way in which the analysis may see the machine.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Instant;

use crate::facts::Facts;
use crate::path::Path;
use crate::place::Place;
use crate::stakes::Stakes;
use crate::walk::Walk;
use crate::word::Word;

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

    /// A file that `walk` takes and that is sought. The search ends at `deadline`.
    fn find(&self, _walk: &Walk, _is_sought: IsSought, _deadline: Instant) -> Found {
        Found::Unseen
    }

    /// The remote's branches that `git push` in `repository` would change, if it is given `named` and if the branch
    /// that is checked out by then is `switched_to`, or else today's.
    fn pushed_branches(&self, _repository: &Path, _named: &[Word], _switched_to: Option<&str>) -> Option<Vec<String>> {
        None
    }

    /// What a call with these facts would destroy, if that can be seen.
    fn stakes(&self, _facts: &Facts, _place: &Place) -> Option<Stakes> {
        None
    }
}

/// Given a path and whether it is a folder, says whether that file is sought, or that folder may hold one.
pub type IsSought = Arc<dyn Fn(&Path, bool) -> bool + Send + Sync>;

/// How a search for a file has ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    /// With this one.
    File(Path),
    /// There is none.
    Nothing,
    /// The time ran out.
    TooSlow,
    /// The folder cannot be seen, so the text of the command decides.
    Unseen,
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
