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

    /// Gives `from` the name `to`. From another disk it is copied. A folder then stays there too, since its files may
    /// change meanwhile.
    pub(super) fn move_back(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (folder, name) = open_parent(from)?;
        match self.rename(&folder, name, to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
            renamed => return renamed,
        }
        let copied = fs::symlink_metadata(from)?;
        self.place(to, |folder, name| copy_tree(from, folder, name))?;
        if !copied.is_dir() && Revision::of(&fs::symlink_metadata(from)?) == Revision::of(&copied) {
            os::sync_folder(to.parent().unwrap_or(to))?;
            folder.remove_file(name)?;
        }
        Ok(())
    }

    /// The new file is made beside the old and renamed over it. So a damaged copy replaces nothing, and neither a
    /// link's target nor another name of a hard-linked file is changed.
    fn place(&self, path: &Path, make: impl FnOnce(&Folder, &OsStr) -> io::Result<()>) -> io::Result<()> {
        let (folder, _) = open_parent(path)?;
        let temporary = OsString::from(format!(".acs-undo-{:016x}", store::random()));
        let placed = make(&folder, &temporary).and_then(|()| self.rename(&folder, &temporary, path));
        if placed.is_err() {
            // It may never have been made.
            let _ = folder.remove_file(&temporary).or_else(|_| fs::remove_dir_all(path.with_file_name(&temporary)));
        }
        placed
    }

    fn rename(&self, folder: &Folder, name: &OsStr, to: &Path) -> io::Result<()> {
        let (new_folder, new_name) = open_parent(to)?;
        match fs::symlink_metadata(to) {
            Ok(old) if self.saved.contains(&Revision::of(&old)) => folder.replace(name, &new_folder, new_name),
            Ok(_) => Err(io::Error::other("something that has not been saved is there now; run this undo again")),
            Err(_) => folder.rename(name, &new_folder, new_name),
        }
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
        file.sync_all()?;
        file
    } else if found.is_symlink() {
        return folder.create_link(name, &fs::read_link(source)?);
    } else {
        // A FIFO, a socket or a device holds no bytes.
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

/// FAT and some network file systems have no modes. The bytes matter more.
fn unless_modeless(error: io::Error) -> io::Result<()> {
    match error.kind() {
        io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied => Ok(()),
        _ => Err(error),
    }
}
