//! What a policy answered, checked as AGT checks it.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::failure::{Code, Failure, RESERVED_PREFIX};
use super::path::{Path, Root};
use super::version::Version;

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

/// One item of a verdict's `warnings`.
#[derive(Deserialize)]
struct Warning {
    reason: Option<String>,
    message: Option<String>,
}

impl Answer {
    pub(super) fn parse(verdict: &Value, version: Version) -> Result<Self, Failure> {
        if !verdict.is_object() {
            return Err(invalid("it is not an object"));
        }
        if verdict.get("effects").is_some() {
            return Err(invalid("`effects` has been replaced by `transform`"));
        }
        let decisions = "allow, warn, transform, escalate or deny";
        let text = |name| member::<Option<String>>(verdict, name, "a string");
        member::<Option<Map<_, _>>>(verdict, "evidence", "an object")?;
        let mut answer = Self {
            decision: member::<String>(verdict, "decision", decisions)
                .and_then(|_| member(verdict, "decision", decisions))?,
            reason: text("reason")?.filter(|reason| !reason.is_empty()),
            message: text("message")?.filter(|message| !message.is_empty()),
            labels: member(verdict, "result_labels", "an array of strings")?,
            transform: transform(&verdict["transform"])?,
        };
        if version == Version::V0_4 {
            answer.read_warnings_and_approval(verdict)?;
        }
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

    /// In 0.4, an allow with `warnings` is a warning, and a deny with an `approval` is an escalation.
    fn read_warnings_and_approval(&mut self, verdict: &Value) -> Result<(), Failure> {
        let warnings = member::<Option<Vec<Warning>>>(verdict, "warnings", "an array of objects")?.unwrap_or_default();
        let is_reserved = |reason: &String| reason.starts_with(RESERVED_PREFIX) || reason.starts_with("host_error:");
        if warnings.iter().map(|warning| &warning.reason).chain([&self.reason]).flatten().any(is_reserved) {
            return Err(invalid("only the runtime may give a `runtime_error:` or `host_error:` reason"));
        }
        match (self.decision, member::<Option<Map<_, _>>>(verdict, "approval", "an object")?) {
            (Decision::Deny | Decision::Escalate, Some(_)) => self.decision = Decision::Escalate,
            (_, Some(_)) => return Err(invalid("`approval` goes only with a deny")),
            (_, None) => {}
        }
        if let (Decision::Allow, Some(first)) = (self.decision, warnings.into_iter().next()) {
            self.decision = Decision::Warn;
            self.reason = first.reason.or(self.reason.take());
            self.message = first.message.or(self.message.take());
        }
        if self.decision == Decision::Warn {
            self.reason.get_or_insert_with(|| "warning".to_owned());
        }
        Ok(())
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
    let why = "`transform` needs a `value`, and a `path` that starts with $target or $policy_target";
    parts.map(Some).ok_or_else(|| invalid(why))
}
