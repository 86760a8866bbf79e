//! Reads the parts of a repository that both saving and restoring need.

use std::path::Path;

use gix::ObjectId;
use gix::bstr::BString;
use gix::index::entry::Flags;

use super::records::Stage;

pub(super) const STASH: &str = "refs/stash";

/// An error of gix, or a reason of our own.
pub(super) type GitError = Box<dyn std::error::Error + Send + Sync>;

/// `src\a.rs` as the index spells it, `src/a.rs`.
pub(super) fn index_name(path: &Path) -> BString {
    let parts: Vec<&[u8]> = path.iter().map(|part| part.as_encoded_bytes()).collect();
    parts.join(&b'/').into()
}

/// What the index holds for the file at `path`.
pub(super) fn stages(index: &gix::index::State, path: &Path) -> Vec<Stage> {
    let kept = Flags::STAGE_MASK | Flags::EXTENDED | Flags::ASSUME_VALID | Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE;
    let range = index.entry_range(index_name(path).as_ref()).unwrap_or_default();
    let entries = index.entries()[range].iter();
    entries.map(|entry| Stage { id: entry.id, mode: entry.mode.bits(), flags: (entry.flags & kept).bits() }).collect()
}

/// The commits of `git stash list`, oldest first.
pub(super) fn stash_list(repository: &gix::Repository) -> Result<Vec<ObjectId>, GitError> {
    let Some(stash) = repository.try_find_reference(STASH)? else { return Ok(Vec::new()) };
    let mut log = stash.log_iter();
    let lines = log.all()?.into_iter().flatten();
    Ok(lines.flatten().map(|line| line.new_oid()).collect())
}
