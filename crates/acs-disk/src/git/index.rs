//! Reads a repository's index, and compares its entries with the files and with `HEAD`.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use acs_config::{file, os};
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::{Flags, Mode, stat};
use gix::index::extension::Tree as CachedTree;
use gix::index::{Entry, State};
use gix::{ObjectId, Repository};

use super::trees;
use crate::unseen::{Deadline, Seen, Unseen};

/// A larger file whose times have changed is taken to be edited, unread.
const MAX_HASHED_BYTES: u64 = 64 << 20;
const MOST_CACHED: usize = 4;

/// The indexes that were read last. One of 60,000 files takes longer to read than an edit takes to judge.
static CACHE: Mutex<Vec<(PathBuf, file::Version, Arc<State>)>> = Mutex::new(Vec::new());

pub(super) fn read(repository: &Repository) -> Seen<Arc<State>> {
    let path = repository.index_path();
    let Some(version) = file::Version::of(&path) else {
        crate::files::metadata(&path)?;
        return Ok(Arc::new(State::new(repository.object_hash())));
    };
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., index)) = cache().iter().find(|(known, seen, _)| *known == path && *seen == version) {
        return Ok(Arc::clone(index));
    }
    let index = Arc::new(State::from(repository.open_index()?));
    if index.is_sparse() {
        return Err(Unseen("the repository has a sparse index, which this release cannot read".into()));
    }
    let mut cache = cache();
    cache.retain(|(known, ..)| *known != path);
    cache.insert(0, (path, version, Arc::clone(&index)));
    cache.truncate(MOST_CACHED);
    Ok(index)
}

/// The places of the entries in `folder`, at any depth.
pub(super) fn below(index: &State, folder: &BStr) -> Range<usize> {
    let prefix = trees::join(folder, "".into());
    let entries = index.entries();
    let first = entries.partition_point(|entry| entry.path(index) < prefix.as_bstr());
    first..first + entries[first..].partition_point(|entry| entry.path(index).starts_with(&prefix))
}

/// Whether the file at `path` is as `entry` has it. `assume-unchanged` is not believed.
pub(super) fn matches_file(index: &State, entry: &Entry, path: &Path, found: &Metadata) -> bool {
    let is_unsettled = entry.stage_raw() != 0 || entry.flags.contains(Flags::INTENT_TO_ADD);
    // Git notes a size of 0 when it wants the contents compared.
    let has_other_size = entry.stat.size != 0 && u64::from(entry.stat.size) != found.len() % (1 << 32);
    if is_unsettled || has_other_size || found.is_dir() {
        return false;
    }
    let modified = time(entry.stat.mtime);
    // A file that was written in the same instant as the index may have changed again within that instant.
    let is_untouched = found.modified().is_ok_and(|now| now == modified)
        && os::git_ctime(found) == time(entry.stat.ctime)
        && modified < SystemTime::from(index.timestamp())
        && (entry.stat.size != 0 || entry.id.is_empty_blob());
    is_untouched || holds(path, found, entry.id)
}

/// Whether `chmod +x` or `-x` was run on the file.
pub(super) fn has_other_mode(entry: &Entry, found: &Metadata) -> bool {
    found.is_file() && os::is_executable(found) != (entry.mode == Mode::FILE_EXECUTABLE)
}

/// Whether the file's contents are those of `blob`, but for the line endings that Git may convert.
pub(super) fn holds(path: &Path, found: &Metadata, blob: ObjectId) -> bool {
    let read = if found.is_symlink() {
        fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes())
    } else {
        file::read(path, MAX_HASHED_BYTES)
    };
    let Ok(bytes) = read else { return false };
    let is_blob = |bytes: &[u8]| gix::objs::compute_hash(blob.kind(), gix::objs::Kind::Blob, bytes).ok() == Some(blob);
    is_blob(&bytes) || (bytes.contains_str("\r\n") && is_blob(&bytes.replace("\r\n", "\n")))
}

/// The files that differ between `head`, which is a tree, and the index.
pub(super) fn staged(
    repository: &Repository,
    index: &State,
    head: Option<ObjectId>,
    deadline: Deadline,
) -> Seen<BTreeSet<BString>> {
    let mut staged = BTreeSet::new();
    let mut is_as_in_head = vec![false; index.entries().len()];
    let mut pending: Vec<(BString, Option<ObjectId>, Option<&CachedTree>)> =
        vec![(BString::default(), head, index.tree())];
    while let Some((folder, tree, cached)) = pending.pop() {
        deadline.check()?;
        // The index remembers the tree of each folder in which nothing was staged.
        if cached.is_some_and(|cached| cached.num_entries.is_some() && Some(cached.id) == tree) {
            is_as_in_head[below(index, folder.as_ref())].fill(true);
            continue;
        }
        for (name, entry) in trees::list(repository, tree)? {
            let path = trees::join(folder.as_ref(), name.as_ref());
            if let Some(subtree) = trees::subtree(Some(&entry)) {
                let children = cached.into_iter().flat_map(|cached| &cached.children);
                pending.push((path, Some(subtree), children.into_iter().find(|child| name == child.name.as_slice())));
                continue;
            }
            match index.entry_index_by_path(path.as_ref()) {
                Ok(at) if index.entry(at).id == entry.1 => is_as_in_head[at] = true,
                _ if trees::blob(Some(&entry)).is_some() => _ = staged.insert(path),
                _ => {}
            }
        }
    }
    for (entry, is_as_in_head) in index.entries().iter().zip(is_as_in_head) {
        if !is_as_in_head && entry.mode != Mode::COMMIT {
            staged.insert(entry.path(index).to_owned());
        }
    }
    Ok(staged)
}

fn time(time: stat::Time) -> SystemTime {
    UNIX_EPOCH + Duration::new(time.secs.into(), time.nsecs)
}
