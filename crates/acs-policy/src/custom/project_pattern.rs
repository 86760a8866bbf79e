//! The patterns in a rule's `project`: a folder such as `~/work/shop`, or only its last names, such as `shop`.

use acs_shell::{Machine, Path, wildcard_match};

use super::path_pattern::after_home;
use crate::call::AnalyzedCall;

/// Whether a call belongs to the project that `pattern` names.
///
/// Read `broadly`, it does if the session is in that project, or if the call reaches into it from another. Otherwise
/// the session must be in it, and so must every command: `cd ../other && git push` is not covered.
pub(super) fn matches(call: &AnalyzedCall<'_>, pattern: &str, broadly: bool) -> bool {
    let place = &call.place;
    let is_absolute = pattern.starts_with(['/', '~']) || pattern.contains(':') || after_home(pattern).is_some();
    let folder = place.resolve(&if is_absolute { pattern.to_owned() } else { format!("/{pattern}") });
    let wanted: Vec<&str> = folder.names().filter(|name| *name != "**").collect();
    let is_inside = |path: &Path| {
        let names: Vec<&str> = path.names().collect();
        let starts = if is_absolute { 1 } else { names.len() };
        let is_local = path.machine().shares_files_with(&Machine::Local);
        is_local && names.windows(wanted.len().max(1)).take(starts).any(|names| agree(&wanted, names))
    };
    let commands = call.facts.commands.iter().filter(|command| !command.is_elsewhere());
    let mut folders = commands.clone().flat_map(|command| command.folder.iter().chain(&command.subject.repository));

    if broadly {
        let files = commands.flat_map(|command| &command.files).map(|file| &file.path);
        let mut paths = call.projects.iter().chain([&place.cwd]).chain(folders).chain(files);
        // `project = "api"` is not about the folder `src/api` of another project.
        let is_in_subfolder =
            |path: &Path| !is_absolute && place.in_project(path) && !call.projects.iter().any(is_inside);
        return paths.any(|path| is_inside(path) && !is_in_subfolder(path));
    }
    let is_session_inside = place.roots.first().is_some_and(is_inside);
    is_session_inside && is_inside(&place.cwd) && folders.all(is_inside)
}

fn agree(patterns: &[&str], names: &[&str]) -> bool {
    patterns.iter().zip(names).all(|(pattern, name)| wildcard_match(pattern, name))
}
