//! Finds the files for which a commit's blob can stand in.

use std::collections::HashMap;
use std::time::Instant;

use super::files::Files;
use crate::git;
use crate::saves::blobs;
use crate::saves::error::{SaveError, in_time};

/// Fewer bytes than SHA-1 hashes in a millisecond, even on a slow machine.
const HASHED_BYTES_PER_MILLISECOND: u128 = 20_000;

/// Makes a reference of each file that has its blob's bytes.
///
/// Sizes are always compared, which catches `text=auto` and LFS. A file is also hashed if it may hold the user's work,
/// or if that would end within the first third of the time that is left.
pub(super) fn refer_to_commits(files: &mut Files, deadline: Instant) -> Result<(), SaveError> {
    let hash_until = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 3;
    let mut repositories = HashMap::new();
    for (path, found) in &mut files.found {
        in_time(deadline)?;
        let Some(blob) = found.committed.as_ref().filter(|_| found.metadata.is_file()) else { continue };
        let opened = repositories.entry(blob.repository.clone()).or_insert_with(|| git::open(&blob.repository));
        let Ok(repository) = opened else { continue };
        let size = found.metadata.len();
        if !repository.find_header(blob.id).is_ok_and(|header| header.size() == size) {
            continue;
        }
        let spare_time = hash_until.saturating_duration_since(Instant::now());
        let is_quick = u128::from(size) / HASHED_BYTES_PER_MILLISECOND < spare_time.as_millis();
        found.is_reference = if found.is_users || is_quick {
            blobs::is_blob(path, blob.id, Some(deadline)).unwrap_or(false)
        } else {
            true
        };
    }
    in_time(deadline)
}
