//! Saves staged content, refs and stashes. Nothing is written in the repository.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use gix::ObjectId;
use gix::index::entry::Mode;

use super::commits::Objects;
use crate::git;
use crate::saves::contents::ContentsWriter;
use crate::saves::error::{SaveError, in_time};
use crate::saves::git_state::{self, GitError, STASH};
use crate::saves::plan::{Item, Thing};
use crate::saves::records::{SavedObject, SavedRef, SavedRepository, SavedStaged, SavedStash};

/// What is to be saved of one repository.
pub(super) struct Repository {
    objects: Objects,
    saved: SavedRepository,
}

impl Repository {
    pub(super) fn all_of(items: &[Item], deadline: Instant) -> Result<Vec<Self>, SaveError> {
        let mut groups: BTreeMap<&Path, Vec<&Item>> = BTreeMap::new();
        for item in items {
            if let Thing::Staged { repository, .. } | Thing::Ref { repository, .. } | Thing::Stash { repository, .. } =
                &item.thing
            {
                groups.entry(repository).or_default().push(item);
            }
        }
        let measure = |(path, items): (&Path, Vec<&Item>)| {
            let measured = Self::of(path, &items, deadline);
            in_time(deadline)?;
            measured.map_err(|error| SaveError::unreadable(path, error))
        };
        groups.into_iter().map(measure).collect()
    }

    fn of(path: &Path, items: &[&Item], deadline: Instant) -> Result<Self, GitError> {
        let objects = Objects::new(git::open(path)?, deadline);
        let mut this = Self { objects, saved: SavedRepository { path: path.into(), ..SavedRepository::default() } };
        this.add_staged(items)?;
        this.add_refs(items)?;
        this.add_stashes(items)?;
        Ok(this)
    }

    fn add_staged(&mut self, items: &[&Item]) -> Result<(), GitError> {
        let mut paths: BTreeMap<&Path, bool> = BTreeMap::new();
        for item in items {
            if let Thing::Staged { path, .. } = &item.thing {
                *paths.entry(path).or_default() |= item.is_users;
            }
        }
        if paths.is_empty() {
            return Ok(());
        }
        let index = self.objects.repository.index_or_empty()?;
        for (path, is_users) in paths {
            let stages = git_state::stages(&index, path);
            // A submodule's commit is in another repository, and `git add -N` names a blob that need not exist.
            for stage in stages.iter().filter(|stage| stage.mode != Mode::COMMIT.bits() && !stage.id.is_empty_blob()) {
                self.objects.add(stage.id)?;
            }
            self.saved.staged.push(SavedStaged { path: path.into(), is_users, stages });
        }
        Ok(())
    }

    fn add_refs(&mut self, items: &[&Item]) -> Result<(), GitError> {
        for item in items {
            let Thing::Ref { name, tip, becomes, stranded, .. } = &item.thing else { continue };
            let bases = self.objects.add_history(*tip, stranded)?;
            // A ref that one call moves twice goes back to where it began.
            if let Some(earlier) = self.saved.refs.iter_mut().find(|saved| saved.name == *name) {
                earlier.becomes = *becomes;
                earlier.is_users |= item.is_users;
                earlier.bases.extend(bases);
                continue;
            }
            let is_users = item.is_users;
            self.saved.refs.push(SavedRef { name: name.clone(), is_users, tip: *tip, becomes: *becomes, bases });
        }
        Ok(())
    }

    fn add_stashes(&mut self, items: &[&Item]) -> Result<(), GitError> {
        if !items.iter().any(|item| matches!(item.thing, Thing::Stash { .. })) {
            return Ok(());
        }
        let surviving = self.surviving_tips()?;
        for item in items {
            let Thing::Stash { commit, message, .. } = &item.thing else { continue };
            // The commit on which a stash was made may since have been amended, and be held by the stash alone.
            let walk = self.objects.repository.rev_walk([*commit]).with_hidden(surviving.iter().copied()).all()?;
            let stranded = walk.map(|info| Ok(info?.id)).collect::<Result<Vec<_>, GitError>>()?;
            let bases = self.objects.add_history(*commit, &stranded)?;
            let is_users = item.is_users;
            self.saved.stashes.push(SavedStash { message: message.clone(), is_users, commit: *commit, bases });
        }
        let list = git_state::stash_list(&self.objects.repository)?;
        self.saved.stashes.sort_by_key(|stash| list.iter().position(|commit| *commit == stash.commit));
        self.saved.stashes.dedup_by_key(|stash| stash.commit);
        Ok(())
    }

    /// The commits of the refs that the call leaves alone.
    fn surviving_tips(&self) -> Result<Vec<ObjectId>, GitError> {
        let is_touched =
            |name: &gix::bstr::BStr| name == STASH || self.saved.refs.iter().any(|saved| name == saved.name.as_str());
        let references = self.objects.repository.references()?;
        let surviving = references.all()?.flatten().filter(|reference| !is_touched(reference.name().as_bstr()));
        Ok(surviving.filter_map(|mut reference| Some(reference.peel_to_commit().ok()?.id)).collect())
    }

    pub(super) fn bytes(&self) -> u64 {
        self.objects.bytes
    }

    pub(super) fn record_count(&self) -> usize {
        self.objects.ids.len() + self.saved.staged.len() + self.saved.refs.len() + self.saved.stashes.len()
    }

    pub(super) fn write(mut self, contents: &mut ContentsWriter<'_>) -> Result<SavedRepository, SaveError> {
        for &id in &self.objects.ids {
            let object = self.objects.repository.find_object(id);
            let object = object.map_err(|error| SaveError::unreadable(&self.saved.path, error))?;
            let extent = contents.append(object.data.as_slice(), &self.saved.path)?;
            self.saved.objects.push(SavedObject { id, kind: object.kind.to_string(), extent });
        }
        Ok(self.saved)
    }
}
