//! What is to be saved before a call runs.

use std::path::PathBuf;

use gix::ObjectId;

/// One thing that a call would remove or replace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// What it is.
    pub thing: Thing,
    /// Whether it holds work of the user's that exists nowhere else.
    pub is_users: bool,
}

/// Paths are absolute, and lead through no link. A `repository` is the top of a work tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Thing {
    /// A file, a link, or a folder without its contents.
    Entry {
        /// Where it is.
        path: PathBuf,
        /// What the call does to it.
        fate: Fate,
        /// The committed blob that Git takes it to be. The bytes may still differ, as with `text=auto` or LFS.
        committed: Option<Blob>,
    },
    /// A file or folder that only gets another name, as in `mv recordings archive`. Nothing is copied.
    Move {
        /// Its name now.
        from: PathBuf,
        /// Its name after the call.
        to: PathBuf,
    },
    /// What the index holds for one file.
    Staged {
        /// Whose index.
        repository: PathBuf,
        /// The file, from the top of the work tree.
        path: PathBuf,
    },
    /// A ref that is deleted or moved.
    Ref {
        /// Whose ref.
        repository: PathBuf,
        /// Its full name, such as `refs/heads/spike`, or `HEAD` if that is detached.
        name: String,
        /// The commit that it names now.
        tip: ObjectId,
        /// The commit that it will name, if it is moved to one that is known.
        becomes: Option<ObjectId>,
        /// The commits that no other ref holds. They must outlive `git gc --prune=now`.
        stranded: Vec<ObjectId>,
    },
    /// One entry of the stash.
    Stash {
        /// Whose stash.
        repository: PathBuf,
        /// The stash's own commit. Its second and third parents hold the index and the untracked files.
        commit: ObjectId,
        /// Its line in `git stash list`, after the number.
        message: String,
    },
}

/// What a call does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is gone afterwards.
    Deleted,
    /// It may have other contents afterwards.
    Changed,
}

/// A file's contents in a repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// The repository.
    pub repository: PathBuf,
    /// The blob.
    pub id: ObjectId,
}
