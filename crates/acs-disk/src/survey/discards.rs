//! What `git reset`, `checkout`, `restore` and `clean` lose of the files.

use std::path::{Path, PathBuf};

use acs_shell::{Clean, Reach, Word, WorkKind};
use gix::ObjectId;

use super::git_state::{GitState, StashEntry};
use super::state::{Notice, Survey, Tally};
use crate::files;
use crate::git::{self, Change, Pathspec, Selection, WorkTree, trees};
use crate::plan::Need;
use crate::saves::Fate;
use crate::unseen::Seen;

/// What takes the files' place.
#[derive(Clone, Copy)]
pub(super) enum Replacement {
    /// `git restore a`
    Index,
    /// `git restore --source HEAD a`
    Tree {
        /// `None` before the first commit.
        tree: Option<ObjectId>,
        /// `git reset --hard`
        replaces_index: bool,
        /// `git checkout HEAD -- .` leaves the files that `HEAD` lacks.
        spares_others: bool,
    },
}

impl Survey<'_> {
    /// Notes the loss of the uncommitted changes among `pathspec`.
    pub(super) fn discard(
        &mut self,
        tree: &WorkTree,
        pathspec: &Pathspec,
        replacement: Replacement,
        tally: &mut Tally,
    ) -> Seen<()> {
        let changes = tree.changes(pathspec, self.deadline)?;
        let state = self.git_state(tree)?;
        let added: Vec<PathBuf> =
            state.added.iter().filter(|file| pathspec.matches(&tree.relative(file))).cloned().collect();
        for entry in state.stashes.iter_mut().flatten() {
            if let StashEntry::Existing { is_applied, .. } = entry {
                *is_applied = false;
            }
        }
        let Replacement::Tree { tree: source, replaces_index, spares_others } = replacement else {
            for change in changes.iter().filter(|change| tree.tracks(&change.path) && !added.contains(&change.path)) {
                let is_unstaged = self.git_state(tree)?.has_unstaged(&tree.relative(&change.path));
                // After `git reset`, the index has what `HEAD` has. A file that is new is then left alone.
                if is_unstaged && tree.head_blob(&change.path).is_some() {
                    self.lose_file(tree, &change.path, Fate::Changed, tally)?;
                    self.lose_staged(tree, change, tally)?;
                } else if change.is_edited && !is_unstaged {
                    self.lose_file(tree, &change.path, Fate::Changed, tally)?;
                }
            }
            return Ok(());
        };
        let new_blob = |file: &Path| tree.blob_in(source?, file);
        let untracked = added.into_iter().filter(|file| !tree.tracks(file));
        let newly_added = untracked.map(|path| Change { path, is_edited: true, is_staged: false });
        for change in changes.iter().cloned().chain(newly_added) {
            let blob = new_blob(&change.path);
            if blob.is_none() && spares_others {
                continue;
            }
            let is_there_already =
                blob != tree.head_blob(&change.path) && blob.is_some_and(|blob| tree.file_holds(&change.path, blob));
            if !is_there_already {
                self.lose_file(tree, &change.path, if blob.is_some() { Fate::Changed } else { Fate::Deleted }, tally)?;
            }
            if replaces_index && tree.staged_blob(&change.path) != blob {
                self.lose_staged(tree, &change, tally)?;
            }
        }
        self.replace_from_other_commit(tree, pathspec, source, tally)
    }

    /// Another commit's files replace untracked ones of the same name too. The clean ones are saved if there is room.
    fn replace_from_other_commit(
        &mut self,
        tree: &WorkTree,
        pathspec: &Pathspec,
        source: Option<ObjectId>,
        tally: &mut Tally,
    ) -> Seen<()> {
        let mut clean = Tally::new(Fate::Changed, Need::Optional, Notice::Never);
        for difference in trees::compare(&tree.repository, tree.head_tree, source, self.deadline)? {
            if !pathspec.matches(difference.path.as_ref()) {
                continue;
            }
            let file = tree.absolute(difference.path.as_ref());
            let fate = if difference.new.is_some() { Fate::Changed } else { Fate::Deleted };
            if tree.tracks(&file) {
                self.lose_file(tree, &file, fate, &mut clean)?;
                self.save_staged(tree, &file, false, Need::Optional);
            } else if difference.new.is_some_and(|blob| !tree.file_holds(&file, blob)) {
                self.lose_file(tree, &file, fate, tally)?;
            }
        }
        Ok(())
    }

    pub(super) fn lose_file(&mut self, tree: &WorkTree, file: &Path, fate: Fate, tally: &mut Tally) -> Seen<()> {
        self.note_change_of(file);
        // Git replaces a link that stands where a folder should be, and leaves its target alone.
        if files::with_real_parent(file) != file {
            return Ok(());
        }
        tally.fate = fate;
        match files::metadata(file)? {
            Some(found) if found.is_dir() => self.destroy(file, true, tally)?,
            Some(found) => self.lose(file, &found, Some(tree), tally),
            None => {}
        }
        Ok(())
    }

    /// The staged version may be the only one that has some work, as after `git add a; rm a`.
    fn lose_staged(&mut self, tree: &WorkTree, change: &Change, tally: &mut Tally) -> Seen<()> {
        let file = change.path.as_path();
        if !change.is_staged || !tree.tracks(file) {
            return Ok(());
        }
        let is_users = match files::metadata(file)? {
            Some(found) => self.is_users(file, &found, Some(tree)),
            None => !self.session.lock().was_only_agents(file),
        };
        let is_kept = self.git_state(tree)?.keeps(file);
        let shown = self.shown(file);
        let is_noted = tally.loss.work.last().is_some_and(|work| work.path() == Some(&shown));
        if !is_kept && !is_noted {
            self.note_work(WorkKind::Changes(shown), is_users, tally);
        }
        self.save_staged(tree, file, is_users, tally.need);
        Ok(())
    }

    /// `git checkout --theirs`. A conflict that no one has begun to resolve is no work, though it is saved.
    pub(super) fn pick_side(&mut self, tree: &WorkTree, pathspec: &Pathspec, tally: &mut Tally) -> Seen<()> {
        let mut unresolved = Tally::new(Fate::Changed, Need::Optional, Notice::Never);
        for change in tree.changes(pathspec, self.deadline)?.iter().filter(|change| change.is_edited) {
            let tally = if tree.is_unresolved(&change.path) { &mut unresolved } else { &mut *tally };
            self.lose_file(tree, &change.path, Fate::Changed, tally)?;
        }
        Ok(())
    }

    /// Discards the changes in each submodule, at any depth.
    pub(super) fn discard_in_submodules(&mut self, tree: &WorkTree, tally: &mut Tally) -> Seen<()> {
        let mut pending = tree.submodules();
        while let Some(top) = pending.pop() {
            self.deadline.check()?;
            let submodule = self.work_tree(&top)?;
            self.discard_all(&submodule, None, tally)?;
            pending.append(&mut submodule.submodules());
        }
        Ok(())
    }

    /// A switch of branches keeps all changes, but it replaces an ignored file that the other branch tracks.
    pub(super) fn replace_ignored(&mut self, tree: &WorkTree, source: ObjectId, tally: &mut Tally) -> Seen<()> {
        for difference in trees::compare(&tree.repository, tree.head_tree, Some(source), self.deadline)? {
            let file = tree.absolute(difference.path.as_ref());
            self.note_change_of(&file);
            let is_replaced = difference.new.is_some_and(|blob| files::exists(&file) && !tree.file_holds(&file, blob));
            if difference.old.is_none() && is_replaced && !tree.tracks(&file) && tree.ignores(&file, false) {
                self.lose_file(tree, &file, Fate::Changed, tally)?;
            }
        }
        Ok(())
    }

    /// `None` if the text leaves open which files are meant.
    pub(super) fn clean(
        &mut self,
        tree: &WorkTree,
        folder: &Path,
        clean: &Clean,
        tally: &mut Tally,
    ) -> Seen<Option<()>> {
        let pathspec = if clean.paths.is_empty() {
            Pathspec::of_folder(folder, &tree.top)
        } else {
            Pathspec::parse(&clean.paths, folder, &tree.top)
        };
        let Some(pathspec) = pathspec else { return Ok(None) };
        // With `-X` a pattern adds to what is deleted, and `!.env` takes from it.
        let is_plain = |pattern: &Word| pattern.is_known() && !pattern.starts_with('!');
        if clean.excludes.iter().any(|pattern| !clean.takes_others || !is_plain(pattern)) {
            return Ok(None);
        }
        tally.fate = Fate::Deleted;
        let selection = Selection {
            pathspec,
            // After `rm .gitignore`, what is ignored now no longer is.
            takes_ignored: clean.takes_ignored || self.has_changed_ignores,
            takes_others: clean.takes_others,
            takes_folders: clean.takes_folders || !clean.paths.is_empty(),
            takes_repositories: clean.takes_repositories,
            excludes: clean.excludes.iter().map(Word::to_string).collect(),
        };
        self.lose_untracked(tree, &selection, tally)?;
        if !self.git_state(tree)?.unstaged.is_empty() {
            for change in tree.changes(&selection.pathspec, self.deadline)? {
                // A file of `HEAD` stays tracked after `git reset`, though not after `git rm --cached`.
                if self.git_state(tree)?.has_unstaged(&tree.relative(&change.path)) {
                    let mut tracked = Tally::new(Fate::Changed, Need::Optional, Notice::Never);
                    let tally = if tree.head_blob(&change.path).is_some() { &mut tracked } else { &mut *tally };
                    self.lose_file(tree, &change.path, Fate::Deleted, tally)?;
                    self.lose_staged(tree, &change, tally)?;
                }
            }
        }
        // A pull may change what is ignored too.
        if self.git_state(tree)?.is_updated && !selection.takes_ignored {
            let mut ignored = Tally::new(Fate::Deleted, Need::Optional, Notice::Never);
            self.lose_untracked(tree, &Selection { takes_ignored: true, ..selection }, &mut ignored)?;
        }
        Ok(Some(()))
    }

    pub(super) fn lose_untracked(&mut self, tree: &WorkTree, selection: &Selection, tally: &mut Tally) -> Seen<()> {
        for untracked in git::untracked(tree, selection, self.deadline)? {
            tally.visit(self.deadline)?;
            if untracked.is_whole {
                self.destroy(&untracked.path, true, tally)?;
            } else if let Some(found) = files::metadata(&untracked.path)? {
                // `git add` has made it a tracked file, unless that fails.
                let is_added = self.git_state(tree)?.added.contains(&untracked.path);
                let mut perhaps = Tally::new(tally.fate, Need::Optional, Notice::Never);
                self.lose(&untracked.path, &found, Some(tree), if is_added { &mut perhaps } else { tally });
            }
        }
        Ok(())
    }

    /// The files among `pathspec` that differ from `HEAD`.
    pub(super) fn uncommitted(&self, tree: &WorkTree, pathspec: &Pathspec, reach: Reach) -> Seen<Vec<PathBuf>> {
        let mut found: Vec<PathBuf> =
            tree.changes(pathspec, self.deadline)?.into_iter().map(|change| change.path).collect();
        if reach > Reach::Tracked {
            let selection = Selection::all(pathspec.clone(), reach == Reach::Ignored);
            found.extend(
                git::untracked(tree, &selection, self.deadline)?
                    .into_iter()
                    .filter(|untracked| !untracked.is_whole)
                    .map(|untracked| untracked.path),
            );
        }
        Ok(found)
    }

    /// `git commit`
    pub(super) fn commit(&mut self, tree: &WorkTree, takes_all: bool) -> Seen<()> {
        let changes = tree.changes(&Pathspec::default(), self.deadline)?;
        let taken = changes.into_iter().filter(|change| takes_all || !change.is_edited).map(|change| change.path);
        let state = self.git_state(tree)?;
        for file in taken.chain(state.added.drain()) {
            state.committed.insert(file, Some(state.head.clone()));
        }
        Ok(())
    }

    pub(super) fn git_state(&mut self, tree: &WorkTree) -> Seen<&mut GitState> {
        if !self.git.contains_key(&tree.top) {
            self.git.insert(tree.top.clone(), GitState::of(&tree.repository)?);
        }
        Ok(self.git.entry(tree.top.clone()).or_default())
    }
}
