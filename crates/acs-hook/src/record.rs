//! What the hooks of one session know in common, kept in a sealed file.
//!
//! The file is a MAC and a line of JSON. An ordinary call only reads it, and takes no lock: a
//! half-written record fails its MAC, and is then read again under the lock.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use acs_core::wire::{ServerHello, TimeoutConfig};
use acs_core::{FailureClass, Method, Posture, SessionKey, canonical};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::project::Project;
use crate::state;

const MAX_BYTES: u64 = 1 << 20;

/// One host session. It does not grow with the session's length.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The ACS session that the host's session is in now.
    pub(crate) session_id: String,
    /// The ACS session before it.
    pub(crate) continues: Option<String>,
    pub(crate) phase: Phase,
    /// The posture in the last ServerHello, which binds even while no session is open.
    pub(crate) declared_posture: Option<Posture>,
    /// The host has reported the start of this ACS session, which another hook may have opened.
    pub(crate) is_announced: bool,
    pub(crate) agent_id: String,
    pub(crate) project: Project,
    pub(crate) gate_paths: Vec<String>,
    pub(crate) secret_paths: Vec<String>,
    /// The index of the address that answered last.
    pub(crate) replica: usize,
    pub(crate) turn: Option<String>,
    /// The last step that opened the session or a compaction, for the steps that must cite one.
    pub(crate) landmark: Option<Landmark>,
    /// The latest subagents that were denied and that the host could not stop.
    pub(crate) barred: Vec<String>,
    pub(crate) failures: BTreeMap<FailureClass, u64>,
}

/// Where an ACS session stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// No handshake has succeeded; the next hook tries.
    #[default]
    Unopened,
    Open(Terms),
    /// The next hook opens a new session that continues this one.
    Ended,
    /// The Guardian refused it for good, for this cause.
    Refused(String),
}

/// What the ServerHello settled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// The methods that the Guardian does not evaluate, which count as allowed.
    pub(crate) skipped: Vec<Method>,
    pub(crate) timeouts: TimeoutConfig,
}

/// A step in the chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Landmark {
    pub(crate) step_id: String,
    pub(crate) chain_hash: Option<String>,
}

/// What a record's file holds.
#[derive(Debug)]
pub(crate) enum Stored {
    Nothing,
    Sound(Box<Record>),
    /// It was altered, cut short or sealed under another key. It may still name its session.
    Damaged {
        session_id: Option<String>,
    },
}

impl Terms {
    pub(crate) fn new(hello: ServerHello, offered: &[Method]) -> Self {
        let is_skipped = |method: &Method| !hello.methods_evaluated.iter().any(|name| name == method.as_str());
        Self { skipped: offered.iter().copied().filter(is_skipped).collect(), timeouts: hello.timeout_config }
    }
}

impl Record {
    pub(crate) fn read(path: &Path, seal: &Seal) -> Stored {
        let bytes = match state::read(path, MAX_BYTES) {
            Ok(bytes) if !bytes.is_empty() => bytes,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Vec::new(),
            Ok(_) | Err(_) => return Stored::Nothing,
        };
        let text = String::from_utf8_lossy(&bytes);
        let (mac, json) = text.split_once('\n').unwrap_or_default();
        match serde_json::from_str::<Self>(json) {
            Ok(record) if seal.matches(json, mac) => Stored::Sound(Box::new(record)),
            record => {
                let named = record.ok().map(|record| record.session_id);
                Stored::Damaged { session_id: named.filter(|id| acs_core::ids::parse(id).is_some()) }
            }
        }
    }

    pub(crate) fn write(&self, file: &File, seal: &Seal) -> io::Result<()> {
        let json = serde_json::to_string(self)?;
        state::overwrite(file, format!("{}\n{json}", seal.of(&json)).as_bytes())
    }

    /// Moves on to a new ACS session, which takes over the labels and the log of this one.
    pub(crate) fn renew(&mut self) {
        self.continues = Some(std::mem::replace(&mut self.session_id, Uuid::new_v4().to_string()));
        self.phase = Phase::Unopened;
        self.is_announced = false;
        self.landmark = None;
    }
}

/// Shows that a record is as a hook wrote it. With signing off it is a plain checksum.
#[derive(Debug)]
pub(crate) struct Seal(pub(crate) Option<SessionKey>);

impl Seal {
    fn of(&self, json: &str) -> String {
        let bytes = json.as_bytes();
        self.0.as_ref().map_or_else(|| canonical::hash_bytes(bytes), |key| key.seal_record(bytes))
    }

    fn matches(&self, json: &str, mac: &str) -> bool {
        self.0.as_ref().map_or_else(|| self.of(json) == mac, |key| key.record_is_sealed(json.as_bytes(), mac))
    }
}
