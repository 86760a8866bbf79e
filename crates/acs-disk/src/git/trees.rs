//! Reads and compares the trees of commits.

use std::collections::BTreeMap;

use gix::bstr::{BStr, BString};
use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};

use crate::unseen::{Deadline, Seen};

/// One folder of a commit, by name.
pub(crate) type Listing = BTreeMap<BString, (EntryKind, ObjectId)>;

/// A file that differs between two trees. `None` means that a tree lacks it.
pub(crate) struct Difference {
    pub(crate) path: BString,
    pub(crate) old: Option<ObjectId>,
    pub(crate) new: Option<ObjectId>,
}

/// The tree of `commit`.
pub(crate) fn of_commit(repository: &Repository, commit: ObjectId) -> Seen<ObjectId> {
    Ok(repository.find_commit(commit)?.tree_id()?.detach())
}

/// With no `tree`, as before the first commit, it is empty.
pub(crate) fn list(repository: &Repository, tree: Option<ObjectId>) -> Seen<Listing> {
    let Some(tree) = tree else { return Ok(Listing::new()) };
    let tree = repository.find_tree(tree)?;
    let entries = tree.decode()?.entries;
    Ok(entries.iter().map(|entry| (entry.filename.to_owned(), (entry.mode.kind(), entry.oid.to_owned()))).collect())
}

/// The files that differ, without submodules.
pub(crate) fn compare(
    repository: &Repository,
    old: Option<ObjectId>,
    new: Option<ObjectId>,
    deadline: Deadline,
) -> Seen<Vec<Difference>> {
    let mut differences = Vec::new();
    let mut pending = vec![(BString::default(), old, new)];
    while let Some((folder, old, new)) = pending.pop() {
        if old == new {
            continue;
        }
        deadline.check()?;
        let old = list(repository, old)?;
        let new = list(repository, new)?;
        let added = new.keys().filter(|name| !old.contains_key(*name));
        for name in old.keys().chain(added).filter(|name| old.get(*name) != new.get(*name)) {
            let path = join(folder.as_ref(), name.as_ref());
            pending.push((path.clone(), subtree(old.get(name)), subtree(new.get(name))));
            let difference = Difference { path, old: blob(old.get(name)), new: blob(new.get(name)) };
            if difference.old.is_some() || difference.new.is_some() {
                differences.push(difference);
            }
        }
    }
    Ok(differences)
}

/// What `commit` changed against its first parent.
pub(crate) fn changes_of(repository: &Repository, commit: ObjectId, deadline: Deadline) -> Seen<Vec<Difference>> {
    let parent = repository.find_commit(commit)?.parent_ids().next().map(|parent| parent.detach());
    let before = parent.map(|parent| of_commit(repository, parent)).transpose()?;
    compare(repository, before, Some(of_commit(repository, commit)?), deadline)
}

pub(crate) fn subtree(entry: Option<&(EntryKind, ObjectId)>) -> Option<ObjectId> {
    entry.filter(|(kind, _)| *kind == EntryKind::Tree).map(|(_, id)| *id)
}

pub(crate) fn blob(entry: Option<&(EntryKind, ObjectId)>) -> Option<ObjectId> {
    entry.filter(|(kind, _)| !matches!(kind, EntryKind::Tree | EntryKind::Commit)).map(|(_, id)| *id)
}

/// `src/app.py` from `src` and `app.py`.
pub(crate) fn join(folder: &BStr, name: &BStr) -> BString {
    if folder.is_empty() { name.to_owned() } else { [&**folder, &**name].join(&b'/').into() }
}
