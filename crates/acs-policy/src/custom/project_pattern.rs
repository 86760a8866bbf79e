//! The patterns in a rule's `project`: a folder such as `~/work/shop`, or only its last names, such as `shop`.

use acs_shell::{Command, Machine, Path, Place, listed, wildcard_match};

use super::format::Rule;
use super::path_pattern::after_home;
use crate::call::AnalyzedCall;

/// Options by which programs are sent to another folder: `make -C ../shop`.
const FOLDER_OPTIONS: &str = "-C --directory --prefix --cwd --dir --chdir -chdir --project-directory";

/// One pattern, as a call's place reads it.
struct Project<'a> {
    place: &'a Place,
    /// With a pattern such as `shop`, that name is at the top.
    folder: Path,
    is_absolute: bool,
}

impl Rule {
    /// Whether a call belongs to its `project`, if it has one.
    ///
    /// Read `broadly`, it does if the session is in that project, or if the call reaches into it from another.
    /// Otherwise the session must be in it, and so must every command: `cd ../other && git push` is not covered.
    pub(crate) fn matches_project(&self, call: &AnalyzedCall<'_>, broadly: bool) -> bool {
        let is_it =
            |project: Project<'_>| if broadly { project.is_reached_by(call) } else { project.holds_all_of(call) };
        self.project.is_none() || self.projects(&call.place).any(is_it)
    }

    /// The folders in which its relative `path` starts. They may have wildcards.
    pub(super) fn path_roots(&self, call: &AnalyzedCall<'_>) -> Vec<Path> {
        let place = &call.place;
        let mut roots: Vec<Path> = self.projects(place).map(|project| project.as_pattern()).collect();
        // The session may be in a worktree of that project.
        let is_own = |project: Project<'_>| call.projects.iter().any(|root| project.holds(root));
        if self.project.is_none() || self.projects(place).any(is_own) {
            roots.extend(place.roots.iter().cloned());
        }
        roots
    }

    fn projects<'a>(&'a self, place: &'a Place) -> impl Iterator<Item = Project<'a>> {
        self.project.iter().flat_map(|patterns| patterns.plain()).map(move |pattern| {
            let is_absolute = pattern.starts_with(['/', '~']) || pattern.contains(':') || after_home(pattern).is_some();
            let pattern = pattern.trim_end_matches("/**").trim_start_matches("**/");
            let folder = place.resolve(&if is_absolute { pattern.to_owned() } else { format!("/{pattern}") });
            Project { place, folder, is_absolute }
        })
    }
}

impl Project<'_> {
    fn as_pattern(&self) -> Path {
        let anywhere = || self.place.resolve("/**").join(&self.folder.names().collect::<Vec<_>>().join("/"));
        if self.is_absolute { self.folder.clone() } else { anywhere() }
    }

    fn holds(&self, path: &Path) -> bool {
        let wanted: Vec<&str> = self.folder.names().collect();
        // `project = "ann"` is not all that is in `/home/ann`.
        let home = &self.place.home;
        let skipped = if !self.is_absolute && path.is_within(home) { home.names().count() } else { 0 };
        let names: Vec<&str> = path.names().skip(skipped).collect();
        let agree = |names: &[&str]| wanted.iter().zip(names).all(|(pattern, name)| wildcard_match(pattern, name));
        let starts = if self.is_absolute { 1 } else { names.len() };
        path.machine().shares_files_with(&Machine::Local) && names.windows(wanted.len().max(1)).take(starts).any(agree)
    }

    fn is_reached_by(&self, call: &AnalyzedCall<'_>) -> bool {
        if call.projects.iter().any(|root| self.holds(root)) {
            return true;
        }
        // `project = "api"` is not about the folder `src/api` of another project.
        let is_in_it = |path: &Path| self.holds(path) && (self.is_absolute || !self.place.in_project(path));
        // `grep -r email ~`
        let is_above_it = |path: &Path| self.is_absolute && path.may_hold(&self.folder);
        let mut files = local_commands(call).flat_map(|command| &command.files);
        is_in_it(&self.place.cwd)
            || local_commands(call).flat_map(folders_of).any(|folder| is_in_it(&folder))
            || files.any(|file| is_in_it(&file.path) || (file.recursive && is_above_it(&file.path)))
    }

    fn holds_all_of(&self, call: &AnalyzedCall<'_>) -> bool {
        let is_session_inside = self.place.roots.first().is_some_and(|start| self.holds(start));
        let mut folders = local_commands(call).flat_map(folders_of);
        is_session_inside && self.holds(&self.place.cwd) && folders.all(|folder| self.holds(&folder))
    }
}

fn local_commands<'c>(call: &'c AnalyzedCall<'_>) -> impl Iterator<Item = &'c Command> {
    call.facts.commands.iter().filter(|command| !command.is_elsewhere())
}

/// The folders in which `command` works.
fn folders_of(command: &Command) -> Vec<Path> {
    let Some(own) = &command.folder else { return Vec::new() };
    let mut folders = vec![own.clone()];
    folders.extend(command.subject.repository.iter().chain(&command.subject.work_tree).cloned());
    for pair in command.argv.windows(2) {
        match pair[1].split_once('=') {
            Some((option, folder)) if listed(FOLDER_OPTIONS, option) => folders.push(own.join(folder)),
            _ if listed(FOLDER_OPTIONS, &pair[0]) => folders.push(own.join_word(&pair[1])),
            _ => {}
        }
    }
    folders
}
