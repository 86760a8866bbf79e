//! Listing and counting the records that a [`Query`] chooses.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use acs_core::{Decision, Receipt};
use serde::{Deserialize, Serialize};

use super::index::{self, Search};
use super::records::{COLUMNS, StoredRecord};
use super::sql::Row;
use super::{Query, StoreError, Tx};

/// How many resumptions of a session one listing follows.
const MAX_CONTINUATIONS: usize = 400;
/// The fewest records that a scan reads at a time.
const MIN_BATCH: u64 = 200;

/// How many records share a kind, a method, a decision and a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Count {
    /// Their kind.
    pub kind: String,
    /// Their method.
    pub method: Option<String>,
    /// Their decision.
    pub decision: Option<String>,
    /// Their rule.
    pub rule: Option<String>,
    /// What that rule would have decided, if these are the stops that observe mode or a pause kept from happening.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would_be: Option<Decision>,
    /// How many there are.
    pub count: u64,
}

impl Tx<'_> {
    /// One page of matching records, oldest first.
    pub(crate) fn records(&mut self, query: &Query) -> Result<Vec<StoredRecord>, StoreError> {
        let limit = query.limit.unwrap_or(Query::PAGE).min(Query::PAGE);
        let mut found = Vec::new();
        if !(query.needs_receipts() || index::serves(query)) || limit == 0 {
            found = self.batch(query, "TRUE", false, None, limit)?;
        } else {
            self.scan(query, "TRUE", |record, _| {
                found.push(record);
                if found.len() as u64 == limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        found.sort_by_key(|record| record.position);
        Ok(found)
    }

    /// Visits every matching record, whatever the query's limit: from the newest back if it asks for the latest.
    pub(crate) fn each_record(
        &mut self,
        query: &Query,
        mut visit: impl FnMut(i64, Receipt) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.scan(query, "TRUE", |record, receipt| visit(record.position, receipt))
    }

    /// Counts the matching records; with `ruled`, only those that a rule spoke on.
    pub(crate) fn count_records(&mut self, query: &Query, ruled: bool) -> Result<Vec<Count>, StoreError> {
        let only = if ruled { "rule IS NOT NULL" } else { "TRUE" };
        if query.needs_receipts() {
            return self.count_receipts(query, only);
        }
        let ranges = self.session_ranges(query)?;
        let (clause, params) = query.clause(&ranges, false);
        let statement = format!(
            "SELECT kind, method, decision, rule, count(*) FROM records WHERE {clause} AND {only}
             GROUP BY rule, kind, method, decision ORDER BY 5 DESC, rule"
        );
        let count = |mut row: Row| Count {
            kind: row.text(),
            method: row.optional(),
            decision: row.optional(),
            rule: row.optional(),
            would_be: None,
            count: row.count(),
        };
        Ok(self.sql.rows(&statement, &params)?.into_iter().map(count).collect())
    }

    fn count_receipts(&mut self, query: &Query, only: &str) -> Result<Vec<Count>, StoreError> {
        let mut totals = BTreeMap::<_, u64>::new();
        self.scan(query, only, |_, receipt| {
            for (rule, would_be) in counted_rules(query, &receipt) {
                // An observed rule let the call through, whatever another rule did.
                let decision = if would_be.is_some() { Some(Decision::Allow) } else { receipt.decision };
                let key = (rule, receipt.kind, receipt.method.clone(), decision, would_be);
                *totals.entry(key).or_default() += 1;
            }
            ControlFlow::Continue(())
        })?;
        let mut counts = Vec::new();
        for ((rule, kind, method, decision, would_be), count) in totals {
            let decision = decision.map(|decision| decision.to_string());
            counts.push(Count { kind: kind.to_string(), method, decision, rule, would_be, count });
        }
        counts.sort_by_key(|count| Reverse(count.count));
        Ok(counts)
    }

    /// `only` is more SQL that a record must fit.
    fn scan(
        &mut self,
        query: &Query,
        only: &str,
        mut visit: impl FnMut(StoredRecord, Receipt) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        let Some(mut search) = Search::begin(self, query)? else {
            return self.scan_part(query, only, false, &mut visit).map(drop);
        };
        while let Some(positions) = search.next_positions(self)? {
            if self.scan_part(query, &format!("{only} AND ({positions})"), true, &mut visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn scan_part(
        &mut self,
        query: &Query,
        only: &str,
        is_narrowed: bool,
        visit: &mut impl FnMut(StoredRecord, Receipt) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, StoreError> {
        let size = query.limit.unwrap_or(Query::PAGE).clamp(MIN_BATCH, Query::PAGE);
        let mut last_read = None;
        loop {
            let batch = self.batch(query, only, is_narrowed, last_read, size)?;
            let is_last = (batch.len() as u64) < size;
            last_read = batch.last().map(|record| record.position);
            for record in batch {
                let receipt = record.parse_or_stand_in();
                if query.fits(&receipt) && visit(record, receipt).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if is_last {
                return Ok(ControlFlow::Continue(()));
            }
        }
    }

    /// The next records that fit the query's clause and `only`. With `latest`, that is backward from the newest.
    fn batch(
        &mut self,
        query: &Query,
        only: &str,
        is_narrowed: bool,
        last_read: Option<i64>,
        size: u64,
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let ranges = self.session_ranges(query)?;
        let (mut clause, mut params) = query.clause(&ranges, is_narrowed);
        let (order, beyond) = if query.latest { ("DESC", "<") } else { ("ASC", ">") };
        if let Some(position) = last_read {
            params.push(position.into());
            clause += &format!(" AND n {beyond} ?{}", params.len());
        }
        params.push(size.into());
        let limit = params.len();
        // Sorting positions alone reads only an index, however many records match.
        let page = format!("SELECT n FROM records WHERE {clause} AND {only} ORDER BY n {order} LIMIT ?{limit}");
        let statement = format!("SELECT {COLUMNS} FROM records WHERE n IN ({page}) ORDER BY n {order}");
        Ok(self.sql.rows(&statement, &params)?.into_iter().map(StoredRecord::read).collect())
    }

    /// The ranges of ids that the query's session filter stands for.
    fn session_ranges(&mut self, query: &Query) -> Result<Vec<(String, String)>, StoreError> {
        let Some(prefix) = query.session.as_ref().map(|prefix| prefix.to_lowercase()) else { return Ok(Vec::new()) };
        let end = format!("{prefix}~");
        let statement = format!(
            "WITH RECURSIVE later (id) AS (
                SELECT id FROM sessions WHERE continues BETWEEN ?1 AND ?2
                UNION SELECT sessions.id FROM sessions, later WHERE sessions.continues = later.id
             ) SELECT id FROM later LIMIT {MAX_CONTINUATIONS}"
        );
        let later =
            self.sql.rows(&statement, &[(&prefix).into(), (&end).into()])?.into_iter().map(|mut row| row.text());
        Ok(later.map(|id| (id.clone(), id)).chain([(prefix, end)]).collect())
    }
}

/// The rules under which `receipt` is counted, each with what it would have decided if it was only observed.
fn counted_rules(query: &Query, receipt: &Receipt) -> Vec<(Option<String>, Option<Decision>)> {
    let observed = if query.observed { receipt.observed_stops() } else { Vec::new() };
    let is_only_observed =
        receipt.would_be.is_some() && observed.iter().any(|stop| Some(&stop.rule) == receipt.rule.as_ref());
    let mut rules = Vec::new();
    if !is_only_observed && query.names(receipt.decision, receipt.rule.as_deref()) {
        rules.push((receipt.rule.clone(), None));
    }
    let others = receipt.other_rules.iter().flatten().filter(|_| query.observed);
    rules
        .extend(others.filter(|rule| query.names(receipt.decision, Some(rule))).map(|rule| (Some(rule.clone()), None)));
    for stop in observed {
        if query.names(Some(stop.decision), Some(&stop.rule)) {
            rules.push((Some(stop.rule), Some(stop.decision)));
        }
    }
    rules
}
