//! Why a token is refused, in words that are safe to log.

use acs_core::text;
use serde_json::Value;

pub(super) enum TokenError {
    Expired,
    /// With a reason for the log, which never quotes the token.
    Invalid(String),
}

/// A value from a token or a provider, short enough for a message.
pub(super) fn quoted(value: &Value) -> String {
    text::printable(&text::shorten(&value.to_string(), 200)).into_owned()
}
