//! Writes files back. Every path is reached through open folders, so no link is followed.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::Path;

use acs_config::os::{self, Folder};

use crate::saves::stat::{Attributes, Revision};
use crate::saves::store;

/// Writes files and links, over nothing but what has been saved.
pub(super) struct Placer {
    pub(super) saved: HashSet<Revision>,
}

impl Placer {
    pub(super) fn file(
        &self,
        path: &Path,
        attributes: &Attributes,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        self.place(path, |folder, name| {
            let mut file = folder.create_file(name)?;
            fill(&mut file)?;
            attributes.give_to(&file).or_else(unless_modeless)
        })
    }

    pub(super) fn link(&self, path: &Path, target: &Path) -> io::Result<()> {
        self.place(path, |folder, name| folder.create_link(name, target))
    }

    /// The new file is made beside the old and renamed over it. So a damaged copy replaces nothing, and neither a link's
    /// target nor another name of a hard-linked file is changed.
    fn place(&self, path: &Path, make: impl FnOnce(&Folder, &OsStr) -> io::Result<()>) -> io::Result<()> {
        let (folder, name) = open_parent(path)?;
        let temporary = temporary_name();
        let placed = make(&folder, &temporary).and_then(|()| match fs::symlink_metadata(path) {
            Ok(old) if self.saved.contains(&Revision::of(&old)) => folder.replace(&temporary, name),
            Ok(_) => Err(io::Error::other("what is there has just changed; run this undo again")),
            Err(_) => folder.rename(&temporary, &folder, name),
        });
        if placed.is_err() {
            // It may never have been made.
            let _ = folder.remove_file(&temporary);
        }
        placed
    }
}

/// Makes a folder that stays private until [`finish_folder`], or keeps the one that is there.
pub(super) fn make_folder(path: &Path) -> io::Result<()> {
    let (parent, name) = open_parent(path)?;
    enter(&parent, name, true).map(drop)
}

/// Comes after the folder's contents, since it may make the folder read-only.
pub(super) fn finish_folder(path: &Path, attributes: &Attributes) -> io::Result<()> {
    let (parent, name) = open_parent(path)?;
    attributes.give_to(&parent.folder_as_file(name)?).or_else(unless_modeless)
}

/// Renames `from` to `to`, unless that name is taken. From another disk it is copied, and `from` stays.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let (old_folder, old_name) = open_parent(from)?;
    let (new_folder, new_name) = open_parent(to)?;
    match old_folder.rename(old_name, &new_folder, new_name) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let temporary = temporary_name();
            copy_tree(from, &new_folder, &temporary).inspect_err(|_| {
                // All of it is a copy that was made just now.
                let unfinished = to.with_file_name(&temporary);
                let _ = fs::remove_file(&unfinished).or_else(|_| fs::remove_dir_all(&unfinished));
            })?;
            new_folder.rename(&temporary, &new_folder, new_name)
        }
        renamed => renamed,
    }
}

fn copy_tree(source: &Path, folder: &Folder, name: &OsStr) -> io::Result<()> {
    let found = fs::symlink_metadata(source)?;
    let copy = if found.is_dir() {
        let inner = enter(folder, name, true)?;
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            copy_tree(&entry.path(), &inner, &entry.file_name())?;
        }
        folder.folder_as_file(name)?
    } else if found.is_file() {
        let mut file = folder.create_file(name)?;
        io::copy(&mut os::open_regular(source)?, &mut file)?;
        file
    } else if found.is_symlink() {
        return folder.create_link(name, &fs::read_link(source)?);
    } else {
        return Ok(());
    };
    Attributes::of(&found).give_to(&copy).or_else(unless_modeless)
}

/// Opens the folder that holds `path`, making those that are missing.
fn open_parent(path: &Path) -> io::Result<(Folder, &OsStr)> {
    let mut names: Vec<&OsStr> = path.ancestors().map_while(Path::file_name).collect();
    let root = path.ancestors().nth(names.len()).filter(|root| root.is_absolute() && root.parent().is_none());
    let (Some(root), false) = (root, names.is_empty()) else {
        return Err(io::Error::other("its path is not a plain, absolute one"));
    };
    let name = names.remove(0);
    let folder = names.into_iter().rev().try_fold(Folder::open(root)?, |folder, name| enter(&folder, name, false))?;
    Ok((folder, name))
}

fn enter(parent: &Folder, name: &OsStr, is_private: bool) -> io::Result<Folder> {
    match parent.folder(name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            parent.create_folder(name, is_private)?;
            parent.folder(name)
        }
        opened => opened,
    }
}

fn temporary_name() -> OsString {
    format!(".acs-undo-{:016x}", store::random()).into()
}

/// FAT and some network file systems have no modes. The bytes matter more.
fn unless_modeless(error: io::Error) -> io::Result<()> {
    match error.kind() {
        io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied => Ok(()),
        _ => Err(error),
    }
}
