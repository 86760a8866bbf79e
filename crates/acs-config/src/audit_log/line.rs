//! One line of the audit log, for those who write it and those who read it.

use acs_core::{FailureClass, Method, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The version of a line.
const FORMAT: u32 = 1;

/// One line of the log. It holds no command, prompt or output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    /// The version of the line.
    pub format: u32,
    /// When it was written.
    pub at: Timestamp,
    /// What happened.
    #[serde(rename = "acs_audit_event")]
    pub event: Event,
    /// The agent whose hook wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The ACS session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The step.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_known")]
    pub method: Option<Method>,
    /// The tool's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// How the tool ended, if the step is a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<String>,
    /// Why it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The kind of a [`Event::DecisionFailure`].
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_known")]
    pub class: Option<FailureClass>,
    /// What became of the step that failed.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_known")]
    pub posture: Option<FailureMode>,
    /// The id under which it was last sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The Guardian's JSON-RPC error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<i64>,
    /// How long the hook had run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<u64>,
    /// How long the last send was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// The size of that request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_bytes: Option<u64>,
    /// The count of an [`Event::LinesDropped`].
    #[serde(skip_serializing_if = "Option::is_none", rename = "undecided_steps")]
    pub dropped_steps: Option<u64>,
}

/// What a line reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A step got no decision.
    DecisionFailure,
    /// A `modify` was malformed, and became a deny.
    ModifyInvalid,
    /// The host cannot apply a `modify`, which became a deny.
    ModifyUnsupported,
    /// The Guardian objected at an event that the host cannot stop.
    DecisionNotEnforced,
    /// A Guardian that keeps a chain denied a step without recording it.
    DenyUnrecorded,
    /// The ServerHello left the method out, so the step was allowed unsent.
    MethodNotEvaluated,
    /// A call of a denied subagent was stopped.
    SubagentBarred,
    /// A number beyond 2^53 was sent as a string.
    EnvelopeNormalized,
    /// The session record was damaged.
    SessionRecordReplaced,
    /// A file in the state folder could not be written.
    StateUnwritable,
    /// The host was kept from loading settings that would turn the gate off.
    SettingsChangeBlocked,
    /// Rotation dropped lines about steps that got no decision.
    LinesDropped,
    /// `ACS_DISABLED=1` was set.
    AdapterDisabled,
    /// An event of a later release, or no audit line at all.
    #[default]
    #[serde(other)]
    Unknown,
}

/// What became of a step that got no decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureMode {
    /// It ran.
    FailOpen,
    /// It was blocked.
    FailClosed,
}

impl Line {
    /// A line about `event` with no details yet.
    #[must_use]
    pub fn new(event: Event, at: Timestamp) -> Self {
        Self { format: FORMAT, at, event, ..Self::default() }
    }

    /// Reads a line. One that a full disk cut short is an [`Event::Unknown`].
    #[must_use]
    pub fn parse(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    /// Whether its format is newer than this release's.
    #[must_use]
    pub fn is_of_later_release(&self) -> bool {
        self.format > FORMAT
    }

    /// The line as JSON, with its line break.
    #[must_use]
    pub fn text(&self) -> String {
        format!("{}\n", acs_core::json::to_value(self))
    }

    /// How many steps it stands for of which the Guardian has no record.
    #[must_use]
    pub fn undecided_steps(&self) -> u64 {
        match self.event {
            Event::DecisionFailure | Event::DenyUnrecorded => 1,
            Event::LinesDropped => self.dropped_steps.unwrap_or(0),
            _ => 0,
        }
    }
}

/// A word of a later release must not hide the line that holds it.
fn if_known<'de, D: Deserializer<'de>, T: DeserializeOwned>(reader: D) -> Result<Option<T>, D::Error> {
    Ok(T::deserialize(Value::deserialize(reader)?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_of_a_class_that_is_new_to_us_still_counts() {
        let line = Line::parse(br#"{"format":2,"acs_audit_event":"decision_failure","class":"novel","extra":[]}"#);
        assert_eq!(line.undecided_steps(), 1);
    }

    #[test]
    fn a_line_that_was_cut_short_counts_for_nothing() {
        assert_eq!(Line::parse(br#"{"acs_audit_event":"decision_fai"#).undecided_steps(), 0);
    }
}
