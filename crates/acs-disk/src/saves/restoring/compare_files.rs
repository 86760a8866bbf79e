//! Finds which saved files and moves differ from what is on the disk.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use acs_config::os;

use super::steps::{MoveBack, Problem, Put, State, Steps, move_name};
use crate::saves::error::is_absent;
use crate::saves::records::{Body, Node, Records, SavedEntry, SavedMove};
use crate::saves::renames::Renames;
use crate::saves::stat::Identity;
use crate::saves::{blobs, contents};

/// The disk as it will be once the moves are reversed. Entries were saved before any move, and so belong there.
#[derive(Debug, Default)]
pub(super) struct Disk {
    pub(super) renames: Renames,
    /// The folders already seen to be folders.
    folders: HashSet<PathBuf>,
}

/// What is at a path.
pub(super) enum Occupant {
    Nothing,
    /// Something, which until the moves are reversed is at this path.
    At(PathBuf, Metadata),
    /// A folder that is made so that something can be moved back into it.
    NewFolder,
    /// The path cannot be reached safely, for this reason.
    Blocked(String),
}

impl Disk {
    pub(super) fn compare(records: &Records, steps: &mut Steps) -> Self {
        let mut disk = Self::default();
        let copied: HashSet<&Path> = records.entries.iter().map(|entry| &*entry.path).collect();
        let has_any_moved = !records.moves.iter().all(is_at_origin);
        for moved in records.moves.iter().rev() {
            if has_any_moved {
                disk.compare_move(moved, copied.contains(&*moved.origin), steps);
            } else {
                steps.note(moved.is_users, State::AsSaved);
            }
        }
        for entry in &records.entries {
            disk.compare_entry(entry, steps);
        }
        disk
    }

    fn compare_move(&mut self, moved: &SavedMove, has_copy: bool, steps: &mut Steps) {
        let destination = self.occupant(&moved.to);
        let has_arrived = matches!(&destination, Occupant::At(_, found) if Identity::of(found) == moved.identity);
        if !has_arrived && is_at_origin(moved) {
            return steps.note(moved.is_users, State::AsSaved);
        }
        let (state, why) = match (self.occupant(&moved.from), destination) {
            (Occupant::Blocked(why), _) | (_, Occupant::Blocked(why)) => (State::Lost, why),
            (Occupant::Nothing, Occupant::Nothing) => (State::Lost, "it is gone, and a move is not copied".into()),
            (Occupant::Nothing, _) => return self.move_back(moved, None, steps),
            (_, Occupant::Nothing) => return steps.note(moved.is_users, State::Edited),
            (Occupant::At(location, other), Occupant::At(_, found))
                if has_arrived && is_replaceable(&other) && !found.is_dir() =>
            {
                return self.move_back(moved, Some(location), steps);
            }
            _ => {
                let state = if has_arrived { State::Lost } else { State::Edited };
                (state, "something else has its old name; move that away first".into())
            }
        };
        steps.note(moved.is_users, state);
        if !has_copy {
            steps.problems.push(Problem::new(move_name(moved), why));
        }
    }

    fn move_back(&mut self, moved: &SavedMove, overwrites: Option<PathBuf>, steps: &mut Steps) {
        self.renames.add(&moved.to, &moved.from);
        self.folders.clear();
        steps.moves.push(MoveBack { moved: moved.clone(), overwrites });
        steps.note(moved.is_users, State::Lost);
    }

    pub(super) fn compare_entry(&mut self, entry: &SavedEntry, steps: &mut Steps) {
        let mut refuse = |why: String| {
            steps.problems.push(Problem::new(entry.path.display(), why));
            steps.note(entry.is_users, State::Lost);
        };
        let is_folder = matches!(entry.node, Node::Folder(_));
        let (location, found) = match self.occupant(&entry.path) {
            Occupant::At(location, found) => (location, found),
            Occupant::Blocked(why) => return refuse(why),
            Occupant::NewFolder if !is_folder => return refuse("a folder is moved back to its place".into()),
            Occupant::Nothing | Occupant::NewFolder => {
                steps.puts.push(Put { entry: entry.clone(), overwrites: false });
                return steps.note(entry.is_users, State::Lost);
            }
        };
        let is_usable = if is_folder { found.is_dir() } else { is_replaceable(&found) };
        if !is_usable {
            return refuse(format!("{} is in its place; move that away first", kind(&found)));
        }
        if is_same(&entry.node, &location, &found) {
            // A folder that stays says nothing about the files in it.
            if !is_folder {
                steps.note(entry.is_users, State::AsSaved);
            }
            return;
        }
        let is_edited = entry.is_deleted && entry.identity == Some(Identity::of(&found));
        steps.note(entry.is_users, if is_edited { State::Edited } else { State::Lost });
        steps.puts.push(Put { entry: entry.clone(), overwrites: true });
    }

    /// Looks at each component in turn, and so follows no link.
    pub(super) fn occupant(&mut self, path: &Path) -> Occupant {
        if let Some(parent) = path.parent().filter(|parent| !self.folders.contains(*parent)) {
            match self.occupant(parent) {
                Occupant::At(_, found) if !found.is_dir() => {
                    return Occupant::Blocked(format!("{} is now {}, not a folder", parent.display(), kind(&found)));
                }
                Occupant::At(..) | Occupant::NewFolder => self.folders.insert(parent.into()),
                other => return other,
            };
        }
        match self.renames.origin(path).map(|location| (fs::symlink_metadata(&location), location)) {
            Some((Ok(found), location)) => Occupant::At(location, found),
            Some((Err(error), _)) if !is_absent(&error) => Occupant::Blocked(error.to_string()),
            _ if self.renames.fills(path) => Occupant::NewFolder,
            _ => Occupant::Nothing,
        }
    }
}

/// Only identity tells whether `mv a t; mv b a; mv t b` ran.
fn is_at_origin(moved: &SavedMove) -> bool {
    fs::symlink_metadata(&moved.origin).is_ok_and(|found| Identity::of(&found) == moved.identity)
}

/// Times are not compared. A file that cannot be read counts as different.
pub(super) fn is_same(node: &Node, location: &Path, found: &Metadata) -> bool {
    match node {
        Node::Folder(attributes) => os::mode(found) == attributes.mode,
        Node::Link(target) => fs::read_link(location).is_ok_and(|now| now.as_os_str() == target.as_os_str()),
        Node::File(attributes, body) => {
            found.is_file() && os::mode(found) == attributes.mode && has_bytes(body, location, found).unwrap_or(false)
        }
    }
}

pub(super) fn has_bytes(body: &Body, location: &Path, found: &Metadata) -> io::Result<bool> {
    Ok(match body {
        Body::Copy(extent) => {
            found.len() == extent.size
                && contents::copy_hashing(os::open_regular(location)?, &mut io::sink())? == extent.sha256
        }
        Body::Reference { blob, size, .. } => found.len() == *size && blobs::is_blob(location, *blob, None)?,
    })
}

/// Whether it can be saved and then renamed over.
pub(super) fn is_replaceable(found: &Metadata) -> bool {
    found.is_file() || found.is_symlink()
}

fn kind(found: &Metadata) -> &'static str {
    match found.file_type() {
        kind if kind.is_dir() => "a folder",
        kind if kind.is_symlink() => "a link",
        kind if kind.is_file() => "a file",
        _ => "a special file",
    }
}
