//! Recomputes every chain and every receipt, and finds the first record of each that is not as written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use acs_core::receipt::{Head, Kind};
use acs_core::{Key, Receipt, SessionKey};
use serde::{Deserialize, Serialize};

use super::OWN_SESSION;
use crate::store::{Loaded, Query, Store, StoreError, StoredRecord, Thoroughness, Tx, chain_entries};

/// The first place where a session's record is not whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Break {
    /// The session.
    pub session_id: String,
    /// The record's place in it.
    pub seq: u64,
    /// The record's request, if it can still be read.
    pub request_id: Option<String>,
    /// What happened to it.
    pub fault: Cow<'static, str>,
}

/// What [`verify`] found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// How many records were checked.
    pub records: u64,
    /// The head of each whole session.
    pub heads: Vec<Head>,
    /// One break for each session that has any.
    pub breaks: Vec<Break>,
    /// The receipts that say that a store was removed or repaired, or that a device's record has a gap.
    pub losses: Vec<Receipt>,
    /// The credentials, devices and the like that do not fit their seals.
    pub altered: Vec<String>,
    /// If only a part of the store was checked, the id of the session after which the next part begins.
    pub next: Option<String>,
}

/// Some of a store's sessions.
pub(crate) struct Part<'a> {
    /// Those whose ids come past this.
    pub(crate) after: &'a str,
    /// And not past this.
    pub(crate) through: Option<&'a str>,
    /// It ends with the session that brings it to this many records.
    pub(crate) records: u64,
}

impl Verification {
    /// Whether all is as it was written.
    #[must_use]
    pub fn is_whole(&self) -> bool {
        self.breaks.is_empty() && self.altered.is_empty()
    }
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "session {}, record {}", self.session_id, self.seq)?;
        if let Some(id) = &self.request_id {
            write!(f, " (request {id})")?;
        }
        write!(f, ": {}", self.fault)
    }
}

/// Checks the whole store on one snapshot, and that it still holds the `exported` heads of an earlier
/// run. `progress` learns how many records are done, of how many.
///
/// # Errors
/// The store is damaged or cannot be read, or its receipt key is not at hand.
pub fn verify(store: &Store, exported: &[Head], progress: impl FnMut(u64, u64)) -> Result<Verification, StoreError> {
    verify_part(store, exported, &Part { after: "", through: None, records: u64::MAX }, progress)
}

/// [`verify`] for one part. The first part also checks what belongs to no session.
pub(crate) fn verify_part(
    store: &Store,
    exported: &[Head],
    part: &Part<'_>,
    mut progress: impl FnMut(u64, u64),
) -> Result<Verification, StoreError> {
    let is_first = part.after.is_empty();
    if is_first {
        store.check(Thoroughness::Full)?;
    }
    store.read(|tx| {
        let key = tx.receipt_key()?.clone();
        let total = if part.records == u64::MAX { tx.record_count()? } else { 0 };
        let mut expected = unpruned(tx, exported, &key)?;
        let mut found = Verification::default();
        if is_first {
            found.losses = losses(tx)?;
            found.altered = tx.altered_documents()?;
        }
        let mut after = part.after.to_owned();
        'pages: loop {
            let ids = tx.session_ids(&after)?;
            if ids.is_empty() {
                break;
            }
            for id in ids {
                if part.through.is_some_and(|through| id.as_str() > through) {
                    break 'pages;
                }
                let mut walk = Walk::new(&id, key.for_session(&id), expected.remove(id.as_str()).unwrap_or_default());
                let outcome = walk.run(tx, &mut Vec::new(), |count| progress(found.records + count, total))?;
                found.records += walk.seq;
                match outcome {
                    Ok(head) => found.heads.push(head),
                    Err(broken) => found.breaks.push(broken),
                }
                if found.records >= part.records {
                    found.next = Some(id);
                    break 'pages;
                }
                after = id;
            }
        }
        found.next = found.next.take().or(part.through.map(str::to_owned));
        let fault = "removed: the whole session is gone, and no pruning accounts for it";
        let is_in_part = |id: &&str| *id > part.after && found.next.as_deref().is_none_or(|last| *id <= last);
        let gone = expected.into_keys().filter(is_in_part);
        let gone: Vec<_> =
            gone.map(|id| Break { session_id: id.into(), seq: 1, request_id: None, fault: fault.into() }).collect();
        found.breaks.extend(gone);
        Ok(found)
    })
}

fn losses(tx: &mut Tx<'_>) -> Result<Vec<Receipt>, StoreError> {
    let query = Query { kind: Some(Kind::StoreProblem), latest: true, ..Query::default() };
    Ok(tx.records(&query)?.iter().filter_map(|record| record.parse().ok()).collect())
}

/// The exported heads, by session, that no sealed pruning accounts for.
fn unpruned<'a>(
    tx: &mut Tx<'_>,
    exported: &'a [Head],
    key: &Key,
) -> Result<BTreeMap<&'a str, Vec<&'a Head>>, StoreError> {
    let mut pruned = Vec::new();
    if !exported.is_empty() {
        // A break in this session is reported when its turn comes.
        drop(Walk::new(OWN_SESSION, key.for_session(OWN_SESSION), Vec::new()).run(tx, &mut pruned, |_| {})?);
    }
    let pruned: BTreeMap<_, _> = pruned.iter().map(|last| ((&last.session_id, last.began), last)).collect();
    let is_pruned = |head: &Head| {
        pruned.get(&(&head.session_id, head.began)).is_some_and(|&last| last.seq > head.seq || last == head)
    };
    let mut expected = BTreeMap::<_, Vec<_>>::new();
    for head in exported.iter().filter(|head| head.seq > 0 && !is_pruned(head)) {
        expected.entry(head.session_id.as_str()).or_default().push(head);
    }
    Ok(expected)
}

/// One session, record by record.
struct Walk<'a> {
    id: &'a str,
    sealer: SessionKey,
    exported: Vec<&'a Head>,
    /// How many records have passed.
    seq: u64,
    position: i64,
    chain_head: Option<String>,
    receipt_head: Option<String>,
}

impl<'a> Walk<'a> {
    fn new(id: &'a str, sealer: SessionKey, exported: Vec<&'a Head>) -> Self {
        Self { id, sealer, exported, seq: 0, position: i64::MIN, chain_head: None, receipt_head: None }
    }

    fn run(
        &mut self,
        tx: &mut Tx<'_>,
        pruned: &mut Vec<Head>,
        mut progress: impl FnMut(u64),
    ) -> Result<Result<Head, Break>, StoreError> {
        let mut after = (i64::MIN, i64::MIN);
        loop {
            let page = tx.session_records(self.id, after)?;
            let Some(last) = page.last() else { break };
            after = (last.seq.cast_signed(), last.position);
            for record in &page {
                match self.follow(record) {
                    Ok(receipt) => pruned.extend(receipt.pruned.into_iter().flatten()),
                    Err(fault) => {
                        let mut broken = self.broken(fault);
                        // After a gap, this record is not the one that is missing.
                        if record.seq <= broken.seq {
                            broken.request_id = record.parse().ok().and_then(|receipt| receipt.request_id);
                        }
                        return Ok(Err(broken));
                    }
                }
            }
            progress(self.seq);
        }
        Ok(self.end(tx.session(self.id)?).map_err(|fault| self.broken(fault)))
    }

    fn follow(&mut self, record: &StoredRecord) -> Result<Receipt, &'static str> {
        if record.seq != self.seq + 1 {
            return Err(if record.seq > self.seq {
                "removed or moved"
            } else {
                "inserted: a second record stands before it"
            });
        }
        let is_sealed = self.sealer.record_is_sealed(record.receipt.as_bytes(), &record.seal);
        let receipt = match record.parse() {
            Ok(receipt) if is_sealed => receipt,
            _ => return Err("edited or inserted: its receipt does not fit its seal"),
        };
        if receipt.seq != record.seq || record.position <= self.position {
            return Err("reordered or copied: another record stands in its place");
        }
        if !record.agrees_with(&receipt) {
            return Err("edited: its columns contradict its receipt");
        }
        if receipt.previous_hash != self.receipt_head || receipt.hash != Some(receipt.computed_hash()) {
            return Err("replaced: its receipt does not follow the one before");
        }
        let read = |text| chain_entries::from_text(text, &receipt, self.chain_head.as_deref());
        let entry =
            record.entry.as_deref().map(|text| read(text).ok_or("edited: its chain entry does not fit its hash"));
        if entry.transpose()?.map(|entry| entry.entry_hash) != receipt.entry_hash {
            return Err("edited: its chain entry is not the one that its receipt names");
        }
        if self.exported.iter().any(|head| head.seq == receipt.seq && Some(&head.hash) != receipt.hash.as_ref()) {
            return Err("rewritten: it differs from the exported head");
        }
        self.seq = record.seq;
        self.position = record.position;
        self.receipt_head.clone_from(&receipt.hash);
        self.chain_head = receipt.entry_hash.clone().or(self.chain_head.take());
        Ok(receipt)
    }

    fn end(&self, session: Loaded) -> Result<Head, &'static str> {
        let session = match session {
            Loaded::Found(session) => session,
            Loaded::Altered => return Err("the session's head was edited, so its tail may be cut here"),
            Loaded::Absent => return Err("the session's head was removed, so its tail may be cut here"),
        };
        let state = &session.state;
        if state.seq > self.seq || self.exported.iter().any(|head| head.seq > self.seq) {
            return Err("removed: the tail is cut from here on");
        }
        let fits =
            state.seq == self.seq && state.receipt_head == self.receipt_head && state.chain_head == self.chain_head;
        if fits { Ok(session.head()) } else { Err("the session's head was put back to an older one") }
    }

    fn broken(&self, fault: &'static str) -> Break {
        Break { session_id: self.id.into(), seq: self.seq + 1, request_id: None, fault: fault.into() }
    }
}
