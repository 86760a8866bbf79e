//! Adds blocks of records to the index, and takes out what has been pruned.

use std::collections::{BTreeMap, HashMap};

use acs_core::Timestamp;

use super::tallies::{quarter_of, tallies_of};
use super::terms::{Terms, run_name};
use crate::store::sql::Param;
use crate::store::{Query, Store, StoreError, StoredRecord, Tx};

const BLOCK_RECORDS: u64 = 1024;
/// A person's records that are at most this far apart share a row.
const MAX_RUN_GAP: i64 = 8;

/// Some positions, and the times of their records.
#[derive(Clone, Copy)]
struct Stretch {
    first: i64,
    last: i64,
    earliest: Timestamp,
    latest: Timestamp,
}

/// What the index will say of some records.
struct Block {
    whole: Stretch,
    terms: Terms,
    runs: HashMap<(&'static str, String), Vec<Stretch>>,
    tallies: BTreeMap<(i64, String), u64>,
}

impl Store {
    /// Indexes one more block, and tells whether there was one.
    ///
    /// # Errors
    /// The store fails.
    pub fn extend_index(&self) -> Result<bool, StoreError> {
        let (indexed, newest) = self.read(|tx| Ok::<_, StoreError>((tx.indexed_position()?, tx.newest_position()?)))?;
        if newest - indexed < BLOCK_RECORDS.cast_signed() {
            return Ok(false);
        }
        let mut query = Query { after: Some(indexed), limit: Some(BLOCK_RECORDS), ..Query::default() };
        self.settle(&mut query)?;
        let records = self.read(|tx| tx.records(&query))?;
        if (records.len() as u64) < BLOCK_RECORDS {
            return Ok(false);
        }
        let block = Block::of(&records);
        self.long_write(|tx| {
            tx.sql.lock("index")?;
            // Another replica may have been quicker.
            if tx.indexed_position()? == indexed { block.save(tx) } else { Ok(()) }
        })?;
        Ok(true)
    }
}

impl Tx<'_> {
    /// Forgets what it says of records that were pruned, and the counts from before `time`.
    pub(crate) fn prune_index(&mut self, time: Timestamp) -> Result<(), StoreError> {
        self.sql.lock("index")?;
        let is_empty = "NOT EXISTS (SELECT 1 FROM records WHERE n BETWEEN first_n AND last_n)";
        for table in ["index_blocks", "index_runs"] {
            self.sql.run(&format!("DELETE FROM {table} WHERE last_ms < ?1 AND {is_empty}"), &[time.into()])?;
        }
        self.sql.run("DELETE FROM index_tallies WHERE quarter_ms < ?1", &[quarter_of(time).into()])
    }
}

impl Stretch {
    fn of(position: i64, at: Timestamp) -> Self {
        Self { first: position, last: position, earliest: at, latest: at }
    }

    fn extend(&mut self, later: Self) {
        self.last = later.last;
        self.earliest = self.earliest.min(later.earliest);
        self.latest = self.latest.max(later.latest);
    }

    fn cells<'a>(self) -> [Param<'a>; 4] {
        [self.last.into(), self.first.into(), self.earliest.into(), self.latest.into()]
    }
}

impl Block {
    fn of(records: &[StoredRecord]) -> Self {
        let whole = Stretch::of(records[0].position, records[0].parse_or_stand_in().at);
        let mut block = Self { whole, terms: Terms::new(), runs: HashMap::new(), tallies: BTreeMap::new() };
        for record in records {
            let receipt = record.parse_or_stand_in();
            let here = Stretch::of(record.position, receipt.at);
            block.whole.extend(here);
            block.terms.add(&receipt);
            for tally in tallies_of(&receipt) {
                *block.tallies.entry((quarter_of(receipt.at), tally.name())).or_default() += 1;
            }
            for (field, value) in [("principal", receipt.principal), ("device", receipt.device)] {
                let Some(value) = value else { continue };
                let runs = block.runs.entry((field, value.to_lowercase())).or_default();
                match runs.last_mut() {
                    Some(run) if here.first - run.last <= MAX_RUN_GAP => run.extend(here),
                    _ => runs.push(here),
                }
            }
        }
        block
    }

    fn save(&self, tx: &mut Tx<'_>) -> Result<(), StoreError> {
        let terms = self.terms.text();
        let block = [&self.whole.cells()[..], &[(&terms).into()]].concat();
        tx.sql.insert_all("index_blocks (last_n, first_n, first_ms, last_ms, terms)", &[block], "")?;

        let named: Vec<_> = self.runs.iter().map(|((field, value), runs)| (run_name(field, value), runs)).collect();
        let mut rows = Vec::new();
        for (name, runs) in &named {
            rows.extend(runs.iter().map(|run| [&[name.into()], &run.cells()[..]].concat()));
        }
        tx.sql.insert_all("index_runs (name, last_n, first_n, first_ms, last_ms)", &rows, "")?;

        let rows: Vec<Vec<Param<'_>>> = self
            .tallies
            .iter()
            .map(|((quarter, name), total)| vec![(*quarter).into(), name.into(), (*total).into()])
            .collect();
        let adding = "ON CONFLICT (quarter_ms, name) DO UPDATE SET total = index_tallies.total + excluded.total";
        tx.sql.insert_all("index_tallies (quarter_ms, name, total)", &rows, adding)?;
        tx.sql.run("UPDATE index_progress SET position = ?1", &[self.whole.last.into()])
    }
}
