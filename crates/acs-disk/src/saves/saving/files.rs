//! Saves files, links, folders and moves.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use acs_config::os;

use crate::saves::contents::ContentsWriter;
use crate::saves::error::{SaveError, in_time, is_absent};
use crate::saves::plan::{Blob, Fate, Item, Thing};
use crate::saves::records::{Body, Node, Records, SavedEntry, SavedMove};
use crate::saves::renames::Renames;
use crate::saves::stat::{Attributes, Identity};

#[derive(Default)]
pub(super) struct Files {
    /// A folder comes before what it holds.
    pub(super) found: BTreeMap<PathBuf, Found>,
    moves: Vec<SavedMove>,
    renames: Renames,
    /// The file that the item before this one moves over, if it has not been named yet.
    just_replaced: Option<PathBuf>,
}

/// A file, link or folder that exists.
pub(super) struct Found {
    pub(super) metadata: Metadata,
    pub(super) is_users: bool,
    is_deleted: bool,
    pub(super) committed: Option<Blob>,
    /// Whether `committed` stands in for a copy.
    pub(super) is_reference: bool,
}

impl Files {
    pub(super) fn of(items: &[Item], deadline: Instant) -> Result<Self, SaveError> {
        let mut files = Self::default();
        for item in items {
            in_time(deadline)?;
            match &item.thing {
                Thing::Entry { path, fate, committed } => files.add_entry(path, *fate, committed, item.is_users)?,
                Thing::Move { from, to } => files.add_move(from, to, item.is_users)?,
                Thing::Staged { .. } | Thing::Ref { .. } | Thing::Stash { .. } => {}
            }
        }
        Ok(files)
    }

    fn add_entry(&mut self, path: &Path, fate: Fate, blob: &Option<Blob>, is_users: bool) -> Result<(), SaveError> {
        self.add(path, fate, blob.clone(), is_users)?;
        // The entry for the `old` of `mv new old` may follow the move, and is then no reason to copy `new`.
        if self.just_replaced.take().is_some_and(|replaced| replaced == path) {
            return Ok(());
        }
        // In `mv a b; rm b` the bytes that are lost are at `a` for now.
        match self.renames.origin(path) {
            Some(origin) if origin != path => self.add(&origin, Fate::Deleted, None, is_users),
            _ => Ok(()),
        }
    }

    fn add(&mut self, path: &Path, fate: Fate, committed: Option<Blob>, is_users: bool) -> Result<(), SaveError> {
        let is_deleted = fate == Fate::Deleted;
        if let Some(found) = self.found.get_mut(path) {
            found.is_users |= is_users;
            found.is_deleted = is_deleted;
            return Ok(());
        }
        let Some(metadata) = look_at(path)? else { return Ok(()) };
        // A FIFO, a socket or a device holds no bytes of its own.
        if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() {
            self.found.insert(path.into(), Found { metadata, is_users, is_deleted, committed, is_reference: false });
        }
        Ok(())
    }

    fn add_move(&mut self, from: &Path, to: &Path, is_users: bool) -> Result<(), SaveError> {
        self.just_replaced = None;
        match self.renames.origin(to) {
            // `mv a b; mv c b` loses `a`.
            Some(replaced) if replaced != to => self.add(&replaced, Fate::Deleted, None, is_users)?,
            Some(_) if !self.found.contains_key(to) && look_at(to)?.is_some() => self.just_replaced = Some(to.into()),
            _ => {}
        }
        if let Some(origin) = self.renames.origin(from)
            && let Some(metadata) = look_at(&origin)?
        {
            let identity = Identity::of(&metadata);
            self.moves.push(SavedMove { from: from.into(), to: to.into(), origin, identity, is_users });
            self.renames.add(from, to);
        }
        Ok(())
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.found.keys().chain(self.moves.iter().flat_map(|moved| [&moved.from, &moved.to]))
    }

    pub(super) fn copied_count(&self) -> usize {
        self.found.values().filter(|found| !found.is_reference && !found.metadata.is_dir()).count()
    }

    pub(super) fn copied_bytes(&self) -> u64 {
        self.copied_files().map(|(_, found)| found.metadata.len()).fold(0, u64::saturating_add)
    }

    fn copied_files(&self) -> impl Iterator<Item = (&PathBuf, &Found)> {
        self.found.iter().filter(|(_, found)| !found.is_reference && found.metadata.is_file())
    }

    pub(super) fn check_readable(&self) -> Result<(), SaveError> {
        for (path, _) in self.copied_files() {
            os::open_regular(path).map_err(|error| SaveError::unreadable(path, error))?;
        }
        Ok(())
    }

    pub(super) fn write(self, contents: &mut ContentsWriter<'_>, records: &mut Records) -> Result<(), SaveError> {
        for (path, found) in self.found {
            let Some(node) = found.read(&path, contents)? else { continue };
            let identity = Some(Identity::of(&found.metadata));
            let Found { is_users, is_deleted, .. } = found;
            records.entries.push(SavedEntry { path, is_users, is_deleted, identity, node });
        }
        records.moves = self.moves;
        Ok(())
    }
}

impl Found {
    /// `None` if it has gone since it was measured, so that the call cannot lose it.
    fn read(&self, path: &Path, contents: &mut ContentsWriter<'_>) -> Result<Option<Node>, SaveError> {
        let attributes = Attributes::of(&self.metadata);
        let size = self.metadata.len();
        if self.metadata.is_dir() {
            return Ok(Some(Node::Folder(attributes)));
        }
        if self.metadata.is_symlink() {
            return Ok(unless_absent(path, fs::read_link(path))?.map(Node::Link));
        }
        if self.is_reference
            && let Some(Blob { repository, id }) = self.committed.clone()
        {
            return Ok(Some(Node::File(attributes, Body::Reference { repository, blob: id, size })));
        }
        let Some(file) = unless_absent(path, os::open_regular(path))? else { return Ok(None) };
        // A log that is being written is saved as far as it went when it was measured, so no limit is passed.
        let extent = contents.append((&file).take(size), path)?;
        let now = file.metadata().map_err(|error| SaveError::unreadable(path, error))?;
        if now.len() > size && Identity::of(&now) != Identity::of(&self.metadata) {
            return Err(SaveError::unreadable(path, "it was replaced while it was being saved"));
        }
        Ok(Some(Node::File(attributes, Body::Copy(extent))))
    }
}

fn look_at(path: &Path) -> Result<Option<Metadata>, SaveError> {
    unless_absent(path, fs::symlink_metadata(path))
}

fn unless_absent<T>(path: &Path, result: std::io::Result<T>) -> Result<Option<T>, SaveError> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(SaveError::unreadable(path, error)),
    }
}
