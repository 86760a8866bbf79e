//! Reading the record as it grows, from where the reader left off.
//!
//! A position alone does not say where that was: a store that is restored from a backup gives the same positions to
//! new receipts. So the feed remembers some receipts by their hashes, and goes on from the latest that is still there.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use acs_config::{file, os};
use serde::{Deserialize, Serialize};

use crate::Query;
use crate::operator::{Listed, OperatorClient, OperatorError};

const FORMAT: u64 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// A reader's place in the record.
#[derive(Default)]
pub struct Feed {
    /// Oldest first. They are dense near the end, and ever further apart before it.
    checkpoints: Vec<Checkpoint>,
    /// The bookmark file, and the lock that keeps a second reader from it.
    file: Option<(PathBuf, File)>,
}

/// The next part of the record.
#[derive(Default)]
#[non_exhaustive]
pub struct Page {
    /// Oldest first.
    pub receipts: Vec<Listed>,
    /// Whether more is there already.
    pub has_more: bool,
    /// Whether the store has been set back, so that receipts may come a second time.
    pub went_back: bool,
}

/// Why a bookmark file cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct BookmarkError {
    path: PathBuf,
    cause: io::Error,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Checkpoint {
    position: i64,
    hash: Option<String>,
}

/// What a bookmark file holds.
#[derive(Serialize, Deserialize)]
struct Bookmark {
    format: u64,
    checkpoints: Vec<Checkpoint>,
}

impl Feed {
    /// Goes on from the bookmark in the file `path`. If there is no such file yet, it begins with the oldest receipt.
    ///
    /// # Errors
    /// The file holds something else, or another reader has it.
    pub fn resume(path: &Path) -> Result<Self, BookmarkError> {
        let fault = |cause| BookmarkError { path: path.into(), cause };
        let path = os::real_path(path);
        let checkpoints = read_bookmark(&path).map_err(fault)?;
        let lock = file::open_shared(&path.with_added_extension("lock")).map_err(fault)?;
        if !file::lock_until(&lock, Instant::now()).map_err(fault)? {
            return Err(fault(io::Error::other("another `acs log` is using it")));
        }
        Ok(Self { checkpoints, file: Some((path, lock)) })
    }

    /// Begins after the newest receipt.
    ///
    /// # Errors
    /// The store or the Guardian fails.
    pub fn from_now(operator: &OperatorClient) -> Result<Self, OperatorError> {
        Ok(Self { checkpoints: newest(operator)?.into_iter().collect(), file: None })
    }

    /// All up to this position has been read.
    #[must_use]
    pub fn position(&self) -> i64 {
        self.checkpoints.last().map_or(0, |checkpoint| checkpoint.position)
    }

    /// Reads on, by the filters of `query`. `None` if nothing has been added.
    ///
    /// # Errors
    /// The store or the Guardian fails. The feed then stands where it stood.
    pub fn next_page(&mut self, operator: &OperatorClient, query: &Query) -> Result<Option<Page>, OperatorError> {
        let Some(end) = newest(operator)?.filter(|end| Some(end) != self.checkpoints.last()) else { return Ok(None) };
        let kept = self.count_still_valid(operator, end.position)?;
        let after = self.checkpoints[..kept].last().map(|checkpoint| checkpoint.position);
        // No receipt before `end` is still to come.
        let before = Some(end.position.saturating_add(1));
        let receipts =
            operator.perform(Query { after, before, snapshot: true, latest: false, limit: None, ..query.clone() })?;

        let went_back = kept < self.checkpoints.len();
        self.checkpoints.truncate(kept);
        let cut_at = receipts.last().filter(|_| receipts.len() as u64 == Query::PAGE).map(Checkpoint::of);
        let has_more = cut_at.is_some();
        self.advance(cut_at.unwrap_or(end));
        Ok(Some(Page { receipts, has_more, went_back }))
    }

    /// Writes the bookmark file, if there is one. Call it once the last page has been passed on.
    ///
    /// # Errors
    /// It cannot be written.
    pub fn save(&self) -> Result<(), BookmarkError> {
        let Some((path, _)) = &self.file else { return Ok(()) };
        let text = acs_core::json::to_value(&Bookmark { format: FORMAT, checkpoints: self.checkpoints.clone() });
        file::replace_private(path, format!("{text}\n").as_bytes())
            .map_err(|cause| BookmarkError { path: path.clone(), cause })
    }

    /// How many of the checkpoints still hold in a store that ends at `end`.
    fn count_still_valid(&self, operator: &OperatorClient, end: i64) -> Result<usize, OperatorError> {
        let mut is_contradicted = self.position() > end;
        for (index, checkpoint) in self.checkpoints.iter().enumerate().rev() {
            let after = Some(checkpoint.position.saturating_sub(1));
            let before = Some(checkpoint.position.saturating_add(1));
            match operator.perform(Query { after, before, snapshot: true, ..Query::default() })?.first() {
                Some(listed) if Checkpoint::of(listed) == *checkpoint => return Ok(index + 1),
                Some(_) => is_contradicted = true,
                None => {}
            }
        }
        // If they are merely gone, they have been pruned.
        Ok(if is_contradicted { 0 } else { self.checkpoints.len() })
    }

    /// Keeps the oldest checkpoint for each power of two of the distance from the newest.
    fn advance(&mut self, newest: Checkpoint) {
        let distance = |checkpoint: &mut Checkpoint| newest.position.abs_diff(checkpoint.position).checked_ilog2();
        self.checkpoints.retain(|checkpoint| checkpoint.position < newest.position);
        self.checkpoints.dedup_by_key(distance);
        self.checkpoints.push(newest);
    }
}

impl Checkpoint {
    fn of(listed: &Listed) -> Self {
        Self { position: listed.position, hash: listed.receipt.hash.clone() }
    }
}

fn newest(operator: &OperatorClient) -> Result<Option<Checkpoint>, OperatorError> {
    let query = Query { latest: true, limit: Some(1), ..Query::default() };
    Ok(operator.perform(query)?.first().map(Checkpoint::of))
}

fn read_bookmark(path: &Path) -> io::Result<Vec<Checkpoint>> {
    let text = match file::read_text(path, MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text?,
    };
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let value: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    if let Some(found) = value["format"].as_u64().filter(|&found| found > FORMAT) {
        return Err(io::Error::other(format!(
            "it has format {found}, and this release reads format {FORMAT}: upgrade acs"
        )));
    }
    let bookmark =
        Bookmark::deserialize(value).map_err(|_| io::Error::other("it holds something else, and was left as it is"))?;
    Ok(bookmark.checkpoints)
}
