//! Takes each Git command to the code that looks at its kind.

use std::path::{Path, PathBuf};

use acs_shell::{Command, GitAction, Hazard, Machine, Sight, Word};

use super::discards::Replacement;
use super::git_state::{BRANCHES, DETACHED};
use super::state::{Notice, Survey, Tally};
use crate::direct;
use crate::files;
use crate::git::{self, Pathspec, Selection, WorkTree, trees};
use crate::plan::Need;
use crate::saves::Fate;
use crate::unseen::Seen;

impl Survey<'_> {
    /// What a Git command would lose. `None` leaves it to be judged by its text.
    pub(super) fn git_command(&mut self, command: &Command, need: Need) -> Seen<Option<Sight>> {
        let Some(folder) = command.subject.repository.as_ref().and_then(local_folder) else { return Ok(None) };
        let mut tally = Tally::new(Fate::Changed, need, Notice::AnyWork);
        if let Some(GitAction::AddWorkTree(new)) = &command.git {
            // A clone into a folder that is there fails, and later commands then meet what it holds.
            self.new_work_trees
                .extend(local_folder(new).filter(|new| !files::exists(new) || self.deleted.contains(new)));
            return Ok(None);
        }
        let is_about_files = matches!(
            command.git,
            Some(GitAction::Reset { .. } | GitAction::Restore { .. } | GitAction::Clean(_) | GitAction::Checkout(_))
        );
        if self.new_work_trees.iter().any(|new| folder.starts_with(new)) {
            return Ok(is_about_files.then_some(Sight::Loss(tally.loss)));
        }
        let Some(top) = git::top_of(&folder).filter(|_| folder.is_dir()) else { return Ok(None) };
        let tree = self.work_tree(top)?;
        if command.git == Some(GitAction::RemoveWorkTree) {
            return self.remove_work_tree(command, tally);
        }
        if command.subject.work_tree.is_some() {
            return Ok(None);
        }
        if let Some(GitAction::Push { .. }) = command.git {
            return self.push(&tree, command);
        }
        // A repository in a temp folder may be deleted outright. A worktree there shares the real one's refs.
        if self.is_temp(&files::real(tree.repository.common_dir())) {
            return Ok(Some(Sight::Loss(tally.loss)));
        }
        if command.hazards.iter().any(|hazard| matches!(hazard, Hazard::DiscardsChanges | Hazard::CleansUntracked)) {
            self.save_moved_files(&tree)?;
        }
        let was_certain = !self.git_state(&tree)?.is_uncertain;
        let is_understood = self.git_action(&tree, &folder, command, &mut tally)?.is_some();
        if command.hazards.contains(&Hazard::DiscardsChanges) && recurses(&tree, command) {
            self.discard_in_submodules(&tree, &mut tally)?;
        }
        if !is_understood || !was_certain {
            self.save_all_work(&tree, command)?;
        }
        let is_settled = (was_certain && is_understood) || tally.loss.work.iter().any(|work| work.is_users);
        Ok(is_settled.then_some(Sight::Loss(tally.loss)))
    }

    /// `None` if the text leaves open what the command does.
    fn git_action(&mut self, tree: &WorkTree, folder: &Path, command: &Command, tally: &mut Tally) -> Seen<Option<()>> {
        let repository = &tree.repository;
        let pathspec = |paths: &[Word]| Pathspec::parse(paths, folder, &tree.top);
        let is_sure = self.is_sure;
        match &command.git {
            Some(GitAction::Reset { to }) => return self.reset(tree, to.as_ref(), tally),
            Some(GitAction::Checkout(checkout)) => {
                let outcome = self.checkout(tree, folder, checkout, tally);
                if !is_sure && checkout.commits != Some(0) {
                    self.git_state(tree)?.lose_head();
                }
                return outcome;
            }
            Some(GitAction::Clean(clean)) => return self.clean(tree, folder, clean, tally),
            Some(GitAction::DropStash { stash }) => return self.drop_stash(tree, stash.as_ref(), tally),
            Some(GitAction::ClearStashes) => self.clear_stashes(tree, tally)?,
            Some(GitAction::Restore { source, paths, is_staged }) => {
                let Some(pathspec) = pathspec(paths) else { return Ok(None) };
                let mut replacement = Replacement::Index;
                if source.is_some() || *is_staged {
                    let Some(commit) = self.git_state(tree)?.resolve(repository, source.as_ref()) else {
                        return Ok(None);
                    };
                    let source = Some(trees::of_commit(repository, commit)?);
                    replacement = Replacement::Tree { tree: source, replaces_index: *is_staged, spares_others: false };
                }
                self.discard(tree, &pathspec, replacement, tally)?;
            }
            Some(GitAction::DeleteBranches) => {
                let branches = &command.subject.branches;
                if branches.iter().any(|name| !name.is_known() || name.contains(['*', '@']) || name.as_str() == "-") {
                    return Ok(None);
                }
                let names: Vec<String> = branches.iter().map(|name| format!("{BRANCHES}{name}")).collect();
                self.move_refs(tree, &names, None, tally)?;
            }
            Some(GitAction::SetBranch { name, to }) => {
                return self.set_branch(tree, command, (name, to.as_ref()), tally);
            }
            Some(GitAction::Keep(revision)) if is_sure => self.keep(tree, Some(revision))?,
            Some(GitAction::PickSide(paths)) => {
                let Some(pathspec) = pathspec(paths) else { return self.lose_track(tree) };
                self.pick_side(tree, &pathspec, tally)?;
            }
            Some(GitAction::Unstage(paths)) => {
                let state = self.git_state(tree)?;
                state.unstaged.push(pathspec(paths).unwrap_or_default());
                state.added.clear();
            }
            Some(GitAction::Abort) => {
                self.discard_all(tree, None, &mut Tally::new(Fate::Changed, Need::Optional, Notice::UsersWork))?;
                self.git_state(tree)?.is_head_unknown = true;
            }
            Some(GitAction::ResetSubmodules) => self.discard_in_submodules(tree, tally)?,
            Some(GitAction::Update) => self.git_state(tree)?.is_updated = true,
            Some(GitAction::Add { paths, reach }) => {
                let Some(pathspec) = pathspec(paths) else { return self.lose_track(tree) };
                let added = self.uncommitted(tree, &pathspec, *reach)?;
                let state = self.git_state(tree)?;
                state.added.extend(added.into_iter().filter(|path| !path.is_dir()));
                state.is_uncertain |= !is_sure;
            }
            Some(GitAction::Commit { takes_all }) if is_sure => self.commit(tree, *takes_all)?,
            Some(GitAction::Stash { paths, reach }) => {
                let Some(pathspec) = pathspec(paths) else { return self.lose_track(tree) };
                self.stash(tree, &pathspec, *reach)?;
                self.git_state(tree)?.is_uncertain |= !is_sure;
            }
            Some(GitAction::ApplyStash { stash, is_pop }) => {
                self.apply_stash(tree, stash.as_ref(), *is_pop)?;
                self.git_state(tree)?.is_uncertain |= !is_sure;
            }
            Some(GitAction::ContinueRebase) => {
                let state = self.git_state(tree)?;
                match git::rebased_branch(repository) {
                    Some(branch) => state.head = branch,
                    None => state.lose_head(),
                }
                return self.lose_track(tree);
            }
            Some(GitAction::Other) => return self.lose_track(tree),
            Some(GitAction::Unknown) => {
                self.git_state(tree)?.lose_head();
                return Ok(None);
            }
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    fn lose_track(&mut self, tree: &WorkTree) -> Seen<Option<()>> {
        self.git_state(tree)?.is_uncertain = true;
        Ok(None)
    }

    fn set_branch(
        &mut self,
        tree: &WorkTree,
        command: &Command,
        (name, to): (&Word, Option<&Word>),
        tally: &mut Tally,
    ) -> Seen<Option<()>> {
        let is_sure = self.is_sure;
        let state = self.git_state(tree)?;
        let branch = format!("{BRANCHES}{name}");
        let target = state.resolve(&tree.repository, to);
        if command.hazards.contains(&Hazard::DeletesBranch) {
            self.move_refs(tree, &[branch], target, tally)?;
            return Ok((name.is_known() && target.is_some()).then_some(()));
        }
        // Without `-f`, it fails if the branch is there.
        if is_sure && state.tip(&tree.repository, &branch).is_none() {
            state.set_tip(&branch, target);
            if to.is_none() {
                let head = state.head.clone();
                state.keep_new_commits(&head);
            }
        }
        Ok(Some(()))
    }

    /// Notes that another ref holds `revision` from now on.
    fn keep(&mut self, tree: &WorkTree, revision: Option<&Word>) -> Seen<()> {
        let state = self.git_state(tree)?;
        let commit = state.resolve(&tree.repository, revision);
        state.kept_commits.extend(commit);
        let named = revision.filter(|name| name.as_str() != "HEAD");
        let branch = named.map_or_else(|| state.head.clone(), |name| format!("{BRANCHES}{name}"));
        state.keep_new_commits(&branch);
        Ok(())
    }

    fn push(&mut self, tree: &WorkTree, command: &Command) -> Seen<Option<Sight>> {
        let subject = &command.subject;
        // `git push origin HEAD:topic` does not push the local `topic`.
        if self.is_sure && !command.argv.iter().any(|word| word.contains(':')) {
            match subject.branches.as_slice() {
                [] => self.keep(tree, None)?,
                branches => branches.iter().try_for_each(|branch| self.keep(tree, Some(branch)))?,
            }
        }
        let may_have_switched = self.has_other_git_client_run;
        let current = self.git_state(tree)?.branch().filter(|_| !may_have_switched);
        let branches = git::pushed_branches(&tree.repository, &subject.branches, current);
        let remote = subject.remote.as_ref().map_or("origin", |remote| remote.as_str());
        let default = [remote, "origin"].iter().find_map(|remote| git::default_branch(&tree.repository, remote));
        Ok(Some(Sight::Push(branches, default)))
    }

    /// `git worktree remove`, which deletes the ignored files too.
    fn remove_work_tree(&mut self, command: &Command, mut tally: Tally) -> Seen<Option<Sight>> {
        let Some(folder) = command.subject.work_tree.as_ref().and_then(local_folder) else { return Ok(None) };
        if self.new_work_trees.contains(&folder) {
            return Ok(Some(Sight::Loss(tally.loss)));
        }
        // Git also takes the last part of a worktree's path for its name.
        if !files::exists(&folder.join(".git")) {
            return Ok(None);
        }
        let tree = self.work_tree(&folder)?;
        if self.git_state(&tree)?.head == DETACHED {
            self.move_refs(&tree, &[DETACHED.to_owned()], None, &mut tally)?;
        }
        if let Some(main) = files::real(tree.repository.common_dir()).parent() {
            self.plan.move_refs_to(&folder, main);
        }
        tally.fate = Fate::Deleted;
        self.destroy(&folder, true, &mut tally)?;
        // With these, it is a worktree again after an undo.
        self.save_git_folder(&files::real(tree.repository.git_dir()), &mut tally)?;
        self.lost_repositories.push(folder);
        Ok(Some(Sight::Loss(tally.loss)))
    }

    /// After `mv .env old.txt`, Git takes the file for another than we see. So it is copied after all.
    fn save_moved_files(&mut self, tree: &WorkTree) -> Seen<()> {
        let into_tree = self.moves.iter().filter(|(_, destination)| destination.starts_with(&tree.top));
        let sources: Vec<PathBuf> = into_tree.map(|(source, _)| source.clone()).collect();
        let mut tally = Tally::new(Fate::Deleted, Need::Optional, Notice::Never);
        for source in &sources {
            self.destroy(source, true, &mut tally)?;
        }
        // A copy in the work tree may be discarded too.
        self.copies.retain(|(_, copy)| !copy.starts_with(&tree.top));
        self.note_kept();
        self.git_state(tree)?.is_uncertain |= !sources.is_empty();
        Ok(())
    }

    /// A discard that we cannot follow is asked about. In case it is approved, all that it may reach is saved.
    fn save_all_work(&mut self, tree: &WorkTree, command: &Command) -> Seen<()> {
        let mut tally = Tally::new(Fate::Changed, Need::Optional, Notice::Never);
        if command.hazards.contains(&Hazard::DiscardsChanges) {
            self.discard_all(tree, None, &mut tally)?;
            self.discard_in_submodules(tree, &mut tally)?;
        }
        if command.hazards.contains(&Hazard::CleansUntracked) {
            tally.fate = Fate::Deleted;
            self.lose_untracked(tree, &Selection::all(Pathspec::default(), true), &mut tally)?;
        }
        Ok(())
    }
}

/// Whether a reset or a checkout goes into the submodules too.
fn recurses(tree: &WorkTree, command: &Command) -> bool {
    command.argv.iter().any(|word| word.starts_with("--recurse-submodules"))
        || tree.repository.config_snapshot().boolean("submodule.recurse") == Some(true)
}

/// The real path of a folder that is on this machine and written out in full.
fn local_folder(path: &acs_shell::Path) -> Option<PathBuf> {
    let is_plain = path.text().is_known() && !path.text().contains(['*', '?']);
    let is_local = *path.machine() == Machine::Local && direct::has_own_root(path);
    (is_plain && is_local).then(|| files::real(Path::new(path.text().as_str())))
}
