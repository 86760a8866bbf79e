//! The few ways in which the file system is read. None follows a link unless it says so.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use acs_config::os;

use crate::unseen::{Seen, Unseen};

/// More links in a row than this are a loop.
const MOST_LINKS: usize = 16;
/// The system's own views. Through `/proc/self`, this process would see its own files and not the agent's.
const VIRTUAL_FOLDERS: [&str; 3] = ["/proc", "/dev", "/sys"];

/// What is at `path`, or `None` if nothing is.
pub(crate) fn metadata(path: &Path) -> Seen<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(found) => Ok(Some(found)),
        Err(error) if means_absent(&error) => Ok(None),
        Err(error) => Err(Unseen::unreadable(path, &error)),
    }
}

/// The names in `folder`, in order. A file, or a folder that is not there, has none.
pub(crate) fn names_in(folder: &Path) -> Seen<Vec<OsString>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
    match list() {
        Ok(mut names) => {
            names.sort();
            Ok(names)
        }
        Err(error) if means_absent(&error) => Ok(Vec::new()),
        Err(error) => Err(Unseen::unreadable(folder, &error)),
    }
}

/// Whether anything is at `path`, even a link that leads nowhere.
pub(crate) fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub(crate) fn means_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename)
}

pub(crate) fn is_virtual(path: &Path) -> bool {
    VIRTUAL_FOLDERS.iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

/// `path` with every link in it resolved. Its end need not exist: a write through a dangling link makes the target.
pub(crate) fn real(path: &Path) -> PathBuf {
    let mut links_left = MOST_LINKS;
    os::spelled_as_on_disk(resolve(path, &mut links_left))
}

/// The same, but a link at the very end stays.
pub(crate) fn with_real_parent(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => os::spelled_as_on_disk(real(parent).join(name)),
        _ => path.to_owned(),
    }
}

fn resolve(path: &Path, links_left: &mut usize) -> PathBuf {
    let mut real = PathBuf::new();
    let mut is_absent = false;
    for name in path {
        if name == ".." {
            real.pop();
            is_absent = false;
            continue;
        }
        real.push(name);
        if is_absent || is_virtual(&real) || *links_left == 0 {
            continue;
        }
        match fs::read_link(&real) {
            Ok(target) => {
                *links_left -= 1;
                real.pop();
                real = resolve(&real.join(target), links_left);
            }
            Err(error) => is_absent = means_absent(&error),
        }
    }
    real
}
