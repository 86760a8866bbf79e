//! What one save holds, as its manifest lists it.

use std::path::PathBuf;

use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::spelling;
use super::stat::{Attributes, Identity};

/// Each record describes the state before the call began.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Records {
    pub(super) entries: Vec<SavedEntry>,
    /// In the order in which the call makes them.
    pub(super) moves: Vec<SavedMove>,
    pub(super) repositories: Vec<SavedRepository>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedEntry {
    #[serde(with = "spelling::path")]
    pub(super) path: PathBuf,
    pub(super) is_users: bool,
    /// Whether the call leaves nothing at this path.
    pub(super) is_deleted: bool,
    pub(super) identity: Option<Identity>,
    pub(super) node: Node,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Node {
    File(Attributes, Body),
    Link(#[serde(with = "spelling::path")] PathBuf),
    Folder(Attributes),
}

/// Where a file's bytes are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Body {
    Copy(Extent),
    Reference {
        #[serde(with = "spelling::path")]
        repository: PathBuf,
        #[serde(with = "spelling::id")]
        blob: ObjectId,
        size: u64,
    },
}

/// A run of bytes in the save's contents file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Extent {
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedMove {
    #[serde(with = "spelling::path")]
    pub(super) from: PathBuf,
    #[serde(with = "spelling::path")]
    pub(super) to: PathBuf,
    /// Where the thing was before the call: `a` for both moves of `mv a b; mv b c`.
    #[serde(with = "spelling::path")]
    pub(super) origin: PathBuf,
    pub(super) identity: Identity,
    pub(super) is_users: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SavedRepository {
    /// The top of the work tree.
    #[serde(with = "spelling::path")]
    pub(super) path: PathBuf,
    pub(super) staged: Vec<SavedStaged>,
    pub(super) refs: Vec<SavedRef>,
    /// Oldest first.
    pub(super) stashes: Vec<SavedStash>,
    pub(super) objects: Vec<SavedObject>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedStaged {
    /// From the top of the work tree.
    #[serde(with = "spelling::path")]
    pub(super) path: PathBuf,
    pub(super) is_users: bool,
    /// One as a rule, up to three in a conflict, and none after `git rm --cached`.
    pub(super) stages: Vec<Stage>,
}

/// One entry of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stage {
    #[serde(with = "spelling::id")]
    pub(super) id: ObjectId,
    pub(super) mode: u32,
    /// The stage's number, and flags such as that of `git add -N`.
    pub(super) flags: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedRef {
    pub(super) name: String,
    pub(super) is_users: bool,
    #[serde(with = "spelling::id")]
    pub(super) tip: ObjectId,
    #[serde(serialize_with = "spelling::ids::serialize", deserialize_with = "spelling::ids::first")]
    pub(super) becomes: Option<ObjectId>,
    /// The commits that the saved ones build on, and that the repository must still have.
    #[serde(with = "spelling::ids")]
    pub(super) bases: Vec<ObjectId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedStash {
    pub(super) message: String,
    pub(super) is_users: bool,
    #[serde(with = "spelling::id")]
    pub(super) commit: ObjectId,
    /// As for a ref.
    #[serde(with = "spelling::ids")]
    pub(super) bases: Vec<ObjectId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SavedObject {
    #[serde(with = "spelling::id")]
    pub(super) id: ObjectId,
    /// `blob`, `tree`, `commit` or `tag`.
    pub(super) kind: String,
    pub(super) extent: Extent,
}
