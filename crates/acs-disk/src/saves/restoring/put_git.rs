//! Writes staged content, refs and stashes back, under Git's own locks. No hook runs.

use std::collections::HashSet;
use std::io::BufWriter;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::{Flags, Mode, Stat};
use gix::index::write::{Extensions, Options};
use gix::lock::acquire::Fail;
use gix::refs::Target;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};

use super::steps::SetRef;
use crate::saves::git_state::{self, GitError, STASH};
use crate::saves::records::{SavedStaged, SavedStash};

pub(super) fn stage(repository: &gix::Repository, files: &[SavedStaged]) -> Result<(), GitError> {
    let path = repository.index_path();
    let sharing = repository.refs.shared_repository_permissions;
    let lock = gix::lock::File::acquire_to_update_resource(&path, Fail::Immediately, None, sharing);
    let lock = lock.map_err(|_| format!("{}.lock cannot be taken; is Git running?", path.display()))?;
    let mut index = if path.exists() {
        repository.open_index()?
    } else {
        gix::index::File::from_state(gix::index::State::new(repository.object_hash()), path)
    };
    replace_entries(repository, &mut index, files)?;
    // The cached trees no longer match the entries, and `git commit` would trust them.
    let options = Options { extensions: Extensions::None, ..Options::default() };
    let mut out = BufWriter::new(lock);
    index.write_to(&mut out, options)?;
    out.into_inner().map_err(|error| error.into_error())?.commit().map_err(|error| error.error)?;
    Ok(())
}

fn replace_entries(
    repository: &gix::Repository,
    index: &mut gix::index::State,
    files: &[SavedStaged],
) -> Result<(), GitError> {
    let names: Vec<BString> = files.iter().map(|file| git_state::index_name(&file.path)).collect();
    let replaced: HashSet<&BStr> = names.iter().map(|name| name.as_bstr()).collect();
    let written = index.timestamp().unix_seconds();
    index.remove_entries(|_, name, entry| {
        // Git rereads a file that is no older than the index. A newer index must not hide an edit (racy-git.txt).
        if i64::from(entry.stat.mtime.secs) >= written {
            entry.stat = Stat::default();
        }
        replaced.contains(name)
    });
    for (name, _) in names.iter().zip(files).filter(|(_, file)| !file.stages.is_empty()) {
        if clashes(index, name.as_bstr()) {
            return Err(format!("the index has a file or a folder in the way of {name}").into());
        }
    }
    for (name, file) in names.iter().zip(files) {
        for stage in &file.stages {
            if stage.id.is_empty_blob() {
                repository.write_blob([])?;
            }
            let flags = Flags::from_bits_retain(stage.flags);
            let mode = Mode::from_bits_retain(stage.mode);
            index.dangerously_push_entry(Stat::default(), stage.id, flags, mode, name.as_bstr());
        }
    }
    index.sort_entries();
    Ok(())
}

/// Whether the index has `a` or `a/b/c`, beside which it cannot have `a/b`. A sparse index names a folder `a/`.
fn clashes(index: &gix::index::State, name: &BStr) -> bool {
    let has = |name: &[u8]| index.entry_index_by_path(name.as_bstr()).is_ok();
    let has_parent = name.find_iter("/").any(|slash| has(&name[..slash]) || has(&name[..=slash]));
    has_parent || index.prefixed_entries([name.as_bytes(), b"/"].concat().as_bstr()).is_some()
}

pub(super) fn set_ref(repository: &gix::Repository, set: &SetRef) -> Result<(), GitError> {
    let expected = set.now.map_or(PreviousValue::MustNotExist, |now| PreviousValue::MustExistAndMatch(now.into()));
    update(repository, &set.name, expected, set.tip, "acs undo")
}

/// The stash list is the log of one ref.
pub(super) fn push_stash(repository: &gix::Repository, stash: &SavedStash) -> Result<(), GitError> {
    update(repository, STASH, PreviousValue::Any, stash.commit, &stash.message.replace('\n', " "))
}

fn update(
    repository: &gix::Repository,
    name: &str,
    expected: PreviousValue,
    new: ObjectId,
    message: &str,
) -> Result<(), GitError> {
    let log = LogChange { mode: RefLog::AndReference, force_create_reflog: name == STASH, message: message.into() };
    let edit = RefEdit::new(name.try_into()?, Change::Update { log, expected, new: Target::Object(new) });
    // The log needs a name, and the user may have configured none.
    let time = format!("{} +0000", acs_config::now().millis() / 1000);
    let signature = gix::actor::SignatureRef { name: "acs undo".into(), email: "acs@localhost".into(), time: &time };
    repository.edit_references_as([edit], Some(signature))?;
    Ok(())
}
