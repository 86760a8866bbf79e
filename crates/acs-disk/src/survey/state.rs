//! What a survey knows so far, and how it notes one lost file.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use acs_shell::{Disk, Loss, Place, Spellings, Work, WorkKind};

use super::git_state::GitState;
use crate::baseline::SharedSession;
use crate::git::{self, WorkTree};
use crate::plan::{Need, Plan};
use crate::saves::{Blob, Fate, Item, Thing};
use crate::session::{Earlier, InGit};
use crate::unseen::{Deadline, Seen, Unseen};
use crate::{files, rebuildable};

/// The most files and folders that one part of a call is searched for, and for one that is not certain.
const MOST_VISITS: usize = 200_000;
const MOST_OPTIONAL_VISITS: usize = 30_000;
/// A larger file that a call only may change is not saved.
const MAX_OPTIONAL_EDIT_BYTES: u64 = 8 << 20;

pub(super) struct Survey<'a> {
    pub(super) place: &'a Place,
    pub(super) session: &'a SharedSession,
    pub(super) deadline: Deadline,
    pub(super) plan: Plan,
    /// Whether the present command surely runs. One that may not keeps nothing: `[ -n "$X" ] && git stash`.
    pub(super) is_sure: bool,
    /// Each source and destination of the moves so far.
    pub(super) moves: Vec<(PathBuf, PathBuf)>,
    /// The same for copies. While its copy is there, a file is no loss.
    pub(super) copies: Vec<(PathBuf, PathBuf)>,
    /// The sources of both.
    pub(super) kept: HashSet<PathBuf>,
    pub(super) deleted: Vec<PathBuf>,
    /// Whether a `.gitignore` has been deleted or replaced.
    pub(super) has_changed_ignores: bool,
    /// Whether a program such as `gh pr checkout` may have changed the branch.
    pub(super) has_other_git_client_run: bool,
    pub(super) new_folders: Vec<PathBuf>,
    /// The work trees that `git clone` or `git worktree add` has made.
    pub(super) new_work_trees: Vec<PathBuf>,
    /// The work trees whose `.git` is deleted.
    pub(super) lost_repositories: Vec<PathBuf>,
    /// Each repository as earlier Git commands have left it, by the top of its work tree.
    pub(super) git: HashMap<PathBuf, GitState>,
    work_trees: HashMap<PathBuf, Seen<Rc<WorkTree>>>,
    disk: &'a dyn Disk,
    spellings: OnceCell<Spellings>,
}

/// What one part of a call does to the things that it meets, and what it has met so far.
pub(super) struct Tally {
    pub(super) fate: Fate,
    pub(super) need: Need,
    pub(super) notice: Notice,
    /// Whether files leave the index too, as with `git rm`.
    pub(super) takes_staged: bool,
    pub(super) loss: Loss,
    visits: usize,
}

/// Whose lost work the user is told about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notice {
    /// No one's, as for a small edit.
    Never,
    UsersWork,
    /// The agent's too, as for a Git discard.
    AnyWork,
}

impl Tally {
    pub(super) fn new(fate: Fate, need: Need, notice: Notice) -> Self {
        Self { fate, need, notice, takes_staged: false, loss: Loss::default(), visits: 0 }
    }

    /// Counts one more file or folder against the limits.
    pub(super) fn visit(&mut self, deadline: Deadline) -> Seen<()> {
        self.visits += 1;
        let most = if self.need == Need::Required { MOST_VISITS } else { MOST_OPTIONAL_VISITS };
        if self.visits > most {
            return Err(Unseen(format!("it holds over {most} files")));
        }
        deadline.check()
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(disk: &'a dyn Disk, place: &'a Place, session: &'a SharedSession, deadline: Deadline) -> Self {
        Self {
            place,
            session,
            deadline,
            plan: Plan::default(),
            is_sure: true,
            moves: Vec::new(),
            copies: Vec::new(),
            kept: HashSet::new(),
            deleted: Vec::new(),
            has_changed_ignores: false,
            has_other_git_client_run: false,
            new_folders: Vec::new(),
            new_work_trees: Vec::new(),
            lost_repositories: Vec::new(),
            git: HashMap::new(),
            work_trees: HashMap::new(),
            disk,
            spellings: OnceCell::new(),
        }
    }

    /// `path` as the rules know it.
    pub(super) fn shown(&self, path: &Path) -> acs_shell::Path {
        self.spellings.get_or_init(|| Spellings::of(self.disk, self.place)).of_text(&path.to_string_lossy())
    }

    pub(super) fn is_temp(&self, path: &Path) -> bool {
        self.place.is_temp(&self.shown(path))
    }

    pub(super) fn work_tree(&mut self, top: &Path) -> Seen<Rc<WorkTree>> {
        self.work_trees.entry(top.to_owned()).or_insert_with(|| WorkTree::open(top).map(Rc::new)).clone()
    }

    /// The work tree that `path` lies in. The files of one that cannot be read are all taken for work.
    pub(super) fn work_tree_around(&mut self, path: &Path) -> Option<Rc<WorkTree>> {
        self.work_tree(git::top_of(path.parent()?)?).ok()
    }

    /// Whether `folder` is a build or the like.
    pub(super) fn is_rebuildable(&self, folder: &Path, tree: Option<&WorkTree>) -> bool {
        match tree {
            Some(tree) => tree.is_rebuildable(folder),
            None => rebuildable::is_rebuildable(folder, || false) && !files::exists(&folder.join(".git")),
        }
    }

    /// Whether `path` lies in such a folder, or in a tool's cache. A project in `~/build` is no build.
    pub(super) fn is_in_rebuildable(&self, path: &Path, tree: Option<&WorkTree>) -> bool {
        let shown = self.shown(path);
        let depth = self.place.below_root(&shown).map_or(usize::MAX, |inside| inside.split('/').count());
        let folders = path.ancestors().take(depth).skip(1);
        let mut in_tree = folders.take_while(|folder| tree.is_none_or(|tree| tree.top != *folder));
        let home = Path::new(self.place.home.text().as_str());
        in_tree.any(|folder| self.is_rebuildable(folder, tree))
            || (depth == usize::MAX && rebuildable::is_in_home_cache(Path::new(shown.text().as_str()), home))
    }

    /// Notes that the file, link or folder at `path` is destroyed. A folder's contents are the caller's matter.
    pub(super) fn lose(&mut self, path: &Path, found: &Metadata, tree: Option<&WorkTree>, tally: &mut Tally) {
        tally.loss.exists = true;
        self.note_change_of(path);
        // A socket or a device holds nothing that could be saved.
        if !found.is_dir() && !found.is_file() && !found.is_symlink() {
            return;
        }
        // `grep -rl a . | xargs sed -i s/a/b/` is hardly about a video.
        if tally.need == Need::Optional && tally.fate == Fate::Changed && found.len() > MAX_OPTIONAL_EDIT_BYTES {
            return;
        }
        let blob = tree.filter(|_| !found.is_dir()).and_then(|tree| tree.committed(path, found));
        let is_byproduct = || rebuildable::is_byproduct(path) && tree.is_some_and(|tree| tree.ignores(path, false));
        let is_work = !found.is_dir() && blob.is_none() && !is_byproduct();
        let is_users = is_work && self.is_users(path, found, tree);
        if blob.is_some() {
            self.session.lock().mark_as_clean(path);
        }
        if !is_users && tally.fate == Fate::Changed {
            self.session.lock().mark_as_agents(path, Earlier::NoWork);
        }
        let is_kept = self.is_kept_elsewhere(path);
        if is_work && !is_kept {
            let shown = self.shown(path);
            let is_tracked = tree.is_some_and(|tree| tree.head_blob(path).is_some());
            self.note_work(if is_tracked { WorkKind::Changes(shown) } else { WorkKind::File(shown) }, is_users, tally);
        }
        let committed = tree.zip(blob).map(|(tree, id)| Blob { repository: tree.top.clone(), id });
        let thing = Thing::Entry { path: path.to_owned(), fate: tally.fate, committed };
        // The command that keeps it may fail, so it must be saved all the same.
        self.plan.has_work |= is_work;
        self.plan.add(Item { thing, is_users }, tally.need);
        if let Some(tree) = tree.filter(|tree| tally.takes_staged && tree.tracks(path)) {
            self.save_staged(tree, path, false, Need::Optional);
        }
    }

    pub(super) fn save_staged(&mut self, tree: &WorkTree, file: &Path, is_users: bool, need: Need) {
        let path = file.strip_prefix(&tree.top).unwrap_or(file).to_owned();
        self.plan.add(Item { thing: Thing::Staged { repository: tree.top.clone(), path }, is_users }, need);
    }

    pub(super) fn note_work(&mut self, kind: WorkKind, is_users: bool, tally: &mut Tally) {
        self.plan.has_work = true;
        let work = Work { kind, is_users };
        if tally.notice == Notice::AnyWork || (tally.notice == Notice::UsersWork && is_users) {
            self.plan.notable.push((work.name(self.place), is_users));
        }
        // What only may be destroyed is never asked about.
        if tally.need == Need::Required {
            tally.loss.work.push(work);
        }
    }

    pub(super) fn is_users(&self, path: &Path, found: &Metadata, tree: Option<&WorkTree>) -> bool {
        let git = tree.map(|tree| InGit { top: &tree.top, head_blob: tree.head_blob(path) });
        self.session.lock().is_users(path, found, git)
    }

    /// Takes in the moves and copies so far.
    pub(super) fn note_kept(&mut self) {
        self.kept = self.moves.iter().chain(&self.copies).map(|(source, _)| source.clone()).collect();
    }

    pub(super) fn note_change_of(&mut self, file: &Path) {
        self.has_changed_ignores |= file.ends_with(".gitignore") || file.ends_with("info/exclude");
    }

    /// Whether an earlier command has moved, copied, stashed or committed the file: `cp .env .env.old && rm .env`.
    fn is_kept_elsewhere(&self, path: &Path) -> bool {
        path.ancestors().any(|source| self.kept.contains(source)) || self.git.values().any(|state| state.keeps(path))
    }
}
