//! What making, applying and dropping stashes does to the work in them.

use std::collections::HashSet;
use std::path::PathBuf;

use acs_shell::{Reach, Word, WorkKind};
use gix::ObjectId;

use super::git_state::StashEntry;
use super::state::{Survey, Tally};
use crate::files;
use crate::git::history::{self, Stash};
use crate::git::trees::{self, Difference};
use crate::git::{Pathspec, WorkTree};
use crate::plan::Need;
use crate::saves::{Fate, Item, Thing};
use crate::unseen::Seen;

impl Survey<'_> {
    /// `git stash`. Whose each file is must be noted now: once it is stashed, its times no longer tell.
    pub(super) fn stash(&mut self, tree: &WorkTree, pathspec: &Pathspec, reach: Reach) -> Seen<()> {
        let mut stashed: HashSet<PathBuf> = self.uncommitted(tree, pathspec, reach)?.into_iter().collect();
        for file in &stashed {
            self.note_change_of(file);
            if let Some(found) = files::metadata(file)?.filter(|found| !found.is_dir()) {
                self.is_users(file, &found, Some(tree));
            }
        }
        let state = self.git_state(tree)?;
        stashed.extend(state.added.drain());
        stashed.retain(|file| !state.keeps(file));
        if !stashed.is_empty() {
            self.stashes(tree)?.insert(0, StashEntry::New(stashed));
        }
        Ok(())
    }

    /// `git stash apply` or `pop`.
    pub(super) fn apply_stash(&mut self, tree: &WorkTree, name: Option<&Word>, is_pop: bool) -> Seen<()> {
        let at = position(name);
        let stashes = self.stashes(tree)?;
        let Some(StashEntry::Existing { stash, is_applied }) = at.and_then(|at| stashes.get_mut(at)) else {
            match at.filter(|at| *at < stashes.len()) {
                Some(at) => _ = stashes.remove(at),
                None => self.git_state(tree)?.is_uncertain = true,
            }
            return Ok(());
        };
        *is_applied = true;
        let commit = stash.commit;
        if !self.are_all_agents(tree, &self.parts(tree, commit)?)? {
            for change in self.stashed_changes(tree, commit)? {
                let file = tree.absolute(change.path.as_ref());
                self.session.lock().mark_as_users(&file, tree.head_blob(&file));
            }
        }
        // Its work is then only in files that are not there yet.
        self.git_state(tree)?.is_uncertain |= is_pop;
        Ok(())
    }

    /// `git stash drop`. `None` if `name` is not one that we read.
    pub(super) fn drop_stash(&mut self, tree: &WorkTree, name: Option<&Word>, tally: &mut Tally) -> Seen<Option<()>> {
        let Some(at) = position(name) else { return Ok(None) };
        let stashes = self.stashes(tree)?;
        if at < stashes.len() {
            let entry = stashes.remove(at);
            self.lose_stash(tree, entry, at, tally)?;
        }
        Ok(Some(()))
    }

    /// `git stash clear`
    pub(super) fn clear_stashes(&mut self, tree: &WorkTree, tally: &mut Tally) -> Seen<()> {
        // The oldest comes first, so that an undo stacks them as they were.
        for (at, entry) in std::mem::take(self.stashes(tree)?).into_iter().enumerate().rev() {
            self.lose_stash(tree, entry, at, tally)?;
        }
        Ok(())
    }

    fn lose_stash(&mut self, tree: &WorkTree, entry: StashEntry, at: usize, tally: &mut Tally) -> Seen<()> {
        let (Stash { commit, message }, is_applied) = match entry {
            StashEntry::Existing { stash, is_applied } => (stash, is_applied),
            StashEntry::New(stashed) => {
                for file in stashed.iter().filter(|file| !file.is_dir()) {
                    self.lose_file(tree, file, Fate::Changed, tally)?;
                }
                return Ok(());
            }
        };
        tally.loss.exists = true;
        let is_elsewhere = |change: &Difference| {
            let file = tree.absolute(change.path.as_ref());
            change.new.is_none_or(|blob| tree.head_blob(&file) == Some(blob) || tree.file_holds(&file, blob))
        };
        let is_work = !is_applied && !self.stashed_changes(tree, commit)?.iter().all(is_elsewhere);
        // An apply may fail, so the stash is still saved as the user's.
        let is_users = !self.are_all_agents(tree, &self.parts(tree, commit)?)?;
        if is_work {
            self.note_work(WorkKind::Stash(format!("stash@{{{at}}}")), is_users, tally);
        }
        let thing = Thing::Stash { repository: tree.top.clone(), commit, message };
        self.plan.add(Item { thing, is_users }, if is_work { tally.need } else { Need::Optional });
        Ok(())
    }

    /// The stash's own commit, and that of its untracked files.
    fn parts(&self, tree: &WorkTree, stash: ObjectId) -> Seen<Vec<ObjectId>> {
        let untracked = tree.repository.find_commit(stash)?.parent_ids().nth(2).map(|commit| commit.detach());
        Ok([stash].into_iter().chain(untracked).collect())
    }

    fn stashed_changes(&self, tree: &WorkTree, stash: ObjectId) -> Seen<Vec<Difference>> {
        let mut changes = Vec::new();
        for commit in self.parts(tree, stash)? {
            changes.append(&mut trees::changes_of(&tree.repository, commit, self.deadline)?);
        }
        Ok(changes)
    }

    fn stashes(&mut self, tree: &WorkTree) -> Seen<&mut Vec<StashEntry>> {
        let state = self.git_state(tree)?;
        if state.stashes.is_none() {
            let listed = history::stashes(&tree.repository)?.into_iter();
            state.stashes = Some(listed.map(|stash| StashEntry::Existing { stash, is_applied: false }).collect());
        }
        Ok(state.stashes.get_or_insert_default())
    }
}

/// 2 for `stash@{2}` and for `2`.
fn position(name: Option<&Word>) -> Option<usize> {
    let Some(name) = name else { return Some(0) };
    let number = name.strip_prefix("stash@{").and_then(|rest| rest.strip_suffix('}'));
    number.unwrap_or(name).parse().ok()
}
