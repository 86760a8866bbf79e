//! What our adapters add to `params.metadata`, so that one rule covers every host.

use serde::{Deserialize, Serialize};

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

/// `metadata.x_context`: where a call happens and what it names. Paths are the client's, as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct CallContext {
    /// The call's working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The project's folders, the one where the session began first. A later `FOLDER/.git` says that
    /// `FOLDER` is a project too, and no worktree or folder of notes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<String>,
    /// The user's home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    /// Tells apart the people who share one key, such as `uid 1000 on laptop`. It is the client's own claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The paths that a tool other than a shell names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The URLs that it names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    /// Where the gate's config, binaries, state and host settings really are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gate_paths: Vec<String>,
    /// Where its keys and tokens really are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secret_paths: Vec<String>,
    /// On a result: the call went to the background and has not finished.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// On a result: the host does not say whether the call succeeded, whatever `exit_status` says.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outcome_unknown: bool,
    /// On a result: the host gives it to the model as it is, whatever the Guardian decides.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchangeable: bool,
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
