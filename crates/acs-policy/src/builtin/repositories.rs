//! The loss of a Git repository that lies at any depth in the project.

use acs_shell::{FileUse, Place, listed, may_name, wildcard_match};

/// The parts of `.git` that hold the history.
const HISTORY: [&str; 7] = ["objects", "refs", "HEAD", "packed-refs", "logs", "index", "modules"];

/// Folders that package managers and builds fill. A repository further down is a copy that they fetch again.
const FETCHED_FOLDERS: &str = "node_modules bower_components vendor Pods Carthage .venv venv site-packages .tox \
    .terraform deps _deps .build build dist out target .cache";

const TEMP_FOLDERS: &str = "tmp .tmp temp .temp";

/// Whether deleting, moving or overwriting `file` loses the history of a repository below one of the roots.
pub(super) fn loses_history(place: &Place, file: &FileUse) -> bool {
    let Some(inside) = place.below_root(&file.path) else { return false };
    let names: Vec<&str> = inside.split('/').collect();
    (0..names.len()).any(|at| {
        let folders = &names[..at];
        may_be_git_folder(folders, names[at])
            && !is_disposable(folders, names[at])
            && takes_history(file, &names[at + 1..])
    })
}

fn may_be_git_folder(folders: &[&str], name: &str) -> bool {
    // Unlike the shell's, the `*` of `find -name '*.git'` matches a leading dot.
    let is_searched_for = folders.last() == Some(&"**") && name.contains("git") && wildcard_match(name, ".git");
    is_searched_for || may_name(name, ".git")
}

/// `vendor/lib/.git` and `dist/.*` are disposable, but `vendor/.git` is a repository that is called `vendor`.
fn is_disposable(folders: &[&str], name: &str) -> bool {
    let Some((_, above_repository)) = folders.split_last() else { return false };
    let containers = if name == ".git" { above_repository } else { folders };
    containers.iter().any(|folder| listed(FETCHED_FOLDERS, folder))
        || folders.iter().any(|folder| listed(TEMP_FOLDERS, folder))
}

/// `inside` is what the path names after `.git`.
fn takes_history(file: &FileUse, inside: &[&str]) -> bool {
    let inside: Vec<&str> = inside.iter().copied().filter(|name| *name != "**").collect();
    match inside.as_slice() {
        [] => file.recursive,
        [part] => HISTORY.iter().any(|history| may_name(part, history)),
        // A submodule's own repository.
        ["modules", .., last] => !last.contains('.') && !listed("config description hooks", last),
        ["refs", "remotes" | "original", ..] => false,
        ["objects" | "refs", .., last] => !last.ends_with(".lock"),
        _ => false,
    }
}
