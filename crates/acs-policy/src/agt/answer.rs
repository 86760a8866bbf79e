//! What a policy answered, checked as AGT checks it.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::failure::{Code, Failure, RESERVED_PREFIX};
use super::path::{Path, Root};

/// AGT's decisions, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Decision {
    Allow,
    Warn,
    Transform,
    Escalate,
    Deny,
}

/// An AGT verdict.
#[derive(Debug, Clone)]
pub(super) struct Answer {
    pub(super) decision: Decision,
    pub(super) reason: Option<String>,
    pub(super) message: Option<String>,
    pub(super) labels: Option<Vec<String>>,
    /// A path from the policy target, and the value for it. Set exactly on a transform.
    pub(super) transform: Option<(Path, Value)>,
}

impl Answer {
    pub(super) fn parse(verdict: &Value) -> Result<Self, Failure> {
        if !verdict.is_object() {
            return Err(invalid("it is not an object"));
        }
        if verdict.get("effects").is_some() {
            return Err(invalid("`effects` has been replaced by `transform`"));
        }
        let decisions = "allow, warn, transform, escalate or deny";
        let text = |name| member::<Option<String>>(verdict, name, "a string");
        member::<Option<Map<_, _>>>(verdict, "evidence", "an object")?;
        let answer = Self {
            decision: member::<String>(verdict, "decision", decisions)
                .and_then(|_| member(verdict, "decision", decisions))?,
            reason: text("reason")?.filter(|reason| !reason.is_empty()),
            message: text("message")?.filter(|message| !message.is_empty()),
            labels: member(verdict, "result_labels", "an array of strings")?,
            transform: transform(&verdict["transform"])?,
        };
        match answer.reason.as_deref() {
            Some(reason) if reason.starts_with(RESERVED_PREFIX) => {
                Err(invalid("only the runtime may give a `runtime_error:` reason"))
            }
            // A warning is recorded under its reason, so one without would pass unseen.
            None if answer.decision == Decision::Warn => Err(invalid("a warning needs a `reason`")),
            _ if answer.transform.is_some() != (answer.decision == Decision::Transform) => {
                Err(invalid("`transform` goes with that decision, and only with it"))
            }
            _ => Ok(answer),
        }
    }
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self {
            decision: Decision::Deny,
            reason: Some(failure.code.reason()),
            message: Some(failure.detail),
            labels: None,
            transform: None,
        }
    }
}

fn invalid(why: &str) -> Failure {
    Code::PolicyOutputInvalid.because(format!("the policy's verdict is not valid: {why}"))
}

/// serde's own message would quote the value, which a policy may have copied from the step.
fn member<'a, T: Deserialize<'a>>(verdict: &'a Value, name: &str, kind: &str) -> Result<T, Failure> {
    T::deserialize(&verdict[name]).map_err(|_| invalid(&format!("`{name}` must be {kind}")))
}

fn transform(transform: &Value) -> Result<Option<(Path, Value)>, Failure> {
    if transform.is_null() {
        return Ok(None);
    }
    let path = transform["path"].as_str().and_then(Path::parse);
    let path = path.filter(|path| path.root == Root::Target);
    let parts = path.zip(transform.get("value").cloned());
    let why = "`transform` needs a `value`, and a `path` that starts with $policy_target";
    parts.map(Some).ok_or_else(|| invalid(why))
}
