//! What our adapters add to `params.metadata`, so that one rule covers every host.

use crate::Timestamp;

/// The values of a call's `capability` that our adapters send and our rules know.
pub mod capability {
    /// Runs a shell command, which is in `raw_command`.
    pub const EXECUTE: &str = "process.execute";
    /// Reads or searches files.
    pub const READ: &str = "filesystem.read";
    /// Writes, edits or patches files.
    pub const WRITE: &str = "filesystem.write";
    /// Deletes files.
    pub const DELETE: &str = "filesystem.delete";
    /// Contacts another machine.
    pub const EGRESS: &str = "network.egress";
    /// Starts a subagent.
    pub const SPAWN: &str = "subagent.spawn";
}

object! {
    /// One item of `metadata.x_ungated`: a stretch of steps that ran with no decision.
    Ungated {
        /// When the first of them ran.
        from: Timestamp,
        /// When the last of them ran.
        to: Timestamp,
        /// Why there was no decision.
        cause: String,
        /// How many steps ran.
        steps: u64,
    } optional {
        /// The session that they belong to, which may have ended since.
        session_id: String,
    };
}
