//! A saved file beside what is in its place now, for a person to compare.

use std::io;
use std::path::{Path, PathBuf};

use acs_config::file;

use super::objects;
use crate::saves::contents::Contents;
use crate::saves::error::is_absent;
use crate::saves::records::{Body, Node, Records};

/// Two versions of one file. An error says why one cannot be given, such as that it is too large.
#[derive(Debug)]
pub struct FileVersions {
    /// Where it was.
    pub path: PathBuf,
    /// Its size when it was saved.
    pub size: u64,
    /// Its bytes then.
    pub saved: io::Result<Vec<u8>>,
    /// Its bytes now. `None` if it is gone.
    pub now: io::Result<Option<Vec<u8>>>,
}

pub(super) fn files(records: &Records) -> impl Iterator<Item = (&Path, &Body)> {
    records.entries.iter().filter_map(|entry| match &entry.node {
        Node::File(_, body) => Some((entry.path.as_path(), body)),
        Node::Folder(_) | Node::Link(_) => None,
    })
}

impl FileVersions {
    pub(super) fn read(path: &Path, body: &Body, records: &Records, contents: &Contents, max_bytes: u64) -> Self {
        let size = match body {
            Body::Copy(extent) => extent.size,
            Body::Reference { size, .. } => *size,
        };
        let saved = if size > max_bytes {
            Err(io::Error::other("it is too large"))
        } else {
            read_saved(body, records, contents)
        };
        Self { path: path.into(), size, saved, now: read_now(path, max_bytes) }
    }
}

fn read_saved(body: &Body, records: &Records, contents: &Contents) -> io::Result<Vec<u8>> {
    match body {
        Body::Copy(extent) => {
            let mut bytes = Vec::new();
            contents.copy(extent, &mut bytes)?;
            Ok(bytes)
        }
        Body::Reference { repository, blob, .. } => {
            let opened =
                objects::preview(repository, records, contents).map_err(|why| io::Error::other(why.to_string()))?;
            Ok(opened.find_blob(*blob).map_err(|why| io::Error::other(why.to_string()))?.take_data())
        }
    }
}

/// A link that an agent has put in the file's place could lead to any file at all.
fn read_now(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    if path.ancestors().any(Path::is_symlink) {
        return Err(io::Error::other("its path now leads through a link"));
    }
    match file::read(path, max_bytes) {
        Err(error) if is_absent(&error) => Ok(None),
        read => read.map(Some),
    }
}
