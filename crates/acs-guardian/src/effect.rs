//! The life of an effect: something that must happen at most once.

use acs_core::Timestamp;
use acs_core::steps::ExitStatus;
use acs_core::wire::ReasonCode;
use serde::{Deserialize, Serialize};

/// What is known about an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EffectState {
    /// A call holds the key, and its result is awaited.
    Executing,
    /// It happened.
    Committed,
    /// It did not happen, so it may be tried again.
    Failed,
    /// No one knows. Only a person, or the late success of a lapsed attempt, settles it.
    Ambiguous,
}

impl EffectState {
    /// The word in listings and receipts.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Executing => "executing",
            Self::Committed => "committed",
            Self::Failed => "failed",
            Self::Ambiguous => "ambiguous",
        }
    }
}

/// An effect, and its latest attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EffectRecord {
    /// The rendered template.
    pub key: String,
    /// What is known about it.
    pub state: EffectState,
    /// How often it was let through.
    pub attempts: u32,
    /// The session of the attempt.
    pub session_id: String,
    /// The request of the attempt.
    pub request_id: String,
    /// Who made the attempt.
    pub principal: String,
    /// The hash of the policy that allowed it.
    pub policy_hash: String,
    /// When the attempt is no longer awaited.
    pub lease_until: Timestamp,
    /// Whether its rule takes an error as proof that nothing ran.
    pub error_means_not_run: bool,
    /// Who resolved it, if a person did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved_by: Option<String>,
}

/// Why a new attempt is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttemptRefused {
    InProgress,
    Committed,
    Ambiguous,
    Ceiling(u32),
}

impl EffectRecord {
    /// The state at `now`. A lapsed lease is ambiguous without anyone having to write that down.
    #[must_use]
    pub(crate) fn state_at(&self, now: Timestamp) -> EffectState {
        match self.state {
            EffectState::Executing if now >= self.lease_until => EffectState::Ambiguous,
            state => state,
        }
    }

    pub(crate) fn is_held_by(&self, session_id: &str, request_id: &str) -> bool {
        self.session_id == session_id && self.request_id == request_id
    }

    /// What stands against another attempt.
    pub(crate) fn refusal(&self, max_attempts: Option<u32>, now: Timestamp) -> Option<AttemptRefused> {
        match self.state_at(now) {
            EffectState::Executing => Some(AttemptRefused::InProgress),
            EffectState::Committed => Some(AttemptRefused::Committed),
            EffectState::Ambiguous => Some(AttemptRefused::Ambiguous),
            EffectState::Failed => max_attempts.filter(|&most| self.attempts >= most).map(AttemptRefused::Ceiling),
        }
    }

    /// Takes the first result of the attempt that holds the key. Tells whether anything changed.
    pub(crate) fn settle(&mut self, status: ExitStatus, now: Timestamp) -> bool {
        let settled = match (self.state, status) {
            // A person's "it failed" yields to proof that it did not.
            (EffectState::Executing | EffectState::Failed, ExitStatus::Success) => EffectState::Committed,
            (EffectState::Committed | EffectState::Failed | EffectState::Ambiguous, _) => return false,
            (EffectState::Executing, _) if now >= self.lease_until => EffectState::Ambiguous,
            (EffectState::Executing, ExitStatus::Blocked) => EffectState::Failed,
            (EffectState::Executing, ExitStatus::Failure) if self.error_means_not_run => EffectState::Failed,
            (EffectState::Executing, ExitStatus::Failure | ExitStatus::Timeout) => EffectState::Ambiguous,
        };
        self.state = settled;
        true
    }
}

impl AttemptRefused {
    /// The reason codes, the general one first.
    pub(crate) fn codes(self) -> &'static [ReasonCode] {
        match self {
            Self::InProgress => &[ReasonCode::DuplicateEffect, ReasonCode::InProgress],
            Self::Committed => &[ReasonCode::DuplicateEffect, ReasonCode::Committed],
            Self::Ambiguous => &[ReasonCode::AmbiguousEffect],
            Self::Ceiling(_) => &[ReasonCode::AttemptCeiling],
        }
    }

    pub(crate) fn explain(self, key: &str) -> String {
        let key = crate::action::shell_word(key);
        match self {
            Self::InProgress => format!("The effect {key} is in progress in another call. Do not start it again."),
            Self::Committed => format!("The effect {key} is committed: it has already happened. Do not repeat it."),
            Self::Ambiguous => format!(
                "The effect {key} is ambiguous: an earlier attempt may have run. Do not retry or work around this. \
                 A person must check, then run `acs resolve {key}` with --committed or --failed."
            ),
            Self::Ceiling(most) => format!("The effect {key} has used all {most} attempts that its rule allows."),
        }
    }
}
