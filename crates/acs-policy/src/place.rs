//! Where a call runs: its working directory, its home and its project.

use acs_core::CallContext;
use acs_shell::Place;

use crate::builtin;
use crate::call::Arguments;

/// Assumed when a client names no folder, so that relative paths are in the project.
const ASSUMED_PROJECT: &str = "/project";
const ASSUMED_HOME: &str = "/home/user";
const FOLDER_ARGUMENTS: [&str; 5] = ["cwd", "workdir", "working_directory", "dir_path", "directory"];

pub(crate) fn place(context: &CallContext, arguments: Arguments<'_>) -> Place {
    let named = arguments.text(&FOLDER_ARGUMENTS);
    let start = context.cwd.as_deref().or(context.roots.first().map(String::as_str));
    let start = start.or(named.filter(|folder| folder.starts_with('/'))).unwrap_or(ASSUMED_PROJECT);
    let home = context.home.as_deref().unwrap_or_else(|| home_around(start));

    let unmarked = context.roots.iter().enumerate().filter(|(at, root)| *at == 0 || marked_project(root).is_none());
    let mut roots: Vec<&str> = unmarked.map(|(_, root)| root.as_str()).collect();
    // Our adapters name the home, and send no roots for a session that began there: it has no project.
    let is_ours = context.home.is_some();
    let is_guessed = roots.is_empty();
    if is_guessed {
        roots.push(if is_ours { home } else { start });
    }
    let mut place = Place::new(start, home, &roots);
    if place.roots.first().is_some_and(|root| builtin::is_systems_folder(&place, root, is_guessed)) {
        place.roots.remove(0);
    }
    // Our adapters have already put a tool's own folder in `cwd`.
    if let Some(folder) = arguments.text(&FOLDER_ARGUMENTS[..3]).filter(|_| !is_ours) {
        place.cwd = place.resolve(folder);
    }
    place
}

/// The folder that an item of `roots` marks as a project, if it is such a mark.
pub(crate) fn marked_project(root: &str) -> Option<&str> {
    root.strip_suffix("/.git").or_else(|| root.strip_suffix(r"\.git"))
}

/// `/home/ann` for `/home/ann/app`.
fn home_around(folder: &str) -> &str {
    if folder == "/root" || folder.starts_with("/root/") {
        return "/root";
    }
    let is_in_home = folder.starts_with("/home/") || folder.starts_with("/Users/");
    let end = folder.match_indices('/').nth(2).map_or(folder.len(), |(at, _)| at);
    if is_in_home { &folder[..end] } else { ASSUMED_HOME }
}
