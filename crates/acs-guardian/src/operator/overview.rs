//! Totals by period, from the index.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use acs_core::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Actor, CallCounts, Operation, OperatorError};
use crate::Store;
use crate::keys::Role;
use crate::store::Tally;

const MAX_PERIODS: usize = 400;

/// Counts the calls in each of some periods, such as days.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadOverview {
    /// When each period begins, and when the last one ends. A call counts where its hour begins.
    pub bounds: Vec<Timestamp>,
}

/// What the gate did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overview {
    /// The calls of each period.
    pub periods: Vec<CallCounts>,
    /// How many calls each rule stopped, or would have, in all periods. The most frequent is first.
    pub rules: Vec<(String, u64)>,
    /// How many ungated windows there were.
    pub ungated_windows: u64,
    /// Whether the latest records are left out, since the index is far behind.
    pub is_partial: bool,
}

impl Operation for ReadOverview {
    const NAME: &'static str = "overview";
    const ROLE: Role = Role::Reader;
    type Output = Overview;

    fn perform(self, store: &Store, _: &Actor) -> Result<Overview, OperatorError> {
        if self.bounds.len() > MAX_PERIODS + 1 || !self.bounds.is_sorted() {
            return Err(OperatorError::Invalid(format!(
                "the bounds must rise, and make {MAX_PERIODS} periods at most"
            )));
        }
        let totals = store.read(|tx| tx.totals_between(&self.bounds))?;
        let mut overview = Overview { is_partial: totals.is_partial, ..Overview::default() };
        let mut rules = BTreeMap::<String, u64>::new();
        for period in totals.periods {
            let mut counts = CallCounts::default();
            for (tally, count) in period {
                match tally {
                    Tally::Rule(id) => *rules.entry(id).or_default() += count,
                    Tally::UngatedWindow => overview.ungated_windows += count,
                    call => counts.add(&call, count),
                }
            }
            overview.periods.push(counts);
        }
        overview.rules = rules.into_iter().collect();
        overview.rules.sort_by_key(|(_, count)| Reverse(*count));
        Ok(overview)
    }
}
