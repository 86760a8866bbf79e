//! Finds "the project": the folders in which an agent may work freely.
//!
//! Git's own files are read, and git is never run. They are in the agent's reach, so a worktree
//! counts only if both ends of the link name each other.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use acs_core::call::ProjectRoot;
use serde::{Deserialize, Serialize};

use crate::host::Places;
use crate::{added_folders, paths};

const MAX_WORKTREES: usize = 64;
const MAX_LINK_BYTES: u64 = 4096;

/// What is found once, when a session opens. It does not follow `cd`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Project {
    /// Where the session began.
    pub(crate) folder: Option<String>,
    /// The top of the Git work tree, if the session began below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) work_tree: Option<String>,
    roots: Vec<String>,
    /// The `.git` folders, whose worktrees can change during the session.
    repositories: Vec<String>,
    /// Where the host's settings really are.
    pub(crate) settings: Vec<String>,
}

impl Project {
    pub(crate) fn find(places: &Places, cwd: Option<&str>, home: &str) -> Self {
        let named = places.projects.iter().map(|folder| paths::absolute(folder, None, home));
        let mut folders: Vec<String> = named.filter(|folder| paths::is_absolute(folder)).collect();
        if folders.is_empty() {
            folders.extend(cwd.map(str::to_owned));
        }
        let mut project = Self { folder: folders.first().cloned(), ..Self::default() };
        for folder in &folders {
            project.add_root(Path::new(folder), home);
            project.add_repository(Path::new(folder), home);
        }
        let base = PathBuf::from(project.folder.as_deref().unwrap_or(home));
        for folder in added_folders::find(&places.added, &base, home) {
            project.add_root(&folder, home);
        }
        project.mark_other_projects();
        for folder in places.workspaces.iter().filter(|folder| folder.is_absolute()) {
            project.add_root(folder, home);
        }
        project.settings = places.settings.iter().flat_map(|path| paths::with_target(&base.join(path))).collect();
        project
    }

    pub(crate) fn first_root(&self) -> Option<&str> {
        self.roots.first().map(String::as_str)
    }

    /// The roots as of now: those found at the start, today's worktrees, and the user's own.
    pub(crate) fn roots(&self, configured: &[PathBuf], home: &str) -> Vec<String> {
        let mut roots = self.roots.clone();
        let worktrees = self.repositories.iter().flat_map(|repository| worktrees(Path::new(repository)));
        for folder in worktrees.chain(configured.iter().cloned()) {
            admit(&mut roots, paths::text(&folder), home);
        }
        // One of the user's own that is a repository is a project too, and gets its mark.
        for folder in configured.iter().filter(|folder| !holds_home(&paths::text(folder), home)) {
            if folder.join(".git").is_dir() {
                admit(&mut roots, ProjectRoot::Project(&paths::text(folder)).to_wire(), home);
            }
        }
        roots
    }

    /// Tells the roots that are projects from notes and worktrees, which may be deleted whole, by marking them.
    /// A session in `~/app/src` needs no mark for `~/app`: the Guardian takes a root around the first for a project.
    fn mark_other_projects(&mut self) {
        let others = self.roots.iter().filter(|root| !Path::new(&self.roots[0]).starts_with(root));
        let marks: Vec<String> = others.map(|root| ProjectRoot::Project(root).to_wire()).collect();
        self.roots.extend(marks);
    }

    fn add_root(&mut self, folder: &Path, home: &str) {
        // A link to the home is the home.
        if !paths::with_target(folder).any(|spelling| holds_home(&spelling, home)) {
            paths::with_target(folder).for_each(|spelling| admit(&mut self.roots, spelling, home));
        }
    }

    fn add_repository(&mut self, folder: &Path, home: &str) {
        let below_home = folder.ancestors().take_while(|top| top.is_absolute() && !holds_home(&paths::text(top), home));
        let Some((top, marker)) = below_home.map(|top| (top, top.join(".git"))).find(|(_, marker)| marker.exists())
        else {
            return;
        };
        if top != folder && self.folder.as_deref().map(Path::new) == Some(folder) {
            self.work_tree = Some(paths::text(top));
        }
        self.add_root(top, home);
        let Some(repository) = (if marker.is_dir() { Some(marker) } else { repository_of_worktree(&marker) }) else {
            return;
        };
        // A bare repository has no work tree of its own.
        if repository.ends_with(".git")
            && let Some(main) = repository.parent()
        {
            self.add_root(main, home);
        }
        self.repositories.push(paths::text(&repository));
    }
}

fn admit(roots: &mut Vec<String>, root: String, home: &str) {
    if !holds_home(&root, home) && !roots.contains(&root) {
        roots.push(root);
    }
}

/// Whether `folder` is the home or one of its ancestors, by its text or behind a `..`.
fn holds_home(folder: &str, home: &str) -> bool {
    let resolved = if folder.contains("..") { fs::canonicalize(folder).ok() } else { None };
    Path::new(home).starts_with(resolved.as_deref().unwrap_or(Path::new(folder)))
}

/// The main repository of the worktree whose `.git` file is `marker`.
fn repository_of_worktree(marker: &Path) -> Option<PathBuf> {
    let entry = follow(marker)?;
    let repository = entry.parent().filter(|list| list.ends_with("worktrees"))?.parent()?;
    (follow(&entry.join("gitdir"))? == marker.canonicalize().ok()?).then(|| repository.to_owned())
}

fn worktrees(repository: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(repository.join("worktrees")).into_iter().flatten().flatten();
    entries.take(MAX_WORKTREES).filter_map(|entry| {
        let marker = follow(&entry.path().join("gitdir")).filter(|marker| marker.ends_with(".git"))?;
        let links_back = follow(&marker)? == entry.path().canonicalize().ok()?;
        if links_back { marker.parent().map(Path::to_owned) } else { None }
    })
}

/// The real path that one of git's link files names.
fn follow(link: &Path) -> Option<PathBuf> {
    let mut text = String::new();
    // Opening a FIFO would hang.
    if !link.is_file() {
        return None;
    }
    let file = fs::File::open(link).ok()?;
    file.take(MAX_LINK_BYTES).read_to_string(&mut text).ok()?;
    link.parent()?.join(text.trim_start_matches("gitdir:").trim()).canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roots_from(home: &Path, cwd: &str) -> Vec<String> {
        let cwd = paths::text(&home.join(cwd));
        let home = paths::text(home);
        let roots = Project::find(&Places::default(), Some(&cwd), &home).roots(&[], &home);
        roots.iter().map(|root| root.replace(&home, "~")).collect()
    }

    fn write(path: PathBuf, text: String) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[test]
    fn the_repository_and_its_true_worktrees_are_roots() {
        let scratch = tempfile::tempdir().unwrap();
        let home = &scratch.path().canonicalize().unwrap();
        let shown = home.display();
        write(home.join("main/.git/worktrees/side/gitdir"), format!("{shown}/side/.git\n"));
        write(home.join("side/.git"), format!("gitdir: {shown}/main/.git/worktrees/side\n"));
        // Claimed from inside the project alone.
        write(home.join("main/.git/worktrees/forged/gitdir"), format!("{shown}/other/.git\n"));
        write(home.join("other/.git/HEAD"), String::new());
        write(home.join("claims/.git"), format!("gitdir: {shown}/main/.git/worktrees/side\n"));

        assert_eq!(roots_from(home, "main/src"), ["~/main/src", "~/main", "~/side"]);
        assert_eq!(roots_from(home, "side"), ["~/side", "~/main", "~/main/.git"]);
        assert_eq!(roots_from(home, "claims"), ["~/claims"]);
    }

    #[test]
    fn the_home_and_its_ancestors_are_never_roots() {
        let scratch = tempfile::tempdir().unwrap();
        let home = &scratch.path().canonicalize().unwrap().join("home");
        write(home.join(".git/HEAD"), String::new());
        write(home.join("notes/a.txt"), String::new());

        assert_eq!(roots_from(home, "notes"), ["~/notes"]);
        for cwd in ["", "..", "notes/..", "/"] {
            assert_eq!(roots_from(home, cwd), [""; 0], "{cwd}");
        }
    }
}
