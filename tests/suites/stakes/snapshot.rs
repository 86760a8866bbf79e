//! All that an undo must bring back.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use acs_tests::run;

use crate::scene::Scene;

/// The gate's own folders, Git's, and what is rebuildable.
const LEFT_OUT: [&str; 6] = [".config", ".local", ".git", "origin", "node_modules", "dist"];
const GIT_STATE: &str = "git for-each-ref refs/heads; git stash list --format=%H; git ls-files --stage";

pub(crate) struct Snapshot {
    /// The mode, and a file's bytes or a link's target.
    files: BTreeMap<PathBuf, (u32, Vec<u8>)>,
    git: String,
}

impl Snapshot {
    pub(crate) fn of(scene: &Scene) -> Self {
        let mut files = BTreeMap::new();
        add_folder(&scene.sandbox.home, &mut files);
        Self { files, git: run(scene.sandbox.command("sh").args(["-c", GIT_STATE]), "").stdout }
    }

    /// What `self` has and `later` lacks. An undo deletes nothing, so `later` may have more.
    pub(crate) fn missing_from(&self, later: &Self) -> Vec<String> {
        let files = self.files.iter().filter(|(path, was)| later.files.get(*path) != Some(was));
        let git = self.git.lines().filter(|line| !later.git.contains(line));
        files.map(|(path, _)| path.display().to_string()).chain(git.map(str::to_owned)).collect()
    }
}

fn add_folder(folder: &Path, files: &mut BTreeMap<PathBuf, (u32, Vec<u8>)>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if LEFT_OUT.iter().any(|name| entry.file_name() == *name) {
            continue;
        }
        let path = entry.path();
        let found = entry.metadata().unwrap();
        let bytes = if found.is_symlink() {
            fs::read_link(&path).unwrap().into_os_string().into_encoded_bytes()
        } else if found.is_file() {
            fs::read(&path).unwrap()
        } else if found.is_dir() {
            add_folder(&path, files);
            Vec::new()
        } else {
            continue;
        };
        files.insert(path, (found.permissions().mode(), bytes));
    }
}
