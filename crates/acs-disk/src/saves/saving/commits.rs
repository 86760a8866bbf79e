//! Lists the Git objects that `git gc --prune=now` would take along with some commits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Instant;

use gix::ObjectId;
use gix::bstr::BString;
use gix::objs::Kind;

use crate::saves::error::in_time;
use crate::saves::git_state::GitError;

/// Git's own `core.maxTreeDepth` is higher, but no file system takes a path of that depth.
const MAX_TREE_DEPTH: usize = 512;

pub(super) struct Objects {
    pub(super) repository: gix::Repository,
    /// A tree comes after what it holds, and a commit after its tree.
    pub(super) ids: Vec<ObjectId>,
    pub(super) bytes: u64,
    seen: HashSet<ObjectId>,
    deadline: Instant,
}

impl Objects {
    pub(super) fn new(repository: gix::Repository, deadline: Instant) -> Self {
        Self { repository, ids: Vec::new(), bytes: 0, seen: HashSet::new(), deadline }
    }

    /// Adds one object, without those that it names.
    pub(super) fn add(&mut self, id: ObjectId) -> Result<(), GitError> {
        in_time(self.deadline)?;
        if self.seen.insert(id) {
            self.bytes += self.repository.find_header(id)?.size();
            self.ids.push(id);
        }
        Ok(())
    }

    /// Adds the `stranded` commits of `tip`, each with what its parents lack. Returns the commits that they build on.
    pub(super) fn add_history(&mut self, mut tip: ObjectId, stranded: &[ObjectId]) -> Result<Vec<ObjectId>, GitError> {
        let mut tags = Vec::new();
        while self.repository.find_header(tip)?.kind() == Kind::Tag {
            tags.push(tip);
            tip = self.repository.find_tag(tip)?.target_id()?.detach();
        }
        let mut bases = BTreeSet::from([tip]);
        for &commit in stranded.iter().rev() {
            bases.extend(self.add_commit(commit)?);
        }
        for tag in tags.into_iter().rev() {
            self.add(tag)?;
        }
        for commit in stranded {
            bases.remove(commit);
        }
        Ok(bases.into_iter().collect())
    }

    /// Returns its parents, but for those that a shallow clone lacks.
    fn add_commit(&mut self, id: ObjectId) -> Result<Vec<ObjectId>, GitError> {
        let commit = self.repository.find_commit(id)?;
        let tree = commit.tree_id()?.detach();
        let mut parents: Vec<ObjectId> = commit.parent_ids().map(gix::Id::detach).collect();
        drop(commit);
        parents.retain(|parent| self.repository.has_object(parent));
        let mut older_trees = Vec::new();
        for &parent in &parents {
            older_trees.push(self.repository.find_commit(parent)?.tree_id()?.detach());
        }
        self.add_tree(tree, &older_trees, 0)?;
        self.add(id)?;
        Ok(parents)
    }

    /// `older` are the trees that the parents have at the same path.
    fn add_tree(&mut self, id: ObjectId, older: &[ObjectId], depth: usize) -> Result<(), GitError> {
        if older.contains(&id) || self.seen.contains(&id) {
            return Ok(());
        }
        if depth > MAX_TREE_DEPTH {
            return Err("a commit's folders are nested too deeply".into());
        }
        let older = older.iter().map(|&tree| self.entries(tree)).collect::<Result<Vec<_>, _>>()?;
        for (name, (kind, child)) in self.entries(id)?.into_iter().collect::<BTreeSet<_>>() {
            let namesakes = older.iter().filter_map(|entries| entries.get(&name));
            let older: Vec<ObjectId> = namesakes.filter(|(other, _)| *other == kind).map(|(_, id)| *id).collect();
            if kind == Kind::Tree {
                self.add_tree(child, &older, depth + 1)?;
            } else if !older.contains(&child) {
                self.add(child)?;
            }
        }
        self.add(id)
    }

    /// A tree's blobs and trees, by name. A submodule's commit is in another repository.
    fn entries(&self, id: ObjectId) -> Result<HashMap<BString, (Kind, ObjectId)>, GitError> {
        let tree = self.repository.find_tree(id)?;
        let mut entries = HashMap::new();
        for entry in tree.decode()?.entries.into_iter().filter(|entry| !entry.mode.is_commit()) {
            let kind = if entry.mode.is_tree() { Kind::Tree } else { Kind::Blob };
            entries.insert(entry.filename.into(), (kind, entry.oid.into()));
        }
        Ok(entries)
    }
}
