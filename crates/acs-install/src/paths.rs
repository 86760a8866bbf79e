//! Paths as they are written down, and as they really are.

use std::fs;
use std::path::{Component, Path, PathBuf};

use acs_config::os;

use crate::error::Error;

/// As many symlinks in a row as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) fn absolute(path: &Path) -> Result<PathBuf, Error> {
    Ok(std::path::absolute(path).map_err(Error::io("find", path))?.components().collect())
}

/// `path` as it can stand in a settings file.
pub(crate) fn text(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error::NotText(path.into()))
}

/// Where a write to `path` would land, even through a symlink to a file that is not there yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if let Ok(real) = os::canonicalize(&path) {
            return real;
        }
        let (Some(folder), Some(Component::Normal(name))) = (path.parent(), path.components().next_back()) else {
            break;
        };
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return resolve_existing(folder).join(name),
        }
    }
    path
}

fn resolve_existing(folder: &Path) -> PathBuf {
    let existing =
        folder.ancestors().find_map(|above| Some(os::canonicalize(above).ok()?.join(folder.strip_prefix(above).ok()?)));
    existing.unwrap_or_else(|| folder.to_owned())
}
