//! Finds the positions at which the records of a query may be, in the order in which it wants them.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::terms::{Wanted, run_name};
use crate::store::sql::Param;
use crate::store::{Query, StoreError, Tx};

/// How many rows of the index are read at a time.
const PAGE: usize = 128;
/// Short ranges are read in one statement, up to this many positions and this many ranges.
const GROUP_POSITIONS: i64 = 1024;
const GROUP_RANGES: usize = 32;

/// One pass through the index.
pub(in crate::store) struct Search<'q> {
    query: &'q Query,
    wanted: Wanted,
    /// The name of the device or the principal, if the query has one.
    run_name: Option<String>,
    /// The position past which no record is indexed, until those records have had their turn.
    unindexed_after: Option<i64>,
    /// The `last_n` of the last row that was read. `None` before the first.
    place: Option<i64>,
    is_exhausted: bool,
    found: VecDeque<RangeInclusive<i64>>,
}

/// Whether the index can narrow `query`. A session has an index of its own.
pub(in crate::store) fn serves(query: &Query) -> bool {
    let names_someone = query.principal.is_some() || query.device.is_some();
    let has_time = query.since.is_some() || query.until.is_some();
    query.session.is_none() && (names_someone || has_time || !Wanted::by(query).is_empty())
}

impl Tx<'_> {
    /// The position of the last record in the index, or 0.
    pub(super) fn indexed_position(&mut self) -> Result<i64, StoreError> {
        if !self.is_migrated {
            return Ok(0);
        }
        Ok(self.sql.rows("SELECT position FROM index_progress", &[])?.pop().map_or(0, |mut row| row.int()))
    }
}

impl<'q> Search<'q> {
    /// `None` if the index is of no use to `query`.
    pub(in crate::store) fn begin(tx: &mut Tx<'_>, query: &'q Query) -> Result<Option<Self>, StoreError> {
        let indexed = if serves(query) { tx.indexed_position()? } else { 0 };
        let device = query.device.as_ref().map(|id| run_name("device", id));
        Ok((indexed > 0).then(|| Self {
            query,
            wanted: Wanted::by(query),
            run_name: device.or_else(|| query.principal.as_ref().map(|name| run_name("principal", name))),
            unindexed_after: Some(indexed),
            place: None,
            is_exhausted: false,
            found: VecDeque::new(),
        }))
    }

    /// SQL for the next positions to look at, such as `n BETWEEN 5 AND 9 OR n BETWEEN 40 AND 41`.
    pub(in crate::store) fn next_positions(&mut self, tx: &mut Tx<'_>) -> Result<Option<String>, StoreError> {
        if self.query.latest && self.unindexed_after.is_some() {
            return Ok(self.take_unindexed());
        }
        while self.found.is_empty() && !self.is_exhausted {
            self.read_page(tx)?;
        }
        let mut ranges = Vec::new();
        let mut positions = 0;
        while let Some(next) = self.found.front() {
            positions += next.end() - next.start() + 1;
            if !ranges.is_empty() && (positions > GROUP_POSITIONS || ranges.len() == GROUP_RANGES) {
                break;
            }
            ranges.push(format!("n BETWEEN {} AND {}", next.start(), next.end()));
            self.found.pop_front();
        }
        Ok(if ranges.is_empty() { self.take_unindexed() } else { Some(ranges.join(" OR ")) })
    }

    fn take_unindexed(&mut self) -> Option<String> {
        self.unindexed_after.take().map(|position| format!("n BETWEEN {} AND {}", position + 1, i64::MAX))
    }

    fn read_page(&mut self, tx: &mut Tx<'_>) -> Result<(), StoreError> {
        let query = self.query;
        let mut above = query.after.unwrap_or(0);
        let mut below = i64::MAX;
        match self.place {
            Some(place) if query.latest => below = place,
            Some(place) => above = place,
            None => {}
        }
        let mut params: Vec<Param<'_>> = vec![
            above.into(),
            below.into(),
            query.before.unwrap_or(i64::MAX).into(),
            query.since.unwrap_or_default().into(),
            query.until.map_or(i64::MAX, |until| until.millis()).into(),
        ];
        params.extend(self.run_name.as_ref().map(Param::from));
        let (source, terms) = match &self.run_name {
            Some(_) => ("index_runs WHERE name = ?6 AND", "''"),
            None if self.wanted.is_empty() => ("index_blocks WHERE", "''"),
            None => ("index_blocks WHERE", "terms"),
        };
        let order = if query.latest { "DESC" } else { "ASC" };
        let statement = format!(
            "SELECT first_n, last_n, CAST({terms} AS TEXT) FROM {source} last_n > ?1 AND last_n < ?2 AND first_n < ?3
             AND last_ms >= ?4 AND first_ms < ?5 ORDER BY last_n {order} LIMIT {PAGE}"
        );
        let rows = tx.sql.rows(&statement, &params)?;
        self.is_exhausted = rows.len() < PAGE;
        for mut row in rows {
            let range = row.int()..=row.int();
            self.place = Some(*range.end());
            if self.wanted.may_be_in(&row.text()) {
                self.found.push_back(range);
            }
        }
        Ok(())
    }
}
