//! Compares a file with a Git blob.

use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

use acs_config::os;
use gix::ObjectId;
use gix::objs::{Kind, encode};

/// Whether the raw bytes of the file at `path` are the blob `id`.
pub(super) fn is_blob(path: &Path, id: ObjectId, deadline: Option<Instant>) -> io::Result<bool> {
    let mut file = os::open_regular(path)?;
    let mut hasher = gix::hash::hasher(id.kind());
    hasher.update(&encode::loose_header(Kind::Blob, file.metadata()?.len()));
    let mut chunk = vec![0; 64 << 10];
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        match file.read(&mut chunk)? {
            0 => return Ok(hasher.try_finalize().is_ok_and(|hash| hash == id)),
            length => hasher.update(&chunk[..length]),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
