//! The append-only records: a receipt each, with the chain entry that it is bound to.

use acs_core::chain::Entry;
use acs_core::receipt::{self, Kind};
use acs_core::{Decision, Receipt, Timestamp};

use super::sql::{Param, Row};
use super::tx::{from_json, to_json};
use super::{Query, Session, StoreError, Tx, chain_entries};

/// A row of `records`, exactly as stored.
pub(crate) struct StoredRecord {
    pub(crate) position: i64,
    pub(crate) session_id: String,
    pub(crate) seq: u64,
    at_ms: i64,
    /// Kind, method, decision and rule, which repeat the receipt so that filters can use an index.
    columns: [Option<String>; 4],
    pub(crate) entry: Option<String>,
    pub(crate) receipt: String,
    pub(crate) seal: String,
}

pub(super) const RECORD_COLUMNS: &str =
    "records (session_id, seq, at_ms, kind, method, decision, rule, entry, receipt, seal)";
pub(super) const COLUMNS: &str = "n, session_id, seq, at_ms, kind, method, decision, rule, entry, receipt, seal";

impl StoredRecord {
    pub(super) fn read(mut row: Row) -> Self {
        Self {
            position: row.int(),
            session_id: row.text(),
            seq: row.count(),
            at_ms: row.int(),
            columns: std::array::from_fn(|_| row.optional()),
            entry: row.optional(),
            receipt: row.text(),
            seal: row.text(),
        }
    }

    fn cells(&self) -> Vec<Param<'_>> {
        let mut cells = vec![(&self.session_id).into(), self.seq.into(), self.at_ms.into()];
        cells.extend(self.columns.iter().chain([&self.entry]).map(|cell| Param::from(cell.as_deref())));
        cells.extend([Param::from(&self.receipt), Param::from(&self.seal)]);
        cells
    }

    pub(crate) fn parse(&self) -> Result<Receipt, StoreError> {
        from_json(&self.receipt, "receipt")
    }

    /// The receipt, or if that cannot be read, one that says so. One bad row must not hide the others.
    pub(crate) fn parse_or_stand_in(&self) -> Receipt {
        self.parse().unwrap_or_else(|_| {
            let at = Timestamp::from_millis(self.at_ms);
            let mut stand_in = Receipt::new(receipt::FORMAT, Kind::StoreProblem, self.session_id.clone(), self.seq, at);
            stand_in.outcome = Some("unreadable".into());
            stand_in.summary = Some(format!("receipt {} of this session is unreadable; run `acs verify`", self.seq));
            stand_in
        })
    }

    /// Whether the columns beside the receipt say what it says.
    pub(crate) fn agrees_with(&self, receipt: &Receipt) -> bool {
        self.seq == receipt.seq
            && self.at_ms == receipt.at.millis()
            && self.columns.each_ref().map(Option::as_deref) == columns(receipt)
    }
}

impl Session {
    /// Chains `receipt`, and `entry` if there is one, to this session. The caller inserts the record and saves the session.
    pub(crate) fn chain(&mut self, entry: Option<&Entry>, receipt: &mut Receipt) -> StoredRecord {
        let state = &mut self.state;
        state.seq += 1;
        receipt.session_id.clone_from(&self.id);
        receipt.seq = state.seq;
        receipt.entry_hash = entry.map(|entry| entry.entry_hash.clone());
        receipt.previous_hash = state.receipt_head.take();
        receipt.hash = Some(receipt.computed_hash());
        state.receipt_head.clone_from(&receipt.hash);
        state.chain_head = receipt.entry_hash.clone().or(state.chain_head.take());
        self.updated = receipt.at;
        let text = to_json(receipt);
        StoredRecord {
            position: 0,
            session_id: self.id.clone(),
            seq: receipt.seq,
            at_ms: receipt.at.millis(),
            columns: columns(receipt).map(|column| column.map(str::to_owned)),
            entry: entry.map(|entry| chain_entries::to_text(entry, receipt)),
            seal: self.sealer.seal_record(text.as_bytes()),
            receipt: text,
        }
    }
}

impl Tx<'_> {
    /// Adds `receipt`, and `entry` if there is one, to the session. The caller saves the session.
    pub(crate) fn append(
        &mut self,
        session: &mut Session,
        entry: Option<&Entry>,
        receipt: &mut Receipt,
    ) -> Result<(), StoreError> {
        self.insert_records(&[session.chain(entry, receipt)])
    }

    /// Inserts what [`Session::chain`] has made. The store gives each its position.
    pub(crate) fn insert_records(&mut self, records: &[StoredRecord]) -> Result<(), StoreError> {
        let rows: Vec<_> = records.iter().map(StoredRecord::cells).collect();
        self.sql.insert_all(RECORD_COLUMNS, &rows, "")
    }

    /// Whether the session has a record at `seq`.
    pub(crate) fn has_record(&mut self, id: &str, seq: u64) -> Result<bool, StoreError> {
        let statement = "SELECT n FROM records WHERE session_id = ?1 AND seq = ?2 LIMIT 1";
        Ok(!self.sql.rows(statement, &[id.into(), seq.into()])?.is_empty())
    }

    /// A page of one session's records in their own order, from after the one at `(seq, position)`.
    pub(crate) fn session_records(&mut self, id: &str, after: (i64, i64)) -> Result<Vec<StoredRecord>, StoreError> {
        self.some_session_records(id, after, Query::PAGE)
    }

    /// The same, with `count` records to a page.
    pub(crate) fn some_session_records(
        &mut self,
        id: &str,
        after: (i64, i64),
        count: u64,
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let statement = format!(
            "SELECT {COLUMNS} FROM records WHERE session_id = ?1 AND seq >= ?2 AND (seq > ?2 OR n > ?3)
             ORDER BY seq, n LIMIT {count}"
        );
        let rows = self.sql.rows(&statement, &[id.into(), after.0.into(), after.1.into()])?;
        Ok(rows.into_iter().map(StoredRecord::read).collect())
    }

    /// The position of the oldest record from `since` to `until`.
    pub(crate) fn first_position_between(
        &mut self,
        since: Timestamp,
        until: Timestamp,
    ) -> Result<Option<i64>, StoreError> {
        let statement = "SELECT n FROM records WHERE at_ms BETWEEN ?1 AND ?2 ORDER BY at_ms LIMIT 1";
        Ok(self.sql.rows(statement, &[since.into(), until.into()])?.pop().map(|mut row| row.int()))
    }

    /// The position of a session's last record.
    pub(crate) fn last_position(&mut self, id: &str) -> Result<Option<i64>, StoreError> {
        let statement = "SELECT n FROM records WHERE session_id = ?1 ORDER BY seq DESC LIMIT 1";
        Ok(self.sql.rows(statement, &[id.into()])?.pop().map(|mut row| row.int()))
    }

    pub(crate) fn record_count(&mut self) -> Result<u64, StoreError> {
        Ok(self.sql.rows("SELECT count(*) FROM records", &[])?.pop().map_or(0, |mut row| row.count()))
    }
}

fn columns(receipt: &Receipt) -> [Option<&str>; 4] {
    let decision = receipt.decision.map(Decision::as_str);
    [Some(receipt.kind.as_str()), receipt.method.as_deref(), decision, receipt.rule.as_deref()]
}
