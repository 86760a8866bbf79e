//! Gives a repository back the objects that it has lost.

use std::path::Path;

use gix::objs::{Kind, Write};

use crate::git;
use crate::saves::contents::Contents;
use crate::saves::git_state::GitError;
use crate::saves::records::Records;

/// Opens a repository as it will be once its objects are back. They are only held in memory.
pub(super) fn preview(path: &Path, records: &Records, contents: &Contents) -> Result<gix::Repository, GitError> {
    put_back(open(path)?.with_object_memory(), path, records, contents)
}

/// Opens a repository, and writes into it the saved objects that it lacks.
pub(super) fn restore(path: &Path, records: &Records, contents: &Contents) -> Result<gix::Repository, GitError> {
    put_back(open(path)?, path, records, contents)
}

fn open(path: &Path) -> Result<gix::Repository, GitError> {
    if path.ancestors().any(Path::is_symlink) {
        return Err(format!("{} now leads through a link", path.display()).into());
    }
    git::open(path).map_err(|why| format!("the repository at {} cannot be opened ({why})", path.display()).into())
}

fn put_back(
    repository: gix::Repository,
    path: &Path,
    records: &Records,
    contents: &Contents,
) -> Result<gix::Repository, GitError> {
    let saved = records.repositories.iter().filter(|saved| saved.path == path);
    for object in saved.flat_map(|saved| &saved.objects) {
        if object.id.kind() != repository.object_hash() {
            return Err("the repository now uses another hash".into());
        }
        if !repository.has_object(object.id) {
            let mut bytes = Vec::new();
            contents.copy(&object.extent, &mut bytes)?;
            repository.objects.write_buf(Kind::from_bytes(object.kind.as_bytes())?, &bytes)?;
        }
    }
    Ok(repository)
}
