//! A Guardian's side of a request: what it claims, and the proof that its signature holds.

use serde::Deserialize;
use serde_json::Value;

use crate::{CallContext, SessionKey, SignatureError, Ungated, canonical};

/// A request as it arrived. Until [`verify`](Self::verify) passes, all of it is only a claim.
///
/// The accessors give an empty string for a member that is missing or no string.
#[derive(Clone, Debug)]
pub struct Envelope(Value);

/// Proof that a request's signature holds. Only [`Envelope::verify`] makes one.
#[derive(Debug)]
pub struct Verified<'a> {
    envelope: &'a Envelope,
    key: &'a SessionKey,
    request_hash: String,
}

impl From<Value> for Envelope {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

impl Envelope {
    /// Checks the signature against `key`.
    ///
    /// # Errors
    /// A signature that is missing, names another key or algorithm, or does not match.
    pub fn verify<'a>(&'a self, key: &'a SessionKey) -> Result<Verified<'a>, SignatureError> {
        let marked = key.verify(&self.0, "params")?;
        Ok(Verified { envelope: self, key, request_hash: canonical::hash_bytes(&marked.bytes[marked.holder]) })
    }

    /// The hash that the chain commits to: all of `params`, the signature included.
    #[must_use]
    pub fn request_hash(&self) -> String {
        canonical::hash(self.params())
    }

    /// The whole JSON.
    #[must_use]
    pub fn as_value(&self) -> &Value {
        &self.0
    }

    /// The JSON-RPC `id`, or null if it is of no type that can be echoed.
    #[must_use]
    pub fn id(&self) -> &Value {
        match &self.0["id"] {
            id @ (Value::String(_) | Value::Number(_)) => id,
            _ => &Value::Null,
        }
    }

    /// The method's name.
    #[must_use]
    pub fn method(&self) -> &str {
        text(&self.0["method"])
    }

    /// `params`.
    #[must_use]
    pub fn params(&self) -> &Value {
        &self.0["params"]
    }

    /// `params.metadata`.
    #[must_use]
    pub fn metadata(&self) -> &Value {
        &self.params()["metadata"]
    }

    /// `params.payload`.
    #[must_use]
    pub fn payload(&self) -> &Value {
        &self.params()["payload"]
    }

    /// `params.request_id`.
    #[must_use]
    pub fn request_id(&self) -> &str {
        text(&self.params()["request_id"])
    }

    /// `params.timestamp`, as sent.
    #[must_use]
    pub fn timestamp(&self) -> &str {
        text(&self.params()["timestamp"])
    }

    /// `metadata.session_id`, as sent.
    #[must_use]
    pub fn session_id(&self) -> &str {
        text(&self.metadata()["session_id"])
    }

    /// `metadata.agent_id`.
    #[must_use]
    pub fn agent_id(&self) -> &str {
        text(&self.metadata()["agent_id"])
    }

    /// Whether the request carries a signature member at all.
    #[must_use]
    pub fn is_signed(&self) -> bool {
        self.params().get("signature").is_some()
    }

    /// The label of the key that the signature names.
    #[must_use]
    pub fn key_id(&self) -> &str {
        text(&self.params()["signature"]["key_id"])
    }

    /// `metadata.x_call`, if there is one.
    #[must_use]
    pub fn call(&self) -> Option<&str> {
        self.metadata()["x_call"].as_str()
    }

    /// `metadata.x_continues`, if there is one.
    #[must_use]
    pub fn continues(&self) -> Option<&str> {
        self.metadata()["x_continues"].as_str()
    }

    /// `metadata.x_context`; empty if absent. Another maker's client gives its working directory as `metadata.cwd`.
    ///
    /// # Errors
    /// A member of the wrong type.
    pub fn context(&self) -> serde_json::Result<CallContext> {
        let metadata = self.metadata();
        let mut context: CallContext = Option::deserialize(&metadata["x_context"])?.unwrap_or_default();
        if context.cwd.is_none() {
            // A relative one says nothing: `.` could be anywhere.
            let is_absolute = |folder: &&str| folder.starts_with('/') || folder.get(1..2) == Some(":");
            let named = metadata["cwd"].as_str().map(|folder| folder.strip_prefix("file://").unwrap_or(folder));
            context.cwd = named.filter(is_absolute).map(String::from);
        }
        Ok(context)
    }

    /// `metadata.x_ungated`; empty if absent.
    ///
    /// # Errors
    /// A member of the wrong type.
    pub fn ungated(&self) -> serde_json::Result<Vec<Ungated>> {
        Option::deserialize(&self.metadata()["x_ungated"]).map(Option::unwrap_or_default)
    }
}

impl<'a> Verified<'a> {
    /// The request.
    #[must_use]
    pub fn envelope(&self) -> &'a Envelope {
        self.envelope
    }

    /// The key that signed it, and that signs the response.
    #[must_use]
    pub fn key(&self) -> &'a SessionKey {
        self.key
    }

    /// [`Envelope::request_hash`], kept from verification.
    #[must_use]
    pub fn request_hash(&self) -> &str {
        &self.request_hash
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
