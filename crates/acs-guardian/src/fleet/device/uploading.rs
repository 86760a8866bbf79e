//! Sends a device's record to the company's Guardian, from where that last said that it stood.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use acs_core::{SessionKey, Timestamp};

use super::bookmark::Bookmark;
use super::error::FleetError;
use super::files::Enrolment;
use super::link::Link;
use crate::fleet::messages::{Item, MAX_RECEIPT_BYTES, MAX_RECEIPTS, Report, Upload};
use crate::store::{Loaded, Tx};
use crate::{Query, Store, StoreError};

/// About the most bytes of receipts in one upload. A proxy's usual limit is a mebibyte.
const BATCH_BYTES: usize = 600 << 10;

/// What to send beside the receipts.
pub(super) struct Errand {
    /// Sent even if there is no receipt.
    pub(super) report: Option<Report>,
    pub(super) leaves: bool,
    /// No new request begins after this.
    pub(super) deadline: Option<Instant>,
}

/// The next part of the record.
struct Batch {
    items: Vec<Item>,
    /// Where the bookmark goes once it has arrived.
    next: Bookmark,
    is_last: bool,
}

/// Uploads all that is unsent, and says how many receipts that were.
pub(super) fn upload(link: &Link, enrolment: &Enrolment, store: &Store, mut errand: Errand) -> Result<u64, FleetError> {
    let name = store.to_string();
    let name = Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
    let mut sent = 0;
    loop {
        let (bookmark, batch) = store.read(|tx| {
            let bookmark = Bookmark::load(tx, enrolment.enrolled)?;
            Batch::after(tx, &bookmark).map(|batch| (bookmark, batch))
        })?;
        let is_replaced = store.read(Bookmark::is_lost)?;
        if batch.items.is_empty() && errand.report.is_none() && !errand.leaves {
            return Ok(sent);
        }
        let count = batch.items.iter().filter(|item| matches!(item, Item::Receipt { .. })).count();
        let upload = Upload {
            store: name.clone().into_owned(),
            first: bookmark.first,
            after: bookmark.position,
            through: batch.next.position,
            items: batch.items,
            report: errand.report.take(),
            is_replaced,
            leaves: errand.leaves && batch.is_last,
        };
        let position = link.send(&upload, Some(&enrolment.credential))?.position;
        if position < bookmark.position {
            // The company's store has been restored from a backup.
            store.write(|tx| Bookmark::at(tx, bookmark.first.min(position), position, bookmark.checked)?.save(tx))?;
        } else {
            store.write(|tx| batch.next.save(tx))?;
            sent += count as u64;
        }
        let is_done = batch.is_last && position >= bookmark.position;
        if is_done || upload.leaves || errand.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(sent);
        }
    }
}

impl Batch {
    fn after(tx: &mut Tx<'_>, bookmark: &Bookmark) -> Result<Self, StoreError> {
        let began = acs_config::now();
        let query = Query { after: Some(bookmark.position), limit: Some(MAX_RECEIPTS as u64), ..Query::default() };
        let mut sealers = HashMap::<String, SessionKey>::new();
        let mut items = Vec::new();
        let mut through = bookmark.position;
        let mut bytes = 0;
        for record in tx.records(&query)? {
            let session_id = record.session_id.clone();
            if !sealers.contains_key(&session_id) {
                sealers.insert(session_id.clone(), tx.receipt_key()?.for_session(&session_id));
                // Pruning takes whole sessions, so a receipt always has the one before it.
                if record.seq > 1 && !tx.has_record(&session_id, record.seq - 1)? {
                    items.push(missing(&session_id, record.seq - 1));
                }
            }
            through = record.position;
            bytes += record.receipt.len();
            let is_sealed = sealers[&session_id].record_is_sealed(record.receipt.as_bytes(), &record.seal);
            items.push(if is_sealed && record.receipt.len() <= MAX_RECEIPT_BYTES {
                Item::Receipt { position: record.position, text: record.receipt }
            } else {
                missing(&session_id, record.seq)
            });
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        let is_last = through >= tx.newest_position()?;
        if is_last {
            items.extend(cut_ends(tx, bookmark.checked)?.into_iter().take(MAX_RECEIPTS));
        }
        let checked = if is_last { began } else { bookmark.checked };
        Ok(Self { items, next: Bookmark::at(tx, bookmark.first, through, checked)?, is_last })
    }
}

/// The sessions, used at or after `since`, whose heads count more receipts than there are.
fn cut_ends(tx: &mut Tx<'_>, since: Timestamp) -> Result<Vec<Item>, StoreError> {
    let mut cut = Vec::new();
    for id in tx.sessions_used_since(since)? {
        if let Loaded::Found(session) = tx.session(&id)?
            && session.state.seq > 0
            && !tx.has_record(&id, session.state.seq)?
        {
            cut.push(missing(&id, session.state.seq));
        }
    }
    Ok(cut)
}

/// The id of an altered row may be anything, and must not keep the others from being taken.
fn missing(session_id: &str, seq: u64) -> Item {
    let plain = session_id.chars().filter(|letter| letter.is_ascii_alphanumeric() || "-+".contains(*letter));
    Item::Missing { session_id: plain.take(64).collect(), seq }
}
