//! Where a call runs: its platform, its working directory, its home and its project.

use acs_core::call::{Platform, ProjectRoot, ToolCall};
use acs_shell::{Path, Place};

use crate::system::is_systems_folder;

/// Assumed when a client names no folder, so that relative paths are in the project.
const ASSUMED_PROJECT: &str = "/project";
const ASSUMED_HOME: &str = "/home/user";

pub(crate) fn place(call: &ToolCall<'_>) -> Place {
    let context = call.context;
    let in_arguments = call.arguments.any_folder().filter(|folder| folder.starts_with('/'));
    let first_root = context.roots.first().map(String::as_str);
    let start = context.cwd.as_deref().or(first_root).or(in_arguments).unwrap_or(ASSUMED_PROJECT);
    let home = context.home.as_deref().unwrap_or_else(|| home_around(start));
    let platform = context.platform.unwrap_or_else(|| match Platform::of_folder(first_root.unwrap_or(start)) {
        Platform::Other => Platform::of_folder(home),
        known => known,
    });

    let mut roots = Vec::new();
    for root in context.project_roots() {
        if let ProjectRoot::Folder(folder) = root {
            roots.push(folder);
        }
    }
    // Our adapters name the home, and send no roots for a session that began there: it has no project.
    let is_from_adapter = context.home.is_some();
    let is_guessed = roots.is_empty();
    if is_guessed {
        roots.push(if is_from_adapter { home } else { start });
    }
    let mut place = Place::new(platform, start, home, &roots);
    if place.roots.first().is_some_and(|root| is_systems_folder(&place, root, is_guessed)) {
        place.roots.remove(0);
    }
    if let Some(temp) = &context.temp {
        place.set_temp(temp);
    }
    // Our adapters have already put a built-in shell's own folder in `cwd`.
    if !is_from_adapter && let Some(folder) = call.arguments.working_folder() {
        place.cwd = place.resolve(folder);
    }
    place
}

/// The roots that must not be lost whole: the first, those around it, and those that the client marks. The others are
/// worktrees, the host's notes and the user's own additions.
pub(crate) fn projects(call: &ToolCall<'_>, place: &Place) -> Vec<Path> {
    let mut projects: Vec<Path> = place.roots.iter().filter(|root| place.roots[0].is_within(root)).cloned().collect();
    for root in call.context.project_roots() {
        if let ProjectRoot::Project(folder) = root {
            projects.push(place.resolve(folder));
        }
    }
    projects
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
