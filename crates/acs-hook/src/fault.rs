//! A step that got no decision: what broke, what mends it, and what the audit log needs of it.

use std::time::Duration;

use acs_core::{ErrorCode, Failure, FailureClass, Method};
use uuid::Uuid;

use crate::host::Unreadable;

/// How a block begins when the gate broke, as opposed to a Guardian deciding against the step.
pub const FAILURE_PREFIX: &str = "The ACS gate failed";

/// The JSON reader's words. An input that only just fits is too deep for the Guardian once it is in an envelope.
const TOO_DEEP: &str = "recursion limit";
const NESTING_REMEDY: &str = "Nest it less than 120 deep.";

/// A [`Failure`] with its circumstances.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) failure: Failure,
    remedy: Option<&'static str>,
    /// What went wrong, where `failure.class` only says that it was during the handshake.
    underlying: FailureClass,
    pub(crate) attempt: Option<Box<Attempt>>,
}

/// The last send of a step that failed.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(crate) method: Method,
    pub(crate) request_id: Uuid,
    pub(crate) limit: Duration,
    pub(crate) bytes: usize,
    /// The HTTP status, if an answer came.
    pub(crate) status: Option<u16>,
    /// The `data.reason` of a verified error.
    pub(crate) reason: Option<String>,
}

impl Fault {
    /// A fault on this side of the wire, which no posture covers.
    pub(crate) fn own(cause: impl Into<String>, remedy: &'static str) -> Self {
        Self::from(Failure::blocking(FailureClass::ObservedAgentError, cause)).mended_by(remedy)
    }

    /// A config, a key or a variable that cannot be used.
    pub(crate) fn setup(cause: impl ToString) -> Self {
        Self::own(cause.to_string(), "A person must mend that; `acs doctor` in a terminal checks the whole set-up.")
    }

    pub(crate) fn mended_by(self, remedy: &'static str) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    /// The same fault, as one of the handshake.
    pub(crate) fn in_handshake(mut self) -> Self {
        self.failure.class = FailureClass::HandshakeFailure;
        self
    }

    /// Whether the Guardian is full or broken, by its HTTP status, so that another replica may do better.
    pub(crate) fn is_servers(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| matches!(attempt.status, Some(500..=599)))
    }

    pub(crate) fn underlying_class(&self) -> FailureClass {
        self.underlying
    }

    /// What the agent, and through it the user, is told.
    pub(crate) fn message(&self, consequence: &str) -> String {
        let cause = self.failure.cause.trim_end_matches('.');
        format!("{FAILURE_PREFIX}, so {consequence}: {cause}. {}", self.remedy())
    }

    pub(crate) fn remedy(&self) -> &'static str {
        let Self { failure, remedy, .. } = self;
        remedy.unwrap_or(if failure.is(ErrorCode::TimestampOutOfWindow) {
            "This machine's clock and the Guardian's disagree. Set the clock, then try again."
        } else if failure.is(ErrorCode::SignatureInvalid) || self.underlying == FailureClass::SignatureInvalid {
            "Check that key_id, secret_file and secret_encoding match the Guardian's; `acs doctor` in a terminal tests them."
        } else if failure.cause.contains(TOO_DEEP) {
            NESTING_REMEDY
        } else if failure.is_absence() {
            "Try again once the Guardian is back. To recover sooner, a person can run `acs doctor` in a terminal, then \
             `acs install --local` for a Guardian on this machine, or `acs uninstall`."
        } else {
            "Try again. If it goes on, a person can run `acs doctor` in a terminal, and tell whoever runs the Guardian."
        })
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self { underlying: failure.class, failure, remedy: None, attempt: None }
    }
}

impl From<Unreadable> for Fault {
    fn from(unreadable: Unreadable) -> Self {
        let remedy = match unreadable {
            Unreadable::TooLarge => "Do the work in smaller pieces.",
            Unreadable::Syntax(ref fault) if fault.starts_with(TOO_DEEP) => NESTING_REMEDY,
            _ => "If this repeats, a person can run `acs doctor` in a terminal, and upgrade acs.",
        };
        Self::own(format!("the hook's input is unreadable: {unreadable}"), remedy)
    }
}
