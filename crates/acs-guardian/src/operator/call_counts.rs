//! Counting calls.

use std::ops::ControlFlow;

use acs_core::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::keys::Role;
use crate::store::{Tally, tallies_of};
use crate::{Query, Store};

/// Counts the calls since a time, each once, by what the gate did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CountCalls {
    /// From when.
    pub since: Timestamp,
}

/// How many calls there were.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallCounts {
    /// Those that were let through.
    pub passed: u64,
    /// Those that needed a person.
    pub asked: u64,
    /// Those that were denied outright.
    pub denied: u64,
    /// Of all these, those for which work was saved.
    pub saved: u64,
    /// Of all these, those that a rule would have stopped, but for observe mode or a pause.
    pub would_stop: u64,
}

impl Operation for CountCalls {
    const NAME: &'static str = "count-calls";
    const ROLE: Role = Role::Reader;
    type Output = CallCounts;

    fn perform(self, store: &Store, _: &Actor) -> Result<CallCounts, OperatorError> {
        let query = Query { since: Some(self.since), notable: true, without_tests: true, ..Query::default() };
        let mut counts = CallCounts::default();
        store.read(|tx| {
            tx.each_record(&query, |_, receipt| {
                tallies_of(&receipt).iter().for_each(|tally| counts.add(tally, 1));
                ControlFlow::Continue(())
            })
        })?;
        Ok(counts)
    }
}

impl CallCounts {
    pub(super) fn add(&mut self, tally: &Tally, count: u64) {
        match tally {
            Tally::Passed => self.passed += count,
            Tally::Asked => self.asked += count,
            Tally::Denied => self.denied += count,
            Tally::Saved => self.saved += count,
            Tally::WouldStop => self.would_stop += count,
            Tally::UngatedWindow | Tally::Rule(_) => {}
        }
    }
}
