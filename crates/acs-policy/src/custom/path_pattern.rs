//! The globs in a rule's `path`.
//!
//! `*` stays within one name and `**` crosses folders. A pattern that names a folder covers what is
//! in it. One that starts with none of `/`, `~` and `$HOME` is relative to the project, and a lone
//! name matches at any depth.

use std::time::Instant;

use acs_shell::{Access, FileUse, Machine, Path, Place, may_name, wildcard_match};

use super::braces::Group;

/// Refuses a pattern that leans on a shell, which would never match.
pub(super) fn check(pattern: &str) -> Result<(), String> {
    let rest = after_home(pattern).unwrap_or(pattern);
    if let Some(variable) = rest.split(['/', '\\']).find(|name| is_variable(name)) {
        return Err(format!("`path` cannot hold the variable {variable}: write the folder out, or start with ~/"));
    }
    if pattern.strip_prefix('~').is_some_and(|user| user.starts_with(char::is_alphabetic)) {
        return Err("`path` cannot name a home by its user: write the folder out, or start with ~/".to_owned());
    }
    if pattern.contains("://") {
        return Err("`path` is for files: write a URL's host as `host`".to_owned());
    }
    if pattern.starts_with('!') {
        return Err(
            "`path` cannot start with `!`: for an exception, put a rule that allows it before this one".to_owned()
        );
    }
    if pattern.trim() != pattern {
        return Err("`path` starts or ends with a blank".to_owned());
    }
    Ok(())
}

/// What follows `$HOME` or `${HOME}` at the start of `pattern`.
pub(super) fn after_home(pattern: &str) -> Option<&str> {
    let rest = pattern.strip_prefix("$HOME").or_else(|| pattern.strip_prefix("${HOME}"))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// `$PWD`, `${dir}`, `$env:TEMP` or `%APPDATA%`, but not the file `$id.tsx`.
fn is_variable(name: &str) -> bool {
    let is_capitals = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    name.contains("${") && !name.contains(',')
        || name.starts_with("$env:")
        || name.strip_prefix('$').is_some_and(is_capitals)
        || name.strip_prefix('%').and_then(|name| name.strip_suffix('%')).is_some_and(is_capitals)
}

/// A file that a rule's patterns are tried on.
pub(super) struct Candidate<'a> {
    file: &'a FileUse,
    place: &'a Place,
    /// Where a relative pattern starts.
    roots: &'a [Path],
    names: Vec<&'a str>,
    stops: bool,
    deadline: Instant,
}

impl<'a> Candidate<'a> {
    /// A rule that `stops` also covers what only may be: a wildcard in the command, or the removal of a folder
    /// above. Past `deadline`, nothing covers the file.
    pub(super) fn new(file: &'a FileUse, place: &'a Place, roots: &'a [Path], stops: bool, deadline: Instant) -> Self {
        Self { file, place, roots, names: file.path.names().collect(), stops, deadline }
    }

    pub(super) fn is_covered_by(&self, pattern: &str) -> bool {
        if Instant::now() >= self.deadline {
            return false;
        }
        let Some(Group { before, choices, after }) = Group::first(pattern) else { return self.fits(pattern) };
        // A folder covers what is in it, so if the one before the braces does not fit, no choice will.
        let folder = before.rsplit_once('/').map_or("", |(folder, _)| folder.trim_end_matches('/'));
        if folder.contains('/') && !folder.starts_with('/') && !pattern.contains("..") && !self.fits(folder) {
            return false;
        }
        choices.iter().any(|choice| self.is_covered_by(&format!("{before}{choice}{after}")))
    }

    fn fits(&self, pattern: &str) -> bool {
        let Self { file, place, ref names, stops, .. } = *self;
        let takes_folder = stops && file.recursive && matches!(file.access, Access::Delete | Access::Move);
        // What `find . -exec cat {} +` reads is a walk's to say, and not the `**` that stands for it.
        let loosely = stops && (file.access.changes() || file.path.search_start().is_none());
        let fits = |full: &Path| matches(&full.names().collect::<Vec<_>>(), names, loosely, takes_folder);
        let is_lone_name = !pattern.trim_end_matches('/').contains('/');
        if pattern.starts_with(['/', '~']) || after_home(pattern).is_some() {
            fits(&place.resolve(pattern))
        } else if stops && (is_lone_name || pattern.starts_with("**/")) && !place.in_project(&file.path) {
            fits(&place.resolve(&format!("/**/{pattern}")))
        } else {
            let from_root = if is_lone_name { &format!("**/{pattern}") } else { pattern };
            // Whoever allows `data/**` means the project's, and not that of `ssh prod rm -r ~/project/data`.
            let is_here = file.path.machine().shares_files_with(&Machine::Local);
            (stops || is_here) && self.roots.iter().any(|root| fits(&root.join(from_root)))
        }
    }
}

pub(super) fn matches(pattern: &[&str], names: &[&str], loosely: bool, takes_folder: bool) -> bool {
    // Before the first `**`, a folder above the pattern holds what it names.
    let fixed = pattern.iter().take_while(|part| **part != "**").count();
    let agree = |at: usize, name: &str| {
        wildcard_match(pattern[at], name)
            || (loosely && (at < fixed || !name.starts_with('*')) && may_name(name, pattern[at]))
    };
    if !names.iter().take(fixed).enumerate().all(|(at, name)| agree(at, name)) {
        return false;
    }
    if names.len() < fixed {
        return takes_folder;
    }
    // `reached[n]` says that the first `n` parts can match the names so far.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    for name in names.iter().map(Some).chain([None]) {
        for at in 0..pattern.len() {
            reached[at + 1] |= reached[at] && pattern[at] == "**";
        }
        // A pattern that names a folder covers what is in it.
        if reached[pattern.len()] {
            return true;
        }
        let Some(name) = name else { break };
        for at in (0..pattern.len()).rev() {
            reached[at + 1] |= reached[at] && agree(at, name);
            reached[at] &= pattern[at] == "**";
        }
    }
    false
}
