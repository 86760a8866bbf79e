//! A loaded manifest as a policy: each step goes to the point that is bound to its method.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use acs_core::Method;
use serde_json::{Value, json};

use super::failure::Failure;
use super::outcome::Outcome;
use super::point::Point;
use super::{call, content};
use crate::{Policy, SessionFacts, Step, Verdict};

/// A loaded manifest. A step whose point it omits is allowed.
#[derive(Debug)]
pub struct Manifest {
    pub(super) points: BTreeMap<Method, Point>,
    pub(super) targets: BTreeMap<String, String>,
    pub(super) ask_timeout: Duration,
    pub(super) hash: Arc<str>,
    pub(super) sources: Vec<PathBuf>,
}

impl Manifest {
    /// How long an escalation waits for a person: `approval.timeout_seconds`, or five minutes.
    #[must_use]
    pub fn ask_timeout(&self) -> Duration {
        self.ask_timeout
    }

    /// The files that it was read from, and the folders of its bundles.
    #[must_use]
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    fn evaluate(&self, point: &Point, step: &Step<'_>) -> Result<Outcome, Failure> {
        let unknown = SessionFacts::default();
        let session = step.session.unwrap_or(&unknown);
        let snapshot = common_snapshot(session, step.method);
        match step.call() {
            Some(request) => call::evaluate(point, step, &request, snapshot, &self.targets),
            None => content::evaluate(point, step, snapshot),
        }
    }
}

impl Policy for Manifest {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        let Some(point) = self.points.get(&step.method) else {
            return Verdict::default();
        };
        let failed = |failure: Failure| Outcome { answer: failure.into(), changes: None };
        self.evaluate(point, step).unwrap_or_else(failed).into_verdict()
    }

    fn hash(&self) -> Arc<str> {
        Arc::clone(&self.hash)
    }

    fn reads_session(&self) -> bool {
        true
    }
}

/// What every point's snapshot holds. ACS reports neither tokens nor cost.
fn common_snapshot(session: &SessionFacts, method: Method) -> Value {
    // A result's own call is left out, or a budget would let its last call run and withhold the output.
    let earlier_calls = session.tool_calls.saturating_sub(u64::from(method == Method::ToolCallResult));
    let labels = session.labels.as_ref().map_or_else(|| json!(["public"]), |labels| json!(labels));
    let budgets = json!({
        "tool_call_count": earlier_calls,
        "token_count": 0,
        "elapsed_seconds": session.elapsed.as_secs(),
        "cost_usd": 0,
    });
    json!({"envelope": {"budgets": budgets}, "input": {"ifc": {"source_labels": labels}}})
}
