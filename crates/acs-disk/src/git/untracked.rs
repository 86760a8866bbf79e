//! Finds the files that Git does not track, as `git clean` does.

use std::path::PathBuf;

use gix::glob::wildmatch::Mode;

use super::pathspec::Pathspec;
use super::work_tree::WorkTree;
use crate::files;
use crate::unseen::{Deadline, Seen, Unseen};

const MOST_FOUND: usize = 200_000;

/// Which of them are wanted.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub(crate) pathspec: Pathspec,
    pub(crate) takes_ignored: bool,
    /// Those that Git does not ignore.
    pub(crate) takes_others: bool,
    /// Whether to go into folders in which nothing is tracked.
    pub(crate) takes_folders: bool,
    pub(crate) takes_repositories: bool,
    /// Patterns of files that are left out, with all that is in them.
    pub(crate) excludes: Vec<String>,
}

/// One untracked thing.
pub(crate) struct Untracked {
    pub(crate) path: PathBuf,
    /// It is another repository or a rebuildable folder, whose contents are not listed.
    pub(crate) is_whole: bool,
}

impl Selection {
    /// The untracked files among `pathspec`, in any folder.
    pub(crate) fn all(pathspec: Pathspec, takes_ignored: bool) -> Self {
        let excludes = Vec::new();
        Self { pathspec, takes_ignored, takes_others: true, takes_folders: true, takes_repositories: false, excludes }
    }

    fn takes(&self, is_ignored: bool) -> bool {
        if is_ignored { self.takes_ignored } else { self.takes_others }
    }

    /// As in `.gitignore`, a pattern with no slash matches a name at any depth.
    fn excludes(&self, path: &gix::bstr::BStr, is_folder: bool) -> bool {
        let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        self.excludes.iter().filter(|pattern| is_folder || !pattern.ends_with('/')).any(|pattern| {
            let pattern = pattern.trim_end_matches('/');
            let subject = if pattern.contains('/') { path } else { name.into() };
            gix::glob::wildmatch(pattern.trim_start_matches('/').into(), subject, Mode::NO_MATCH_SLASH_LITERAL)
        })
    }
}

/// The selected files and folders, each folder before its contents.
pub(crate) fn untracked(tree: &WorkTree, selection: &Selection, deadline: Deadline) -> Seen<Vec<Untracked>> {
    let mut found = Vec::new();
    let mut pending = vec![tree.top.clone()];
    while let Some(folder) = pending.pop() {
        deadline.check()?;
        if found.len() > MOST_FOUND {
            return Err(Unseen(format!("there are over {MOST_FOUND} untracked files")));
        }
        for child in files::names_in(&folder)? {
            let path = folder.join(&child);
            let name = tree.relative(&path);
            let name = name.as_ref();
            if child == ".git" || tree.tracks(&path) {
                continue;
            }
            let Some(metadata) = files::metadata(&path)? else { continue };
            if selection.excludes(name, metadata.is_dir()) {
                continue;
            }
            let is_named = selection.pathspec.matches(name);
            if !metadata.is_dir() {
                if is_named && selection.takes(tree.ignores(&path, false)) {
                    found.push(Untracked { path, is_whole: false });
                }
                continue;
            }
            if !selection.pathspec.reaches_into(name) {
                continue;
            }
            if tree.tracks_any_in(&path) {
                pending.push(path);
                continue;
            }
            let is_ignored = tree.ignores(&path, true);
            let is_taken = selection.takes_folders && selection.takes(is_ignored);
            if files::exists(&path.join(".git")) {
                if is_named && is_taken && selection.takes_repositories {
                    found.push(Untracked { path, is_whole: true });
                }
                continue;
            }
            // `git clean -X` takes the ignored files out of a folder that stays.
            let has_taken_files = is_taken || (!is_ignored && !selection.takes_others);
            let is_rebuildable = has_taken_files && tree.is_rebuildable(&path);
            if is_named && is_taken {
                found.push(Untracked { path: path.clone(), is_whole: is_rebuildable });
            }
            if has_taken_files && !is_rebuildable {
                pending.push(path);
            }
        }
    }
    Ok(found)
}
