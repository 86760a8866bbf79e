//! How many calls there were of each sort, by the quarter of an hour. Every time zone's day begins with one.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use acs_core::receipt::Kind;
use acs_core::{Decision, Method, Receipt, Timestamp};

use crate::ApprovalState;
use crate::store::query::is_test;
use crate::store::{Query, StoreError, Tx};

const QUARTER_MS: i64 = 900_000;
/// The most records past the index that are counted one by one.
const MAX_UNINDEXED: i64 = 20_000;
const RULE_PREFIX: &str = "rule ";

/// One thing that is counted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tally {
    Passed,
    Asked,
    Denied,
    Saved,
    /// A rule would have stopped the call, but for observe mode or a pause.
    WouldStop,
    UngatedWindow,
    /// This rule stopped the call, or would have.
    Rule(String),
}

const WORDS: [(Tally, &str); 6] = [
    (Tally::Passed, "passed"),
    (Tally::Asked, "asked"),
    (Tally::Denied, "denied"),
    (Tally::Saved, "saved"),
    (Tally::WouldStop, "would stop"),
    (Tally::UngatedWindow, "ungated"),
];

impl Tally {
    pub(super) fn name(&self) -> String {
        match self {
            Self::Rule(id) => format!("{RULE_PREFIX}{}", id.replace('\0', "")),
            _ => WORDS.iter().find(|(tally, _)| tally == self).map_or("", |(_, word)| word).to_owned(),
        }
    }

    fn parse(name: &str) -> Option<Self> {
        let rule = name.strip_prefix(RULE_PREFIX).map(|id| Self::Rule(id.to_owned()));
        rule.or_else(|| WORDS.into_iter().find(|(_, word)| *word == name).map(|(tally, _)| tally))
    }
}

/// What `receipt` counts as. Each call counts once, however often it was delivered.
pub(crate) fn tallies_of(receipt: &Receipt) -> Vec<Tally> {
    if receipt.kind == Kind::UngatedWindow {
        return vec![Tally::UngatedWindow];
    }
    if !receipt.is_step(Method::ToolCallRequest) || is_test(receipt) {
        return Vec::new();
    }
    // Only the device knows of the save for a call that it has forwarded.
    let is_counted_already = receipt.repeat_of.is_some();
    let has_new_save = receipt.save().is_some() && (!is_counted_already || receipt.repeat_of == receipt.forwarded);
    let mut tallies = Vec::from_iter(has_new_save.then_some(Tally::Saved));
    if is_counted_already {
        return tallies;
    }
    let has_passed = matches!(receipt.decision, Some(Decision::Allow | Decision::Modify));
    // An `approve` rule's question goes out as a deny.
    let has_opened_approval = receipt.outcome.as_deref() == Some(ApprovalState::Open.as_str());
    tallies.push(match (has_passed, has_opened_approval) {
        (true, _) => Tally::Passed,
        (false, true) => Tally::Asked,
        (false, false) => Tally::Denied,
    });
    let observed = receipt.observed_stops();
    if !observed.is_empty() {
        tallies.push(Tally::WouldStop);
    }
    let stopping = receipt.rule.iter().chain(receipt.other_rules.iter().flatten()).filter(|_| !has_passed);
    tallies.extend(stopping.cloned().chain(observed.into_iter().map(|stop| stop.rule)).map(Tally::Rule));
    tallies
}

/// The start of the quarter of an hour of `at`, in milliseconds.
pub(super) fn quarter_of(at: Timestamp) -> i64 {
    at.millis() - at.millis() % QUARTER_MS
}

/// What was counted in each of some periods.
pub(crate) struct Totals {
    pub(crate) periods: Vec<BTreeMap<Tally, u64>>,
    /// Whether the records that are not indexed yet were too many to read.
    pub(crate) is_partial: bool,
}

impl Tx<'_> {
    /// The totals between each two of `bounds`, which rise. A quarter of an hour counts where it begins.
    pub(crate) fn totals_between(&mut self, bounds: &[Timestamp]) -> Result<Totals, StoreError> {
        let indexed = self.indexed_position()?;
        let mut totals = vec![BTreeMap::new(); bounds.len().saturating_sub(1)];
        for (period, totals) in bounds.windows(2).zip(&mut totals).filter(|_| indexed > 0) {
            let statement = "SELECT name, CAST(sum(total) AS BIGINT) FROM index_tallies
                WHERE quarter_ms >= ?1 AND quarter_ms < ?2 GROUP BY name";
            for mut row in self.sql.rows(statement, &[period[0].into(), period[1].into()])? {
                totals.extend(Tally::parse(&row.text()).map(|tally| (tally, row.count())));
            }
        }
        if self.newest_position()? - indexed > MAX_UNINDEXED {
            return Ok(Totals { periods: totals, is_partial: true });
        }
        let rest = Query { after: Some(indexed), notable: true, ..Query::default() };
        self.each_record(&rest, |_, receipt| {
            let passed_bounds = bounds.partition_point(|bound| bound.millis() <= quarter_of(receipt.at));
            if let Some(totals) = passed_bounds.checked_sub(1).and_then(|period| totals.get_mut(period)) {
                tallies_of(&receipt).into_iter().for_each(|tally| *totals.entry(tally).or_default() += 1);
            }
            ControlFlow::Continue(())
        })?;
        Ok(Totals { periods: totals, is_partial: false })
    }
}
