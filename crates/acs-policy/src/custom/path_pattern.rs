//! The globs in a rule's `path`.
//!
//! `*` stays within one name and `**` crosses folders. A pattern that names a folder covers what is
//! in it. One that starts with neither `/` nor `~` is relative to the project, and a lone name
//! matches at any depth.

use acs_shell::{Access, FileUse, Path, Place, wildcard_match};

/// Whether `file` is covered by `pattern`. A rule that `stops` also covers what only may be: a
/// wildcard in the command, or the removal of a folder above.
pub(super) fn covers(pattern: &str, file: &FileUse, place: &Place, stops: bool) -> bool {
    if let Some((before, rest)) = pattern.split_once('{')
        && let Some((choices, after)) = rest.split_once('}')
        && pattern.matches('{').count() <= 4
    {
        return choices.split(',').any(|choice| covers(&format!("{before}{choice}{after}"), file, place, stops));
    }
    let names: Vec<&str> = file.path.components().collect();
    let takes_folder = stops && file.recursive && matches!(file.access, Access::Delete | Access::Move);
    let fits = |full: &Path| matches(&full.components().collect::<Vec<_>>(), &names, stops, takes_folder);
    let is_lone_name = !pattern.trim_end_matches('/').contains('/');
    if pattern.starts_with(['/', '~']) {
        fits(&place.resolve(pattern))
    } else if stops && (is_lone_name || pattern.starts_with("**/")) && !place.in_project(&file.path) {
        fits(&place.resolve(&format!("/**/{pattern}")))
    } else {
        place
            .roots
            .iter()
            .any(|root| fits(&root.join(&if is_lone_name { format!("**/{pattern}") } else { pattern.to_owned() })))
    }
}

/// At most how many plain patterns the braces in `pattern` stand for.
pub(super) fn alternatives(pattern: &str) -> usize {
    pattern.split('{').skip(1).map(|group| 1 + group.matches(',').count()).fold(1, usize::saturating_mul)
}

fn matches(pattern: &[&str], names: &[&str], loosely: bool, takes_folder: bool) -> bool {
    // Before the first `**`, a folder above the pattern holds what it names.
    let fixed = pattern.iter().take_while(|part| **part != "**").count();
    let agree = |at: usize, name: &str| {
        wildcard_match(pattern[at], name)
            || (loosely && (at < fixed || !name.starts_with('*')) && Path::may_name(name, pattern[at]))
    };
    if takes_folder && names.len() < fixed && names.iter().enumerate().all(|(at, name)| agree(at, name)) {
        return true;
    }
    // `reached[n]` says that the first `n` parts can match the names so far.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    for name in names.iter().map(Some).chain([None]) {
        for at in 0..pattern.len() {
            reached[at + 1] |= reached[at] && pattern[at] == "**";
        }
        let Some(name) = name.filter(|_| !reached[pattern.len()]) else { break };
        for at in (0..pattern.len()).rev() {
            reached[at + 1] |= reached[at] && agree(at, name);
            reached[at] &= pattern[at] == "**";
        }
    }
    reached[pattern.len()]
}
