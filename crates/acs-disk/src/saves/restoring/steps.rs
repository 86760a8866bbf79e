//! What a restore will do, and what it cannot.

use std::fmt;
use std::path::{Path, PathBuf};

use gix::ObjectId;

use crate::saves::records::{Node, SavedEntry, SavedMove, SavedStaged, SavedStash};

/// One thing that a restore does, for a person to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Such as `restore` or `overwrite`.
    pub action: &'static str,
    /// A path, a branch or a stash. It may hold any character.
    pub subject: String,
    /// Whether it puts a file, link or folder where nothing is now.
    pub only_adds_file: bool,
}

/// One thing that cannot come back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// As for a [`Change`].
    pub subject: String,
    /// Why.
    pub why: String,
}

impl Problem {
    pub(super) fn new(subject: impl fmt::Display, why: impl fmt::Display) -> Self {
        Self { subject: subject.to_string(), why: why.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.why)
    }
}

#[derive(Debug, Default)]
pub(super) struct Steps {
    /// The moves to reverse, the call's last first.
    pub(super) moves: Vec<MoveBack>,
    pub(super) puts: Vec<Put>,
    pub(super) repositories: Vec<GitSteps>,
    pub(super) problems: Vec<Problem>,
    pub(super) signs: Vec<Sign>,
}

#[derive(Debug)]
pub(super) struct MoveBack {
    pub(super) moved: SavedMove,
    /// Where the file is now that has taken the old name, as in `mv config config.bak; cp template config`.
    pub(super) overwrites: Option<PathBuf>,
}

/// Puts a file, link or folder back. A folder that exists only gets its mode.
#[derive(Debug)]
pub(super) struct Put {
    pub(super) entry: SavedEntry,
    pub(super) overwrites: bool,
}

#[derive(Debug, Default)]
pub(super) struct GitSteps {
    pub(super) repository: PathBuf,
    pub(super) staged: Vec<SavedStaged>,
    pub(super) refs: Vec<SetRef>,
    pub(super) stashes: Vec<SavedStash>,
}

#[derive(Debug)]
pub(super) struct SetRef {
    pub(super) name: String,
    /// `None` if the ref is to be made.
    pub(super) now: Option<ObjectId>,
    pub(super) tip: ObjectId,
}

/// What one saved thing says about whether its call ran.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sign {
    pub(super) is_users: bool,
    pub(super) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    AsSaved,
    /// It differs, but not as the call would leave it: a file that was to be deleted has been edited.
    Edited,
    Lost,
}

impl Steps {
    pub(super) fn note(&mut self, is_users: bool, state: State) {
        self.signs.push(Sign { is_users, state });
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        let change = |action, subject| Change { action, subject, only_adds_file: false };
        let mut changes = Vec::new();
        for MoveBack { moved, overwrites } in &self.moves {
            changes.extend(overwrites.iter().map(|_| change("overwrite", moved.from.display().to_string())));
            changes.push(change("move back", move_name(moved)));
        }
        for Put { entry, overwrites } in &self.puts {
            let action = match (overwrites, &entry.node) {
                (false, _) => "restore",
                (true, Node::Folder(_)) => "set mode",
                (true, Node::File(..) | Node::Link(_)) => "overwrite",
            };
            changes.push(Change { action, subject: entry.path.display().to_string(), only_adds_file: !overwrites });
        }
        for git in &self.repositories {
            changes.extend(git.staged.iter().map(|staged| change("stage", staged_name(&git.repository, staged))));
            for set in &git.refs {
                changes.push(change(
                    if set.now.is_some() { "move back" } else { "restore" },
                    ref_name(&set.name, set.tip),
                ));
            }
            changes.extend(git.stashes.iter().map(|stash| change("restore", stash_name(stash))));
        }
        changes
    }
}

pub(super) fn move_name(moved: &SavedMove) -> String {
    format!("{} to {}", moved.to.display(), moved.from.display())
}

pub(super) fn staged_name(repository: &Path, staged: &SavedStaged) -> String {
    format!("the staged version of {}", repository.join(&staged.path).display())
}

/// `branch spike at 1a2b3c4`.
pub(super) fn ref_name(name: &str, tip: ObjectId) -> String {
    format!("{} at {}", name.replacen("refs/heads/", "branch ", 1), tip.to_hex_with_len(7))
}

pub(super) fn stash_name(stash: &SavedStash) -> String {
    format!("the stash \"{}\"", stash.message)
}
