//! What is lost when files are deleted, replaced or edited.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use acs_config::os;

use super::state::{Survey, Tally};
use crate::git::{self, WorkTree, history};
use crate::pattern::Pattern;
use crate::plan::Need;
use crate::saves::{Fate, Item, Thing};
use crate::session::Earlier;
use crate::unseen::Seen;
use crate::{files, rebuildable};

/// A larger folder is searched for credentials only this far.
const MOST_SENT: usize = 20_000;
/// A build folder that is larger than this is surely a build.
const MOST_SOURCE_FILES: usize = 200;
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// How far a command reaches from the paths that it names.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) is_recursive: bool,
    /// A write goes through a link, and so does `rm -r data/`. `rm data` does not.
    pub(super) follows_links: bool,
    /// `rm -r */` takes no file.
    pub(super) takes_only_folders: bool,
}

impl Survey<'_> {
    /// Notes the loss of all that `pattern` names.
    pub(super) fn destroy_matches(&mut self, pattern: &Pattern, extent: Extent, tally: &mut Tally) -> Seen<()> {
        let mut destroyed: Option<PathBuf> = None;
        for mut path in self.matches(pattern, tally)? {
            // A search finds a folder, and then each thing in it.
            if extent.is_recursive && destroyed.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            destroyed = Some(path.clone());
            if extent.follows_links {
                path = files::real(&path);
            }
            if !extent.takes_only_folders || path.is_dir() {
                self.destroy(&path, extent.is_recursive, tally)?;
            }
        }
        self.destroy_moved(pattern, extent.is_recursive, tally)?;
        self.copies.retain(|(_, copy)| !pattern.covers(copy, true) && !pattern.start.starts_with(copy));
        if pattern.is_exact() && tally.fate == Fate::Deleted {
            self.new_folders.retain(|folder| !folder.starts_with(&pattern.start));
            self.deleted.push(files::with_real_parent(&pattern.start));
        }
        Ok(())
    }

    /// The paths that `pattern` names now. A search stays out of `.git` and of what is rebuildable.
    pub(super) fn matches(&mut self, pattern: &Pattern, tally: &mut Tally) -> Seen<Vec<PathBuf>> {
        pattern.find(self.deadline, &mut |folder| {
            tally.visit(self.deadline)?;
            if folder.ends_with(".git") || files::is_virtual(folder) {
                return Ok(false);
            }
            let tree = self.work_tree_around(folder);
            Ok(!self.is_rebuildable(folder, tree.as_deref()))
        })
    }

    /// `mv a b && rm b` loses `a`.
    fn destroy_moved(&mut self, pattern: &Pattern, is_recursive: bool, tally: &mut Tally) -> Seen<()> {
        let is_final = tally.fate == Fate::Deleted && tally.need == Need::Required;
        let mut cancelled = HashSet::new();
        for (source, destination) in self.moves.clone() {
            if pattern.covers(&destination, is_recursive) {
                self.kept.remove(&source);
                self.destroy(&source, true, tally)?;
                cancelled.extend(is_final.then_some(source));
            } else if let Ok(inside) = pattern.start.strip_prefix(&destination) {
                self.kept.remove(&source);
                for path in self.matches(&pattern.starting_at(source.join(inside)), tally)? {
                    self.destroy(&path, is_recursive, tally)?;
                }
            }
        }
        if !cancelled.is_empty() {
            self.moves.retain(|(source, _)| !cancelled.contains(source));
            self.plan.cancel_moves(&cancelled);
        }
        Ok(())
    }

    /// Notes the loss of what is at `path`, and with `is_recursive` of all in it.
    pub(super) fn destroy(&mut self, path: &Path, is_recursive: bool, tally: &mut Tally) -> Seen<()> {
        let Some(found) = files::metadata(path)? else {
            self.session.lock().mark_as_agents(path, Earlier::NoWork);
            return Ok(());
        };
        tally.loss.exists = true;
        if self.is_temp(path) || (found.is_dir() && !is_recursive) {
            return Ok(());
        }
        if path.parent().is_some_and(|folder| folder.iter().any(|name| name == ".git")) {
            return self.save_git_folder(path, tally);
        }
        let tree = self.work_tree_around(path);
        if self.is_in_rebuildable(path, tree.as_deref()) {
            return self.save_if_perhaps_source(path, tree.as_deref(), tally.fate);
        }
        let mut pending = vec![(path.to_owned(), tree)];
        while let Some((path, mut tree)) = pending.pop() {
            tally.visit(self.deadline)?;
            let Some(found) = files::metadata(&path)? else { continue };
            if path.ends_with(".git") {
                self.lose_repository(&path, tally)?;
                continue;
            }
            if found.is_dir() && self.is_rebuildable(&path, tree.as_deref()) {
                self.save_if_perhaps_source(&path, tree.as_deref(), tally.fate)?;
                continue;
            }
            self.lose(&path, &found, tree.as_deref(), tally);
            if found.is_dir() {
                let names = files::names_in(&path)?;
                if names.iter().any(|name| name == ".git") {
                    tree = self.work_tree(&path).ok();
                }
                pending.extend(names.iter().rev().map(|name| (path.join(name), tree.as_ref().map(Rc::clone))));
            }
        }
        Ok(())
    }

    /// A `build` beside a `package.json` counts as rebuildable. Unless Git ignores it, it may hold a person's own
    /// scripts all the same, so a small one is saved.
    fn save_if_perhaps_source(&mut self, start: &Path, tree: Option<&WorkTree>, fate: Fate) -> Seen<()> {
        if !rebuildable::may_be_source(start) || tree.is_some_and(|tree| tree.ignores(start, start.is_dir())) {
            return Ok(());
        }
        let mut paths = vec![start.to_owned()];
        let mut bytes = 0;
        let mut next = 0;
        while let Some(path) = paths.get(next).cloned() {
            next += 1;
            match files::metadata(&path)? {
                Some(found) if found.is_dir() => {
                    paths.extend(files::names_in(&path)?.iter().map(|name| path.join(name)))
                }
                found => bytes += found.map_or(0, |found| found.len()),
            }
            if paths.len() > MOST_SOURCE_FILES || bytes > MAX_SOURCE_BYTES {
                return Ok(());
            }
        }
        for path in paths {
            self.plan
                .add(Item { thing: Thing::Entry { path, fate, committed: None }, is_users: false }, Need::Optional);
        }
        Ok(())
    }

    /// `git_folder` is a `.git`. If that is a file, as in a worktree or a submodule, the history is elsewhere.
    fn lose_repository(&mut self, git_folder: &Path, tally: &mut Tally) -> Seen<()> {
        if let Some(top) = git_folder.parent()
            && files::metadata(git_folder)?.is_some_and(|found| found.is_dir())
        {
            let is_only_copy = match git::open(top) {
                Ok(repository) => history::exists_only_here(&repository, self.deadline).unwrap_or(true),
                Err(_) => true,
            };
            if is_only_copy && tally.need == Need::Required {
                tally.loss.repositories.push(self.shown(top));
            }
            self.lost_repositories.push(top.to_owned());
        }
        self.save_git_folder(git_folder, tally)
    }

    /// Saves Git's own files if there is room. A lock that came back would only block Git.
    pub(super) fn save_git_folder(&mut self, start: &Path, tally: &mut Tally) -> Seen<()> {
        let is_users = !tally.loss.repositories.is_empty();
        let mut pending = vec![start.to_owned()];
        while let Some(path) = pending.pop() {
            tally.visit(self.deadline)?;
            let Some(found) = files::metadata(&path)? else { continue };
            if found.is_dir() {
                pending.extend(files::names_in(&path)?.iter().map(|name| path.join(name)));
            }
            let can_be_saved = found.is_dir() || found.is_file() || found.is_symlink();
            if can_be_saved && path.extension().is_none_or(|extension| extension != "lock") {
                let thing = Thing::Entry { path, fate: tally.fate, committed: None };
                self.plan.add(Item { thing, is_users }, Need::Optional);
            }
        }
        Ok(())
    }

    /// Saves the work in `folder`, where an archive is unpacked and may replace any file.
    pub(super) fn save_work_in(&mut self, folder: &Path, tally: &mut Tally) -> Seen<()> {
        let folder = files::real(folder);
        let Some(top) = git::top_of(&folder) else { return Ok(()) };
        let tree: Rc<WorkTree> = self.work_tree(top)?;
        let Some(pathspec) = git::Pathspec::of_folder(&folder, top) else { return Ok(()) };
        for file in self.uncommitted(&tree, &pathspec, acs_shell::Reach::Ignored)? {
            self.destroy(&file, false, tally)?;
        }
        Ok(())
    }

    /// Notes whose `file` is before a call adds to it. That destroys nothing, so Git is not asked.
    pub(super) fn note_append(&mut self, file: &Path) -> Seen<()> {
        let file = files::real(file);
        let found = files::metadata(&file)?;
        let top = found.as_ref().and_then(|_| git::top_of(&file));
        let mut session = self.session.lock();
        let Some(found) = found else {
            session.mark_as_agents(&file, Earlier::NoWork);
            return Ok(());
        };
        let has_baseline = top.is_some_and(|top| session.has_baseline(top));
        let changed = os::changed_at(&found);
        if session.was_changed_by_agent(&file, &found, false) {
            session.mark_as_agents(&file, Earlier::NoWork);
        } else if has_baseline && (changed < session.began || session.was_changed_by_agent(&file, &found, true)) {
            session.mark_as_agents(&file, Earlier::NoWorkIfTracked);
        } else {
            session.mark_as_users(&file, None);
        }
        Ok(())
    }

    /// The files that a call sends away by a pattern, or as part of a folder.
    pub(super) fn sent(
        &mut self,
        pattern: &Pattern,
        is_recursive: bool,
        tally: &mut Tally,
    ) -> Seen<Vec<acs_shell::Path>> {
        let mut sent = Vec::new();
        let mut pending = self.matches(pattern, tally)?;
        while let Some(path) = pending.pop() {
            if tally.visit(self.deadline).is_err() || sent.len() == MOST_SENT {
                break;
            }
            let Some(found) = files::metadata(&path).unwrap_or_default() else { continue };
            if !found.is_dir() {
                sent.push(self.shown(&files::real(&path)));
                continue;
            }
            let tree = self.work_tree_around(&path);
            if is_recursive && !path.ends_with(".git") && !self.is_rebuildable(&path, tree.as_deref()) {
                let names = files::names_in(&path).unwrap_or_default();
                pending.extend(names.iter().map(|name| path.join(name)));
            }
        }
        Ok(sent)
    }
}
