//! The Agent Control Standard (ACS) v0.1.0 on the wire: types, canonical JSON, signatures and
//! chain hashes. Nothing here does I/O, reads a clock or knows a host.
//!
//! A client builds a [`Request`], seals it, and has [`Sealed::judge`] check the reply. A Guardian
//! parses an [`Envelope`], verifies it into a [`Verified`], and answers with a [`Response`].

#[macro_use]
mod macros;

pub mod call;
pub mod canonical;
pub mod chain;
mod envelope;
mod extension;
mod footprint;
pub mod ids;
pub mod json;
mod judge;
pub mod local_rules;
pub mod marker;
pub mod mcp;
mod method;
mod modify;
pub mod receipt;
mod request;
mod response;
#[cfg(feature = "schema")]
pub mod schema;
mod sign;
pub mod text;
mod timestamp;
pub mod wire;

pub use call::CallContext;
pub use envelope::{Envelope, Verified};
pub use extension::{APPROVAL_STATE, NOTICE, Ungated};
pub use judge::{Decided, Failure, Outcome};
pub use method::Method;
pub use modify::ModifyError;
pub use receipt::Receipt;
pub use request::{Request, Sealed, Stamp};
pub use response::{ErrorCode, Response};
pub use sign::{Key, KeyError, SecretEncoding, SessionKey, SignatureError};
pub use timestamp::Timestamp;
pub use wire::{Decision, FailureClass, Metadata, Modifications, Posture, steps};

/// The version of the standard that this crate speaks.
pub const ACS_VERSION: &str = "0.1.0";

/// Whether `version` has the major version of [`ACS_VERSION`], which is all that §3 requires.
#[must_use]
pub fn speaks(version: &str) -> bool {
    version.split('.').next() == ACS_VERSION.split('.').next()
}
