//! The standard's messages as types. Member names and meanings are the specification's.
//!
//! Signatures never go through these types: they cover the parsed JSON, unknown members included.

#![allow(missing_docs, reason = "members are named and defined by the ACS specification")]

pub mod agbom;
mod decision;
mod decision_words;
mod handshake;
mod reason_code;
mod request;
pub mod steps;

pub use decision::*;
pub use decision_words::*;
pub use handshake::*;
pub use reason_code::ReasonCode;
pub use request::*;

/// A JSON object with any members.
pub type Object = serde_json::Map<String, serde_json::Value>;

#[cfg(feature = "schema")]
pub(crate) mod pattern {
    pub(crate) const VERSION: &str = r"^\d+\.\d+\.\d+$";
    pub(crate) const SHA256: &str = "^[0-9a-f]{64}$";
    pub(crate) const METHOD: &str = "^(steps/|protocols/|agbom/|trace/|system/|handshake/|wrapped:).+";
}
