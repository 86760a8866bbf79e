//! Has the index and the files follow a checked-out branch that is moved back.
//!
//! `git reset --hard HEAD~1` also reverts files that had no uncommitted change, and so were not saved. Only what is
//! still as the reset left it follows, so `--soft` and later edits are left alone.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::{ByteSlice, ByteVec};
use gix::index::entry::Mode;

use super::compare_files::{self, Disk, Occupant};
use super::steps::{GitSteps, Steps};
use crate::saves::git_state::{self, GitError};
use crate::saves::records::{Body, Node, Records, SavedEntry, SavedStaged, Stage};
use crate::saves::stat::Attributes;

pub(super) fn follow_head(
    repository: &gix::Repository,
    records: &Records,
    disk: &mut Disk,
    git: &mut GitSteps,
    steps: &mut Steps,
) -> Result<(), GitError> {
    let head = repository.head_name()?.map_or("HEAD".into(), |name| name.as_bstr().to_string());
    let moved = git.refs.iter().find(|set| set.name == head).and_then(|set| Some((set.now?, set.tip)));
    let Some((now, tip)) = moved.filter(|_| !repository.is_bare()) else { return Ok(()) };
    let committed_now = files_of(repository, now)?;
    let committed_then = files_of(repository, tip)?;
    let index = repository.index_or_empty()?;
    let saved = records.repositories.iter().filter(|saved| saved.path == git.repository);
    let saved_staged: HashSet<&Path> = saved.flat_map(|saved| &saved.staged).map(|staged| &*staged.path).collect();
    let saved_files: HashSet<&Path> = records.entries.iter().map(|entry| &*entry.path).collect();

    for path in paths(&committed_now).chain(paths(&committed_then)).collect::<BTreeSet<_>>() {
        let now = git_state::stages(&committed_now, &path);
        let then = git_state::stages(&committed_then, &path);
        if now == then || git_state::stages(&index, &path) != now {
            continue;
        }
        let file = git.repository.join(&path);
        if !saved_files.contains(&*file)
            && let Some(node) = node(repository, &git.repository, &then)?
            && holds(disk, &file, self::node(repository, &git.repository, &now)?)
        {
            let entry = SavedEntry { path: file, is_users: false, is_deleted: false, identity: None, node };
            disk.compare_entry(&entry, steps);
        }
        if !saved_staged.contains(&*path) {
            git.staged.push(SavedStaged { path, is_users: false, stages: then });
        }
    }
    Ok(())
}

/// This refuses a tree with a name such as `..` or `.git`.
fn files_of(repository: &gix::Repository, commit: ObjectId) -> Result<gix::index::File, GitError> {
    Ok(repository.index_from_tree(&repository.find_commit(commit)?.tree_id()?)?)
}

fn paths(index: &gix::index::State) -> impl Iterator<Item = PathBuf> {
    index.entries().iter().filter_map(|entry| Some(entry.path(index).to_path().ok()?.into()))
}

/// The file or link that Git would check out, before any filter.
fn node(repository: &gix::Repository, top: &Path, stages: &[Stage]) -> Result<Option<Node>, GitError> {
    let Some(&Stage { id, mode, .. }) = stages.first().filter(|stage| stage.mode != Mode::COMMIT.bits()) else {
        return Ok(None);
    };
    if mode == Mode::SYMLINK.bits() {
        return Ok(Some(Node::Link(repository.find_blob(id)?.take_data().into_path_buf()?)));
    }
    let body = Body::Reference { repository: top.into(), blob: id, size: repository.find_header(id)?.size() };
    Ok(Some(Node::File(Attributes { mode: mode & 0o777, owner: None, modified: None }, body)))
}

/// Whether `path` is as Git checked it out. Its mode depends on the umask, and is not compared.
fn holds(disk: &mut Disk, path: &Path, node: Option<Node>) -> bool {
    match (disk.occupant(path), node) {
        (Occupant::Nothing, None) => true,
        (Occupant::At(location, found), Some(Node::File(_, body))) => {
            found.is_file() && compare_files::has_bytes(&body, &location, &found).unwrap_or(false)
        }
        (Occupant::At(location, found), Some(link)) => compare_files::is_same(&link, &location, &found),
        _ => false,
    }
}
