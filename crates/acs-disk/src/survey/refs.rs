//! What is lost when a branch is deleted or pointed elsewhere, and whose commits those are.

use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use acs_config::os;
use acs_shell::{Checkout, Word, WorkKind};
use gix::ObjectId;

use super::discards::Replacement;
use super::git_state::{BRANCHES, DETACHED};
use super::state::{Notice, Survey, Tally};
use crate::files;
use crate::git::{self, Pathspec, Selection, WorkTree, history, trees};
use crate::plan::Need;
use crate::saves::{Fate, Item, Thing};
use crate::unseen::Seen;

const MERGE_FILES: [&str; 3] = ["MERGE_HEAD", "MERGE_MODE", "MERGE_MSG"];
/// A commit's times are whole seconds.
const SECOND: Duration = Duration::from_secs(1);

impl Survey<'_> {
    /// `git reset --hard`. `None` if `to` names no commit.
    pub(super) fn reset(&mut self, tree: &WorkTree, to: Option<&Word>, tally: &mut Tally) -> Seen<Option<()>> {
        let state = self.git_state(tree)?;
        let head = state.head.clone();
        let target = state.resolve(&tree.repository, to);
        let is_updated = state.is_updated;
        let first_head = state.first_head.clone().filter(|first| *first != head);
        self.discard_all(tree, target, tally)?;
        if to.is_none_or(|to| to.as_str() == "HEAD") {
            return Ok(Some(()));
        }
        self.move_refs(tree, &[head], target, tally)?;
        let mut perhaps = Tally::new(Fate::Changed, Need::Optional, Notice::Never);
        // In `git switch topic; git reset --hard origin/topic`, a switch that fails leaves the first branch to be reset.
        if let Some(first_head) = first_head {
            let tip = self.git_state(tree)?.tip(&tree.repository, &first_head);
            if let Some(tip) = tip {
                self.save_ref(tree, (&first_head, tip), target, false, Need::Optional)?;
            }
        }
        // The commit that a fetch brings may have a file of the same name as an untracked one.
        if is_updated {
            self.lose_untracked(tree, &Selection::all(Pathspec::default(), false), &mut perhaps)?;
        }
        Ok((target.is_some() || (is_updated && to.is_some_and(Word::is_known))).then_some(()))
    }

    /// `git checkout` or `git switch`. `None` if the text leaves open what it does.
    pub(super) fn checkout(
        &mut self,
        tree: &WorkTree,
        folder: &Path,
        checkout: &Checkout,
        tally: &mut Tally,
    ) -> Seen<Option<()>> {
        let repository = &tree.repository;
        let state = self.git_state(tree)?;
        let first = checkout.operands.first();
        // `git checkout topic` makes that branch, if only a remote has it.
        let on_remote = || history::resolve(repository, &format!("refs/remotes/origin/{}", first?));
        let target = state.resolve(repository, first).or_else(on_remote);
        let commits = checkout.commits.unwrap_or(usize::from(first.is_some() && target.is_some()));
        let paths = checkout.operands.get(commits..).unwrap_or_default();
        if !paths.is_empty() {
            let Some(pathspec) = Pathspec::parse(paths, folder, &tree.top) else { return Ok(None) };
            let replacement = match (commits, target) {
                (0, _) => Replacement::Index,
                (_, Some(commit)) => {
                    let source = Some(trees::of_commit(repository, commit)?);
                    Replacement::Tree { tree: source, replaces_index: true, spares_others: true }
                }
                (_, None) => return Ok(None),
            };
            // It may be a branch that has yet to be fetched, and then we no longer know the current one.
            let is_file = |path: &Word| path.contains('*') || files::exists(&folder.join(path.as_str()));
            if checkout.commits.is_none()
                && commits == 0
                && !paths.iter().any(is_file)
                && !tree.tracks(&folder.join(paths[0].as_str()))
            {
                state.lose_head();
                return Ok(None);
            }
            return self.discard(tree, &pathspec, replacement, tally).map(Some);
        }
        if checkout.is_forced {
            self.discard_all(tree, target, tally)?;
        }
        if first.is_some() && target.is_none() {
            self.git_state(tree)?.lose_head();
            return Ok(None);
        }
        if let Some(commit) = target.filter(|_| first.is_some() && !checkout.is_forced) {
            self.replace_ignored(tree, trees::of_commit(repository, commit)?, tally)?;
        }
        self.switch(tree, checkout, target, tally).map(Some)
    }

    fn switch(
        &mut self,
        tree: &WorkTree,
        checkout: &Checkout,
        target: Option<ObjectId>,
        tally: &mut Tally,
    ) -> Seen<()> {
        let repository = &tree.repository;
        let state = self.git_state(tree)?;
        let left = state.head.clone();
        let named = checkout.new_branch.as_ref().or(checkout.operands.first());
        let Some(name) = named.filter(|name| name.as_str() != "HEAD") else { return Ok(()) };
        let branch = format!("{BRANCHES}{name}");
        let exists = state.tip(repository, &branch).is_some();
        if checkout.new_branch.is_some() && checkout.operands.is_empty() {
            state.keep_new_commits(&left);
        }
        state.kept_commits.extend(target.filter(|_| left == DETACHED));
        if checkout.resets_branch && exists {
            self.move_refs(tree, std::slice::from_ref(&branch), target, tally)?;
        } else if checkout.new_branch.is_some() && !exists {
            state.set_tip(&branch, target);
        }
        // The commits that were made on a detached `HEAD` stay behind.
        if left == DETACHED {
            self.move_refs(tree, &[left], None, tally)?;
        }
        let state = self.git_state(tree)?;
        // After `git switch -` or `git checkout v1.2`, what the current branch is called is left open.
        if !exists && checkout.new_branch.is_none() {
            state.lose_head();
        }
        let first_head = std::mem::replace(&mut state.head, branch);
        state.first_head.get_or_insert(first_head);
        Ok(())
    }

    /// Discards every change, for the files of `commit`, or of `HEAD` if that is not known.
    pub(super) fn discard_all(&mut self, tree: &WorkTree, commit: Option<ObjectId>, tally: &mut Tally) -> Seen<()> {
        let source = commit.map(|commit| trees::of_commit(&tree.repository, commit)).transpose()?.or(tree.head_tree);
        let replacement = Replacement::Tree { tree: source, replaces_index: true, spares_others: false };
        self.discard(tree, &Pathspec::default(), replacement, tally)?;
        // Without these, the commit after an undo would no longer be a merge.
        let mut perhaps = Tally::new(Fate::Deleted, Need::Optional, Notice::Never);
        for name in MERGE_FILES {
            self.save_git_folder(&files::real(tree.repository.git_dir()).join(name), &mut perhaps)?;
        }
        Ok(())
    }

    /// Points the refs with these full names at `target`, or deletes them.
    pub(super) fn move_refs(
        &mut self,
        tree: &WorkTree,
        names: &[String],
        target: Option<ObjectId>,
        tally: &mut Tally,
    ) -> Seen<()> {
        let repository = &tree.repository;
        let deadline = self.deadline;
        let state = self.git_state(tree)?;
        let tips: Vec<Option<ObjectId>> = names.iter().map(|name| state.tip(repository, name)).collect();
        let mut newly_committed = Vec::new();
        for name in names {
            state.set_tip(name, target);
            newly_committed.append(&mut state.take_new_commits(name));
        }
        let holders = state.holders(repository, deadline)?;
        // `git commit -am wip && git reset --hard HEAD~1`
        for file in newly_committed {
            self.lose_file(tree, &file, Fate::Changed, tally)?;
        }
        for (name, tip) in names.iter().zip(tips) {
            let Some(tip) = tip.filter(|tip| Some(*tip) != target) else { continue };
            tally.loss.exists = true;
            let stranded = history::stranded(repository, tip, &holders, deadline)?;
            let is_work = !stranded.is_empty() && !self.is_merged(tree, tip, target)?;
            let is_users = is_work && !self.are_all_agents(tree, &stranded)?;
            if is_work {
                let branch = name.strip_prefix(BRANCHES).unwrap_or("a detached HEAD");
                self.note_work(WorkKind::Commits(stranded.len(), branch.to_owned()), is_users, tally);
            } else if name == DETACHED {
                continue;
            }
            self.save_ref(tree, (name, tip), target, is_users, if is_work { tally.need } else { Need::Optional })?;
        }
        Ok(())
    }

    /// The merge, push or branch that is to keep its commits may fail, so they are saved unless a ref holds them now.
    fn save_ref(
        &mut self,
        tree: &WorkTree,
        (name, tip): (&str, ObjectId),
        becomes: Option<ObjectId>,
        is_users: bool,
        need: Need,
    ) -> Seen<()> {
        let deadline = self.deadline;
        let mut holders = self.git_state(tree)?.sure_holders(&tree.repository, name, deadline)?;
        holders.extend(becomes);
        let stranded = history::stranded(&tree.repository, tip, &holders, deadline)?;
        let thing = Thing::Ref { repository: tree.top.clone(), name: name.to_owned(), tip, becomes, stranded };
        self.plan.add(Item { thing, is_users }, need);
        Ok(())
    }

    /// Whether the changes of `tip` have reached a branch that stays, by a squash or a rebase.
    fn is_merged(&mut self, tree: &WorkTree, tip: ObjectId, target: Option<ObjectId>) -> Seen<bool> {
        let repository = &tree.repository;
        let state = self.git_state(tree)?;
        let default = git::default_branch(repository, "origin").unwrap_or_else(|| "main".to_owned());
        let mut names = vec![state.head.clone()];
        for branch in [default.as_str(), "master"] {
            names.extend([format!("{BRANCHES}{branch}"), format!("refs/remotes/origin/{branch}")]);
        }
        let mut others: Vec<ObjectId> =
            names.iter().filter_map(|name| state.tip(repository, name)).chain(target).collect();
        others.sort_unstable();
        others.dedup();
        for other in others {
            if git::is_merged_by_content(tree, tip, other, self.deadline)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the agent made each of `commits` in this session, and of its own work alone.
    pub(super) fn are_all_agents(&self, tree: &WorkTree, commits: &[ObjectId]) -> Seen<bool> {
        for &commit in commits {
            if !self.was_made_by_agent(tree, commit)? {
                return Ok(false);
            }
            for change in trees::changes_of(&tree.repository, commit, self.deadline)? {
                let file = tree.absolute(change.path.as_ref());
                // The file is still as it was committed, so its times tell who wrote that.
                let found =
                    files::metadata(&file)?.filter(|_| change.new.is_some() && change.new == tree.staged_blob(&file));
                let session = self.session.lock();
                let is_users =
                    found.is_some_and(|found| !session.was_changed_by_agent(&file, &found, change.old.is_some()));
                if is_users || session.held_users_work_over(&file, change.old) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// A new commit is a file of its own, whose time is exact. A rebase makes new ones too, but keeps the author's time.
    fn was_made_by_agent(&self, tree: &WorkTree, commit: ObjectId) -> Seen<bool> {
        let hex = commit.to_string();
        let file = tree.repository.common_dir().join("objects").join(&hex[..2]).join(&hex[2..]);
        let Ok(found) = fs::metadata(file) else { return Ok(false) };
        let written = os::changed_at(&found);
        let seconds = tree.repository.find_commit(commit)?.author()?.seconds();
        let authored = UNIX_EPOCH + Duration::from_secs(u64::try_from(seconds).unwrap_or(0).min(u32::MAX.into()));
        let session = self.session.lock();
        Ok(session.was_running(written) && authored + SECOND >= session.began)
    }
}
