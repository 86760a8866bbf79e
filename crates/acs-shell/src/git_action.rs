//! What a Git command does to a repository, in enough detail for a [`Disk`](crate::Disk) to find what it would lose.

use crate::path::Path;
use crate::word::Word;

/// One Git command. Its `paths` are pathspecs, as written; with none it acts on all files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitAction {
    /// `git reset --hard origin/main`
    Reset {
        /// The commit, if it is not `HEAD`.
        to: Option<Word>,
    },
    /// `git checkout` or `git switch`.
    Checkout(Checkout),
    /// `git restore --source HEAD~1 src`
    Restore {
        /// The commit that the files come from, if not the index.
        source: Option<Word>,
        /// Which files.
        paths: Vec<Word>,
        /// Whether the index is restored too.
        is_staged: bool,
    },
    /// `git checkout --theirs a`, which keeps one side of a conflict, and discards the changes to any other file.
    PickSide(Vec<Word>),
    /// `git reset a`, `git restore --staged a` or `git rm --cached a`: the staged work is then only in the files.
    Unstage(Vec<Word>),
    /// `git rebase --abort`, which drops what has been resolved so far.
    Abort,
    /// `git rebase --continue`, which ends on the branch that is being rebased.
    ContinueRebase,
    /// `git submodule update --force`
    ResetSubmodules,
    /// `git fetch`, `git pull` or `git rebase main`: afterwards, refs may name commits that we have not seen.
    Update,
    /// `git clean -fdx`
    Clean(Clean),
    /// `git add src`
    Add {
        /// Which files.
        paths: Vec<Word>,
        /// Which kinds.
        reach: Reach,
    },
    /// `git commit -a`
    Commit {
        /// Whether it takes every changed file, staged or not.
        takes_all: bool,
    },
    /// `git stash -u`
    Stash {
        /// Which files.
        paths: Vec<Word>,
        /// Which kinds.
        reach: Reach,
    },
    /// `git stash apply` or `git stash pop`.
    ApplyStash {
        /// Such as `stash@{2}`, if it is not the latest.
        stash: Option<Word>,
        /// Whether it is then dropped.
        is_pop: bool,
    },
    /// `git stash drop`
    DropStash {
        /// Such as `stash@{2}`, if it is not the latest.
        stash: Option<Word>,
    },
    /// `git stash clear`
    ClearStashes,
    /// `git branch -D`, of the branches in the command's subject.
    DeleteBranches,
    /// `git branch backup` or `git branch -f main HEAD~2`.
    SetBranch {
        /// The branch.
        name: Word,
        /// The commit, if it is not `HEAD`.
        to: Option<Word>,
    },
    /// `git merge spike` or `git tag old`: afterwards, another ref holds this commit too.
    Keep(Word),
    /// A push to the branches in the command's subject, or else of the current one.
    Push {
        /// Whether a lease is all that forces it: `--force-with-lease`, and no `--force` or `+`.
        is_only_leased: bool,
    },
    /// `git clone URL app` or `git worktree add ../side`: a new work tree in this folder.
    AddWorkTree(Path),
    /// `git worktree remove`, of the work tree in the command's subject.
    RemoveWorkTree,
    /// It moves work to where we do not follow it, as `git reset HEAD~1` does from a commit to the files.
    Other,
    /// It may also change the current branch, as `git rebase main topic` or an alias may.
    Unknown,
}

/// `git checkout -B topic origin/main`, or `git checkout HEAD -- src`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// A commit, paths, or a commit and then paths.
    pub operands: Vec<Word>,
    /// How many operands are commits, if `--` or `git switch` says so.
    pub commits: Option<usize>,
    /// The branch that `-b` makes, or that `-B` makes or resets.
    pub new_branch: Option<Word>,
    /// Whether it is `-B`.
    pub resets_branch: bool,
    /// Whether it throws changes away to get there.
    pub is_forced: bool,
}

/// `git clean`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clean {
    /// Which files.
    pub paths: Vec<Word>,
    /// `-d`
    pub takes_folders: bool,
    /// `-x` or `-X`
    pub takes_ignored: bool,
    /// All but `-X`.
    pub takes_others: bool,
    /// `-ff`
    pub takes_repositories: bool,
    /// The patterns of `-e`.
    pub excludes: Vec<Word>,
}

/// Which kinds of file a command takes. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Those that Git tracks.
    Tracked,
    /// Those that it does not track or ignore.
    Untracked,
    /// Those that it ignores.
    Ignored,
}
