//! Reads Git repositories in this process. No program is ever run, so neither is one that a repository names, such as
//! a filter or `core.fsmonitor`.

pub(crate) mod history;
mod index;
mod merged;
mod open;
mod pathspec;
mod push;
pub(crate) mod trees;
mod untracked;
mod work_tree;

pub(crate) use merged::is_merged_by_content;
pub(crate) use open::open;
pub(crate) use pathspec::Pathspec;
pub(crate) use push::{default_branch, pushed_branches, rebased_branch};
pub(crate) use untracked::{Selection, untracked};
pub(crate) use work_tree::{Change, WorkTree, top_of};
