//! What a client knows of its ACS session, and where it keeps that.

use std::collections::BTreeMap;
use std::time::Instant;

use acs_core::local_rules::Actor;
use acs_core::wire::{ServerHello, TimeoutConfig};
use acs_core::{FailureClass, Metadata, Method, Posture, mcp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Keeps a [`SessionState`], perhaps for several processes at once.
pub trait SessionStore {
    /// The state as it was last read. Another process may have changed it since.
    fn state(&self) -> &SessionState;

    /// Runs `change` on the latest state and keeps the result, while no one else can. It may take as long as a
    /// handshake. `None` if someone else still had the state at `deadline`.
    fn update<T>(&mut self, deadline: Instant, change: impl FnOnce(&mut SessionState) -> T) -> Option<T>;
}

/// A state that no one shares is its own store.
impl SessionStore for SessionState {
    fn state(&self) -> &SessionState {
        self
    }

    fn update<T>(&mut self, _deadline: Instant, change: impl FnOnce(&mut SessionState) -> T) -> Option<T> {
        Some(change(self))
    }
}

/// One conversation of an agent, which may pass through several ACS sessions. It does not grow with its length.
///
/// Hooks store it as JSON, so its members' names are a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SessionState {
    /// The ACS session that the conversation is in now.
    pub session_id: String,
    /// The ACS session before it.
    pub continues: Option<String>,
    /// Where the present one stands.
    pub phase: Phase,
    /// The posture in the last ServerHello, which binds even while no session is open.
    pub declared_posture: Option<Posture>,
    /// The agent has reported the start of this ACS session, which an earlier step may have opened.
    pub(crate) is_announced: bool,
    pub(crate) agent_id: String,
    /// The index of the address that answered last.
    pub(crate) replica: usize,
    /// The id of the turn that is going on.
    pub turn: Option<String>,
    /// The last step that opened the session or a compaction, for the steps that must cite one.
    #[serde(rename = "landmark")]
    pub checkpoint: Option<Checkpoint>,
    /// Who the Guardian takes the user for, if it has said so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<Actor>,
    /// How many steps got no decision, for the summary in `sessionEnd`.
    pub failures: BTreeMap<FailureClass, u64>,
}

/// Where an ACS session stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// No handshake has succeeded; the next step tries.
    #[default]
    Unopened,
    /// It takes steps, on these terms.
    Open(Terms),
    /// The next step opens a new session that continues this one.
    Ended,
    /// The Guardian refused it for good, for this cause.
    Refused(String),
}

/// What the ServerHello settled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// The methods that the Guardian does not evaluate, which count as allowed.
    pub(crate) skipped: Vec<Method>,
    /// The wrapped methods that it does evaluate, by their names on the wire.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) wrapped: Vec<String>,
    pub(crate) timeouts: TimeoutConfig,
}

/// A step in the Guardian's chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Its request id.
    pub step_id: String,
    /// The chain's hash after it, if the Guardian keeps a chain.
    pub chain_hash: Option<String>,
}

impl SessionState {
    /// A session that is yet to be opened. `session_id` must be a UUID.
    #[must_use]
    pub fn new(session_id: String, agent_id: String) -> Self {
        Self { session_id, agent_id, ..Self::default() }
    }

    /// Moves on to a new ACS session, which takes over the labels and the log of this one.
    pub fn renew(&mut self) {
        let earlier = std::mem::replace(&mut self.session_id, Uuid::new_v4().to_string());
        self.continues = Some(earlier);
        self.phase = Phase::Unopened;
        self.is_announced = false;
        self.checkpoint = None;
    }

    /// The metadata of every request in the session.
    pub(crate) fn metadata(&self, platform: &str) -> Metadata {
        let mut metadata = Metadata::new(self.agent_id.clone(), self.session_id.clone());
        metadata.platform = Some(platform.to_owned());
        metadata.turn_id.clone_from(&self.turn);
        metadata
    }
}

impl Terms {
    pub(crate) fn new(hello: ServerHello, offered: &[Method]) -> Self {
        let is_skipped = |method: &Method| !hello.methods_evaluated.iter().any(|name| name == method.as_str());
        let skipped = offered.iter().copied().filter(is_skipped).collect();
        let wrapped = hello.methods_evaluated.into_iter().filter(|name| mcp::method_of(name).is_some()).collect();
        Self { skipped, wrapped, timeouts: hello.timeout_config }
    }
}
