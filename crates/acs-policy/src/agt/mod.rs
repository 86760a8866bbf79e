//! Microsoft AGT policy, version 0.3.1: a manifest binds Rego bundles to points in an agent's work.
//!
//! ```no_run
//! use acs_policy::agt::{Manifest, Options};
//! use serde_json::{Value, json};
//!
//! let confidence = |_config: &Value, _input: &Value| Ok(json!({"score": 0.9}));
//! let options = Options::default().with_annotator("confidence", confidence);
//! let policy = Manifest::load("manifest.yaml".as_ref(), options)?;
//! # Ok::<(), acs_policy::rego::Fault>(())
//! ```

mod annotator;
mod answer;
mod call;
mod content;
mod extends;
mod failure;
mod load;
mod outcome;
mod path;
mod point;
mod section;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use acs_core::Method;
use serde_json::{Value, json};

use crate::rego::{self, Fault};
use crate::{Policy, SessionFacts, Step, Verdict};
pub use annotator::Annotator;
use failure::Failure;
use outcome::Outcome;
use point::Point;

/// A loaded manifest. A step whose point it omits is allowed.
#[derive(Debug)]
pub struct Manifest {
    points: BTreeMap<Method, Point>,
    targets: BTreeMap<String, String>,
    ask_timeout: Duration,
    hash: Arc<str>,
    sources: Vec<PathBuf>,
}

/// What a manifest leaves to its host.
#[derive(Debug, Clone)]
pub struct Options {
    /// For a tool's name, the argument that becomes `acs_policy_target`. A name may end in `*`,
    /// and the argument `*` stands for all of them as JSON text.
    pub targets: BTreeMap<String, String>,
    /// Implementations of the manifest's annotators, by name. `egress` is built in.
    pub annotators: BTreeMap<String, Arc<dyn Annotator>>,
    /// How long the policy, and each annotator, may take.
    pub time_limit: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { targets: BTreeMap::new(), annotators: BTreeMap::new(), time_limit: rego::DEFAULT_TIME_LIMIT }
    }
}

impl Options {
    /// Supplies the annotator that the manifest calls `name`.
    #[must_use]
    pub fn with_annotator(mut self, name: &str, annotator: impl Annotator) -> Self {
        self.annotators.insert(name.to_owned(), Arc::new(annotator));
        self
    }
}

impl Manifest {
    /// Reads the manifest at `path`, the files that it extends and its bundles.
    ///
    /// # Errors
    /// A file is broken, or asks for something that is not supported. The error names the key or
    /// the line.
    pub fn load(path: &Path, options: Options) -> Result<Self, Fault> {
        load::manifest(path, options)
    }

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

#[cfg(test)]
mod tests;
