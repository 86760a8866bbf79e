//! A repository as the earlier commands of a call would leave it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use acs_shell::Word;
use gix::bstr::BStr;
use gix::{ObjectId, Repository};

use crate::git::Pathspec;
use crate::git::history::{self, Stash, Tips};
use crate::unseen::{Deadline, Seen};

pub(super) const BRANCHES: &str = "refs/heads/";
/// The name under which a detached `HEAD` is kept among the tips.
pub(super) const DETACHED: &str = "HEAD";

#[derive(Default)]
pub(super) struct GitState {
    /// The full name of the current branch, or [`DETACHED`].
    pub(super) head: String,
    /// The refs that were made, moved or (with `None`) deleted.
    changed: HashMap<String, Option<ObjectId>>,
    /// Commits that a merge, a tag or a push has given another holder.
    pub(super) kept_commits: Vec<ObjectId>,
    /// The files that `git add` has staged.
    pub(super) added: HashSet<PathBuf>,
    /// The files whose work `git commit` has put on a branch, with that branch while no other holds it.
    pub(super) committed: HashMap<PathBuf, Option<String>>,
    /// The files that `git reset` has unstaged.
    pub(super) unstaged: Vec<Pathspec>,
    /// The branch that the call began on, once it has switched to another. That switch may fail.
    pub(super) first_head: Option<String>,
    /// Whether a fetch or a pull has brought commits that we have not seen.
    pub(super) is_updated: bool,
    /// The stashes, the latest first, once a command has needed them.
    pub(super) stashes: Option<Vec<StashEntry>>,
    /// A command has done what we do not follow, so later ones are judged by their text.
    pub(super) is_uncertain: bool,
    /// That command may have changed the current branch too.
    pub(super) is_head_unknown: bool,
}

pub(super) enum StashEntry {
    Existing {
        stash: Stash,
        /// Whether its changes are now in the files too.
        is_applied: bool,
    },
    /// One that the call makes, of these files.
    New(HashSet<PathBuf>),
}

impl GitState {
    pub(super) fn of(repository: &Repository) -> Seen<Self> {
        let head = repository.head_name()?.map_or_else(|| DETACHED.to_owned(), |name| name.as_bstr().to_string());
        Ok(Self { head, ..Self::default() })
    }

    /// Whether the work in `file` has been stashed or committed.
    pub(super) fn keeps(&self, file: &Path) -> bool {
        let is_stashed = |entry: &StashEntry| matches!(entry, StashEntry::New(files) if files.contains(file));
        self.committed.contains_key(file) || self.stashes.iter().flatten().any(is_stashed)
    }

    pub(super) fn has_unstaged(&self, name: &BStr) -> bool {
        self.unstaged.iter().any(|pathspec| pathspec.matches(name))
    }

    pub(super) fn lose_head(&mut self) {
        self.is_uncertain = true;
        self.is_head_unknown = true;
    }

    /// The current branch's short name, if it is known.
    pub(super) fn branch(&self) -> Option<&str> {
        self.head.strip_prefix(BRANCHES).filter(|_| !self.is_head_unknown)
    }

    /// The commit of the ref with this full name.
    pub(super) fn tip(&self, repository: &Repository, name: &str) -> Option<ObjectId> {
        self.changed.get(name).copied().unwrap_or_else(|| history::resolve(repository, name))
    }

    pub(super) fn set_tip(&mut self, name: &str, tip: Option<ObjectId>) {
        self.changed.insert(name.to_owned(), tip);
    }

    /// The commit that a revision names by now. With no `revision`, it is `HEAD`.
    pub(super) fn resolve(&self, repository: &Repository, revision: Option<&Word>) -> Option<ObjectId> {
        let Some(revision) = revision else { return self.tip(repository, &self.head) };
        if !revision.is_known() {
            return None;
        }
        let text = if revision.as_str() == "-" { "@{-1}" } else { revision.as_str() };
        // `HEAD~2` is `HEAD` and `~2`.
        let (name, rest) = text.split_at(text.find(['~', '^']).unwrap_or(text.len()));
        let start = match name {
            "HEAD" | "@" => self.tip(repository, &self.head)?,
            "@{u}" | "@{upstream}" => history::resolve(repository, &format!("{}{name}", self.branch()?))?,
            _ => match self.changed.get(&format!("{BRANCHES}{name}")) {
                Some(tip) => (*tip)?,
                None => history::resolve(repository, name)?,
            },
        };
        history::resolve(repository, &format!("{start}{rest}"))
    }

    /// The commits that keep their ancestors alive by now.
    pub(super) fn holders(&self, repository: &Repository, deadline: Deadline) -> Seen<Vec<ObjectId>> {
        let mut tips: Tips = history::tips(repository, deadline)?;
        tips.retain(|name, _| !self.changed.contains_key(name));
        let changed = self.changed.values().flatten();
        Ok(tips.values().chain(changed).chain(&self.kept_commits).copied().collect())
    }

    /// Those of them that are there already and that no fetch can prune, but for the ref called `except`.
    pub(super) fn sure_holders(
        &self,
        repository: &Repository,
        except: &str,
        deadline: Deadline,
    ) -> Seen<Vec<ObjectId>> {
        let mut tips: Tips = history::tips(repository, deadline)?;
        let may_be_pruned = |name: &str| {
            let is_default = ["/main", "/master"].iter().any(|branch| name.ends_with(branch));
            self.is_updated && name.starts_with("refs/remotes/") && !is_default
        };
        tips.retain(|name, _| name != except && !self.changed.contains_key(name) && !may_be_pruned(name));
        Ok(tips.into_values().collect())
    }

    /// Notes that another ref now holds the commits that the call has made on `branch`.
    pub(super) fn keep_new_commits(&mut self, branch: &str) {
        for holder in self.committed.values_mut() {
            holder.take_if(|holder| holder == branch);
        }
    }

    /// The files whose work is only in commits that the call has made on `branch`. They are no longer kept.
    pub(super) fn take_new_commits(&mut self, branch: &str) -> Vec<PathBuf> {
        let on_branch = self.committed.extract_if(|_, holder| holder.as_deref() == Some(branch));
        on_branch.map(|(file, _)| file).collect()
    }
}
