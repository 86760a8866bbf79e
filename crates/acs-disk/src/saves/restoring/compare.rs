//! Works out the steps that bring a save back. Nothing is written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::compare_files::Disk;
use super::steps::{Problem, Put, Steps};
use super::{checkout, compare_git, objects};
use crate::saves::contents::Contents;
use crate::saves::git_state::GitError;
use crate::saves::records::{Body, Node, Records, SavedRepository};

pub(super) fn all(records: &Records, contents: &Contents) -> (Steps, Disk) {
    let mut steps = Steps::default();
    let mut disk = Disk::compare(records, &mut steps);
    for saved in &records.repositories {
        if !brings_back_repository(&steps, &saved.path) {
            repository(saved, records, contents, &mut disk, &mut steps);
        }
    }
    refuse_lost_references(records, contents, &mut steps);
    steps.puts.sort_by(|one, other| one.entry.path.cmp(&other.entry.path));
    (steps, disk)
}

pub(super) fn repository(
    saved: &SavedRepository,
    records: &Records,
    contents: &Contents,
    disk: &mut Disk,
    steps: &mut Steps,
) {
    let repository = match objects::preview(&saved.path, records, contents) {
        Ok(repository) => repository,
        Err(why) => return compare_git::refuse_all(saved, &why, steps),
    };
    let mut git = compare_git::compare(saved, &repository, steps);
    if let Err(why) = checkout::follow_head(&repository, records, disk, &mut git, steps) {
        steps.problems.push(Problem::new(format!("the committed files of {}", saved.path.display()), why));
    }
    if !(git.staged.is_empty() && git.refs.is_empty() && git.stashes.is_empty()) {
        steps.repositories.push(git);
    }
}

/// Whether the steps restore the repository's own `.git`, as after `rm -rf .git`. It can be read only after them.
pub(super) fn brings_back_repository(steps: &Steps, repository: &Path) -> bool {
    let git_folder = repository.join(".git");
    let is_moved = steps.moves.iter().any(|step| git_folder.starts_with(&step.moved.from));
    is_moved || steps.puts.iter().any(|put| put.entry.path == git_folder && !put.overwrites)
}

fn refuse_lost_references(records: &Records, contents: &Contents, steps: &mut Steps) {
    // `None` for a repository that is not back yet.
    let mut repositories: HashMap<PathBuf, Option<Result<gix::Repository, GitError>>> = HashMap::new();
    let mut why_lost = |put: &Put| {
        let Node::File(_, Body::Reference { repository, blob, .. }) = &put.entry.node else { return None };
        let open =
            || (!brings_back_repository(steps, repository)).then(|| objects::preview(repository, records, contents));
        match repositories.entry(repository.clone()).or_insert_with(open).as_ref()? {
            Ok(opened) if blob.kind() == opened.object_hash() && opened.has_object(blob) => None,
            Ok(_) => Some(format!("it was kept as Git's blob {blob}, which the repository no longer has")),
            Err(why) => Some(format!("it was kept as Git's blob {blob}, and {why}")),
        }
    };
    let reasons: Vec<Option<String>> = steps.puts.iter().map(&mut why_lost).collect();
    for (put, why) in std::mem::take(&mut steps.puts).into_iter().zip(reasons) {
        match why {
            Some(why) => steps.problems.push(Problem::new(put.entry.path.display(), why)),
            None => steps.puts.push(put),
        }
    }
}
