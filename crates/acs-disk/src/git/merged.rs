//! Recognises a branch that was squashed or rebased into another, and so is merged although its commits are not there.

use std::collections::HashMap;

use gix::bstr::ByteSlice;
use gix::{ObjectId, Repository};

use super::trees::{self, Difference};
use super::work_tree::WorkTree;
use crate::unseen::{Deadline, Seen};

/// How many commits of the other branch are tried, from the newest.
const MOST_COMMITS: usize = 500;
const MAX_COMPARED_BYTES: u64 = 1 << 20;

/// Whether all that the branch at `tip` changed has reached the branch at `other`.
pub(crate) fn is_merged_by_content(tree: &WorkTree, tip: ObjectId, other: ObjectId, deadline: Deadline) -> Seen<bool> {
    let repository = &tree.repository;
    let Some(base) = repository.merge_base(tip, other)?.map(|base| base.detach()) else { return Ok(false) };
    let base_tree = trees::of_commit(repository, base)?;
    let changes = trees::compare(repository, Some(base_tree), Some(trees::of_commit(repository, tip)?), deadline)?;
    if changes.is_empty() {
        return Ok(false);
    }
    for commit in repository.rev_walk([other]).with_hidden([base]).all()?.take(MOST_COMMITS) {
        deadline.check()?;
        let commit = commit?;
        let after = trees::of_commit(repository, commit.id)?;
        let Some(parent) = commit.parent_ids().next() else { continue };
        let before = trees::of_commit(repository, parent.detach())?;
        let has_it = |change: &Difference| {
            let file = tree.absolute(change.path.as_ref());
            let new = tree.blob_in(after, &file);
            // If the other branch has changed the file too, the result differs, but the edit is the same.
            new == change.new || is_same_edit(repository, change, tree.blob_in(before, &file), new)
        };
        if changes.iter().all(has_it) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_same_edit(repository: &Repository, change: &Difference, old: Option<ObjectId>, new: Option<ObjectId>) -> bool {
    if old == new {
        return false;
    }
    let wanted = edit(repository, change.old, change.new);
    wanted.as_ref().is_some_and(|lines| !lines.is_empty()) && wanted == edit(repository, old, new)
}

/// How many more times `new` has each line than `old`.
fn edit(repository: &Repository, old: Option<ObjectId>, new: Option<ObjectId>) -> Option<HashMap<Vec<u8>, i64>> {
    let mut counts = HashMap::new();
    for (blob, weight) in [(old?, -1), (new?, 1)] {
        if repository.find_header(blob).ok()?.size() > MAX_COMPARED_BYTES {
            return None;
        }
        for line in repository.find_blob(blob).ok()?.data.lines() {
            *counts.entry(line.to_vec()).or_default() += weight;
        }
    }
    counts.retain(|_, count| *count != 0);
    Some(counts)
}
