//! A step that got no decision: what broke, what mends it, and what an audit log needs of it.

use std::time::Duration;

use acs_core::{ErrorCode, Failure, FailureClass, Method};
use uuid::Uuid;

/// How a block begins when the gate broke, as opposed to a Guardian deciding against the step.
pub const FAILURE_PREFIX: &str = "The ACS gate failed";

/// The JSON reader's words. An input that only just fits is too deep for the Guardian once it is in an envelope.
const TOO_DEEP: &str = "recursion limit";

/// A [`Failure`] with its circumstances.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", failure.cause)]
pub struct Fault {
    /// What broke, and whether a posture may let the step go on.
    pub failure: Failure,
    /// The last send, unless it broke before any.
    pub attempt: Option<Box<Attempt>>,
    remedy: Option<&'static str>,
    underlying: FailureClass,
    /// Whether the Guardian took the signature, and then denied the step since nothing named a principal.
    pub lacks_principal: bool,
}

/// The last send of a step that failed.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// What was sent, which may be the handshake that the step waited for.
    pub method: Method,
    /// The id that it was sent under.
    pub request_id: Uuid,
    /// How long it was given.
    pub timeout: Duration,
    /// The size of the request.
    pub bytes: usize,
    /// The HTTP status, if an answer came.
    pub(crate) status: Option<u16>,
    /// The `data.reason` of a verified error.
    pub(crate) reason: Option<String>,
}

impl Fault {
    /// What mends JSON that is nested too deep.
    pub const NESTING_REMEDY: &str = "Nest it less than 120 deep.";

    /// A fault on this side of the wire, which no posture covers.
    pub fn own(cause: impl Into<String>, remedy: &'static str) -> Self {
        Self::from(Failure::blocking(FailureClass::ObservedAgentError, cause)).mended_by(remedy)
    }

    /// A config, a key or a variable that cannot be used.
    pub fn setup(cause: impl ToString) -> Self {
        Self::own(cause.to_string(), "A person must mend that; `acs doctor` in a terminal checks the whole set-up.")
    }

    /// The same fault, with this advice in place of the usual.
    #[must_use]
    pub fn mended_by(self, remedy: &'static str) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    /// What went wrong, where `failure.class` only says that it was during the handshake.
    #[must_use]
    pub fn underlying_class(&self) -> FailureClass {
        self.underlying
    }

    /// What the agent, and through it the user, is told. A `consequence` is such as "this was blocked".
    #[must_use]
    pub fn message(&self, consequence: &str) -> String {
        let cause = self.failure.cause.trim_end_matches('.');
        format!("{FAILURE_PREFIX}, so {consequence}: {cause}. {}", self.remedy())
    }

    /// The same fault, as one of the handshake.
    pub(crate) fn in_handshake(mut self) -> Self {
        self.failure.class = FailureClass::HandshakeFailure;
        self
    }

    /// Whether the Guardian is full or broken, by its HTTP status, so that another replica may do better.
    pub(crate) fn is_server_error(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| matches!(attempt.status, Some(500..=599)))
    }

    /// Whether the connection failed, before the answer or in the middle of it.
    pub(crate) fn is_connection_lost(&self) -> bool {
        self.failure.class == FailureClass::Unreachable
    }

    pub(crate) fn is_timeout(&self) -> bool {
        self.failure.class == FailureClass::Timeout
    }

    fn remedy(&self) -> &'static str {
        let failure = &self.failure;
        if let Some(remedy) = self.remedy {
            remedy
        } else if failure.is(ErrorCode::TimestampOutOfWindow) {
            "This machine's clock and the Guardian's disagree. Set the clock, then try again."
        } else if failure.is(ErrorCode::SignatureInvalid) || self.underlying == FailureClass::SignatureInvalid {
            "Check that key_id, secret_file and secret_encoding match the Guardian's; `acs doctor` in a terminal tests them."
        } else if failure.cause.contains(TOO_DEEP) {
            Self::NESTING_REMEDY
        } else if failure.is_absence() {
            "Try again once the Guardian is back. To recover sooner, a person can run `acs doctor` in a terminal, then \
             `acs install --local` for a Guardian on this machine, or `acs uninstall`."
        } else {
            "Try again. If it goes on, a person can run `acs doctor` in a terminal, and tell whoever runs the Guardian."
        }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self { underlying: failure.class, failure, remedy: None, attempt: None, lacks_principal: false }
    }
}
