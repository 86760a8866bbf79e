//! Rego in-process: load a bundle once, then answer queries under a time limit.
//!
//! The engine is regorus, adjusted until it answers as OPA does. Where the two still differ, this
//! side fails, and callers turn a failure into a deny.

mod builtins;
mod bundle;
mod calls;
mod pattern;
mod report;

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, PolicyLengthConfig};
use serde_json::Value;

pub use bundle::Bundle;

pub use crate::fault::Fault;

/// Far above any sound policy's cost, and well inside a hook's five seconds.
pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(2);

/// Interpreter steps between two looks at the clock.
const CLOCK_INTERVAL: NonZeroU32 = NonZeroU32::new(32).expect("not zero");

/// A compiled bundle. Any number of threads may query it at once.
#[derive(Debug, Clone)]
pub struct Program {
    engine: Engine,
    time_limit: Duration,
}

/// Why a query has no answer. It never quotes the input.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// The policy was still running at its time limit.
    #[error("the policy ran past its limit of {} ms", .0.as_millis())]
    Timeout(Duration),
    /// The policy failed, as when two rules give different values.
    #[error(transparent)]
    Failed(Fault),
}

impl Program {
    /// Compiles `bundle`. Each later query gets `time_limit` to itself.
    pub fn compile(bundle: &Bundle, time_limit: Duration) -> Result<Self, Fault> {
        let mut engine = Engine::new();
        // As in OPA, a built-in function given the wrong type is undefined, not an error.
        engine.set_strict_builtin_errors(false);
        // The default of 1,024 columns refuses a long list of patterns that OPA accepts.
        engine
            .set_policy_length_config(PolicyLengthConfig { max_col: NonZeroU32::MAX, ..PolicyLengthConfig::default() });
        builtins::install(&mut engine).map_err(|error| Fault::parse("the policy", &error))?;
        for (file, source) in bundle.modules() {
            add_module(&mut engine, file, source)?;
        }
        for (file, document) in bundle.documents() {
            let added = engine.add_data(document.clone().into());
            added.map_err(|error| Fault::parse(file, &error))?;
        }
        calls::check(&mut engine)?;
        // The first query analyses the modules, and every clone inherits that work.
        let analysed = engine.eval_query("true".to_owned(), false);
        analysed.map_err(|error| Fault::parse("the policy", &error))?;
        engine.set_execution_timer_config(ExecutionTimerConfig { limit: time_limit, check_interval: CLOCK_INTERVAL });
        Ok(Self { engine, time_limit })
    }

    /// The packages that the modules declare, such as `data.acs`, sorted and without repeats.
    pub fn packages(&self) -> Vec<String> {
        let mut packages = self.engine.get_packages().unwrap_or_default();
        packages.sort();
        packages.dedup();
        packages
    }

    /// Whether a module has a rule at `path`, such as `data.acs.deny`. Slow: ask once, at load.
    pub fn defines(&self, path: &str) -> bool {
        let mut engine = self.engine.clone();
        engine.compile_with_entrypoint(&path.into()).is_ok()
    }

    /// The value of `query` for `input`, or `None` where it is undefined. A set becomes an array.
    pub fn evaluate(&self, query: &str, input: Value) -> Result<Option<Value>, EvalError> {
        let started = Instant::now();
        // A clone of the engine obeys the time limit; regorus's `CompiledPolicy` does not.
        let mut engine = self.engine.clone();
        engine.set_input(input.into());
        let answer = ask(&mut engine, query);
        // No built-in function is interrupted, so the engine can finish late without noticing.
        if started.elapsed() > self.time_limit {
            return Err(EvalError::Timeout(self.time_limit));
        }
        answer.map_err(|error| match error.downcast_ref() {
            Some(LimitError::TimeLimitExceeded { .. }) => EvalError::Timeout(self.time_limit),
            _ => EvalError::Failed(Fault::parse(query, &error).without_values()),
        })
    }
}

/// Adds a module in Rego v1, or else in v0, which the OPA that AGT ships still reads by default.
fn add_module(engine: &mut Engine, file: &str, source: &str) -> Result<(), Fault> {
    let mut add = |v0| {
        engine.set_rego_v0(v0);
        let added = engine.add_policy(file.to_owned(), source.to_owned());
        engine.set_rego_v0(false);
        added.map(drop).map_err(|error| Fault::parse(file, &error))
    };
    // The dialect that read further is the one that the author meant.
    add(false).or_else(|v1| add(true).map_err(|v0| if v0.line > v1.line { v0 } else { v1 }))
}

fn ask(engine: &mut Engine, query: &str) -> anyhow::Result<Option<Value>> {
    let value = match engine.eval_rule(query.to_owned()) {
        // A query may also name a package, or a member of a rule's value. That way is slower.
        Err(error) if error.to_string() == "not a valid rule path" => {
            let results = engine.eval_query(query.to_owned(), false)?.result;
            let first = results.first().and_then(|found| found.expressions.first());
            first.map_or(regorus::Value::Undefined, |found| found.value.clone())
        }
        other => other?,
    };
    if value == regorus::Value::Undefined {
        return Ok(None);
    }
    Ok(Some(serde_json::to_value(&value)?))
}

#[cfg(test)]
mod tests;
