//! A session's append-only chain (§8), laid out as upstream's Python Guardian does, so that a client
//! can recompute it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::canonical;
#[cfg(feature = "schema")]
use crate::wire::pattern;

object! {
    /// One link of the chain.
    Entry {
        /// The step's `request_id`.
        entry_id: String,
        /// The same.
        step_id: String,
        /// The method.
        step_type: String,
        /// The hash of the request's `params`.
        request_hash: String ["pattern" = pattern::SHA256],
        /// The request's own timestamp, as sent.
        timestamp: String ["format" = "date-time"],
        /// The hash of this entry.
        entry_hash: String ["pattern" = pattern::SHA256],
    } optional {
        /// The hash of the entry before; absent on the first.
        previous_hash: String ["pattern" = pattern::SHA256],
    };
}

impl Entry {
    /// The entry for one step, after the chain head `previous`.
    #[must_use]
    pub fn after(previous: Option<&str>, id: &str, step_type: &str, request_hash: &str, timestamp: &str) -> Self {
        let mut entry =
            Self::new(id.into(), id.into(), step_type.into(), request_hash.into(), timestamp.into(), String::new());
        entry.previous_hash = previous.map(str::to_owned);
        entry.entry_hash = entry.computed_hash();
        entry
    }

    /// The hash that this entry's members give, whatever `entry_hash` says.
    #[must_use]
    pub fn computed_hash(&self) -> String {
        let content = json!({
            "entry_id": self.entry_id,
            "step_id": self.step_id,
            "step_type": self.step_type,
            "request_hash": self.request_hash,
            "timestamp": self.timestamp,
        });
        link(&content, self.previous_hash.as_deref())
    }
}

/// `SHA-256(JCS(content) || previous)` in hex, where `previous` counts as its 32 raw bytes.
#[must_use]
pub fn link(content: &Value, previous: Option<&str>) -> String {
    let mut hasher = Sha256::new_with_prefix(canonical::to_vec(content));
    if let Some(previous) = previous {
        // Damaged text still changes the hash, so it cannot pass for a first entry.
        hasher.update(hex::decode(previous).unwrap_or_else(|_| previous.into()));
    }
    canonical::to_hex(hasher.finalize().into())
}
