//! Counting calls.

use std::ops::ControlFlow;

use acs_core::{Decision, Method, Receipt, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::{ApprovalState, Query, Store};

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
    type Output = CallCounts;

    fn perform(self, store: &Store, _: &Actor) -> Result<CallCounts, OperatorError> {
        let query = Query { since: Some(self.since), notable: true, without_tests: true, ..Query::default() };
        let mut counts = CallCounts::default();
        store.read(|tx| {
            tx.each_record(&query, |_, receipt| {
                if receipt.is_step(Method::ToolCallRequest) && receipt.repeat_of.is_none() {
                    counts.add(&receipt);
                }
                ControlFlow::Continue(())
            })
        })?;
        Ok(counts)
    }
}

impl CallCounts {
    fn add(&mut self, call: &Receipt) {
        // An `approve` rule's question goes out as a deny.
        let has_opened_approval = call.outcome.as_deref() == Some(ApprovalState::Open.as_str());
        match call.decision {
            Some(Decision::Allow | Decision::Modify) => self.passed += 1,
            _ if has_opened_approval => self.asked += 1,
            _ => self.denied += 1,
        }
        self.saved += u64::from(call.save().is_some());
        self.would_stop += u64::from(!call.observed_stops().is_empty());
    }
}
