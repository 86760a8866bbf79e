//! Sessions and their marks. A session's row is its head, sealed with the receipt key. A mark is a name and a value
//! that a session remembers, such as the id of a request that it has seen.

use acs_core::receipt::{self, Head};
use acs_core::{Key, Method, SessionKey, Timestamp};
use acs_policy::SessionFacts;
use serde::{Deserialize, Serialize};

use super::sql::Row;
use super::tx::{from_json, to_json};
use super::{Query, StoreError, Tx};

// A plain step runs only these, and an insert of records. PostgreSQL's batches answer them from memory.
pub(super) const LOCK_PREFIX: &str = "session ";
pub(super) const READ_SESSION: &str = "SELECT updated_ms, state, seal FROM sessions WHERE id = ?1";
pub(super) const SESSION_COLUMNS: &str = "sessions (id, updated_ms, state, seal, continues)";
pub(super) const REPLACING_SESSION: &str =
    "ON CONFLICT (id) DO UPDATE SET updated_ms = excluded.updated_ms, state = excluded.state, seal = excluded.seal";
pub(super) const READ_MARK: &str = "SELECT value FROM marks WHERE session_id = ?1 AND name = ?2";
pub(super) const ADD_MARK: &str =
    "INSERT INTO marks (session_id, name, value) VALUES (?1, ?2, '') ON CONFLICT (session_id, name) DO NOTHING";
pub(super) const MARK_COLUMNS: &str = "marks (session_id, name, value)";
pub(super) const REPLACING_MARK: &str = "ON CONFLICT (session_id, name) DO UPDATE SET value = excluded.value";

/// A session that this transaction has locked or read.
pub(crate) struct Session {
    pub(crate) id: String,
    pub(crate) updated: Timestamp,
    pub(crate) state: SessionState,
    /// Seals this session's head and records. Clients never hold it.
    pub(crate) sealer: SessionKey,
}

/// All that the seal of a session covers, besides its id and time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionState {
    /// The key that opened it; `None` for an unsigned client and for the Guardian's own records.
    pub(crate) key_id: Option<String>,
    pub(crate) began: Timestamp,
    /// The hash of its ClientHello.
    pub(crate) hello: String,
    /// The steps that were not negotiated. Most clients leave out fewer than they name.
    pub(crate) unnegotiated: Vec<Method>,
    /// The client promised provenance on every data field.
    pub(crate) provenance: bool,
    pub(crate) continues: Option<String>,
    pub(crate) closed: bool,
    pub(crate) labels: Option<Vec<String>>,
    pub(crate) tool_calls: u64,
    /// The requests of the asks that the host shows as prompts, until each has a result or its turn ends.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) prompts: Vec<String>,
    /// Stands for the model of its last call, which is in the inventory: the start of its name's hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    /// In a device's session: the highest place there of which the device has told, by a receipt or by a gap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uploaded_seq: Option<u64>,
    /// How many records it has.
    pub(crate) seq: u64,
    pub(crate) chain_head: Option<String>,
    pub(crate) receipt_head: Option<String>,
}

pub(crate) enum Loaded {
    Absent,
    /// The seal does not fit. Adding to it would seal someone's edit as ours.
    Altered,
    Found(Box<Session>),
}

impl SessionState {
    pub(crate) fn facts(&self, now: Timestamp) -> SessionFacts {
        SessionFacts { labels: self.labels.clone(), tool_calls: self.tool_calls, elapsed: now.since(self.began) }
    }
}

impl Session {
    /// The id under which the company's Guardian keeps a device's session. No device can then add to another's.
    pub(crate) fn id_for_device(id: &str, device: &str) -> String {
        format!("{id}@{device}")
    }

    pub(crate) fn head(&self) -> Head {
        let hash = self.state.receipt_head.clone().unwrap_or_default();
        Head::new(receipt::FORMAT, self.id.clone(), self.state.began, self.state.seq, hash)
    }
}

impl Tx<'_> {
    /// Reads a session and keeps other writers out of it.
    pub(crate) fn lock_session(&mut self, id: &str) -> Result<Loaded, StoreError> {
        self.sql.lock(&format!("{LOCK_PREFIX}{id}"))?;
        self.session(id)
    }

    pub(crate) fn session(&mut self, id: &str) -> Result<Loaded, StoreError> {
        let rows = self.sql.rows(READ_SESSION, &[id.into()])?;
        let key = self.receipt_key()?;
        Ok(rows.into_iter().next().map_or(Loaded::Absent, |row| unseal(id, row, key)))
    }

    /// A session that is not stored until it is saved.
    pub(crate) fn new_session(&self, id: &str, state: SessionState) -> Result<Session, StoreError> {
        Ok(Session { id: id.into(), updated: state.began, state, sealer: self.receipt_key()?.for_session(id) })
    }

    pub(crate) fn save_session(&mut self, session: &Session) -> Result<(), StoreError> {
        let state = to_json(&session.state);
        let seal = session.sealer.seal_record(sealed_text(session.updated.millis(), &state).as_bytes());
        let continues = session.state.continues.as_deref();
        let row = vec![(&session.id).into(), session.updated.into(), (&state).into(), (&seal).into(), continues.into()];
        self.sql.insert_all(SESSION_COLUMNS, &[row], REPLACING_SESSION)
    }

    /// The session that `id` resumes.
    pub(crate) fn predecessor(&mut self, id: &str) -> Result<Option<String>, StoreError> {
        self.sql.text("SELECT continues FROM sessions WHERE id = ?1 AND continues IS NOT NULL", &[id.into()])
    }

    /// A page of the sessions that have a head or a record, with ids past `after`.
    pub(crate) fn session_ids(&mut self, after: &str) -> Result<Vec<String>, StoreError> {
        let statement = "SELECT id FROM (SELECT id FROM sessions WHERE id > ?1 ORDER BY id LIMIT ?2) AS with_head
            UNION SELECT session_id FROM (
                SELECT DISTINCT session_id FROM records WHERE session_id > ?1 ORDER BY session_id LIMIT ?2
            ) AS with_record ORDER BY 1 LIMIT ?2";
        let rows = self.sql.rows(statement, &[after.into(), Query::PAGE.into()])?;
        Ok(rows.into_iter().map(|mut row| row.text()).collect())
    }

    /// The sessions that have been used at or after `since`.
    pub(crate) fn sessions_used_since(&mut self, since: Timestamp) -> Result<Vec<String>, StoreError> {
        let rows = self.sql.rows("SELECT id FROM sessions WHERE updated_ms >= ?1", &[since.into()])?;
        Ok(rows.into_iter().map(|mut row| row.text()).collect())
    }

    /// Up to `limit` sessions, with ids past `after`, that were last used before `before`.
    pub(crate) fn idle_sessions(
        &mut self,
        before: Timestamp,
        after: &str,
        limit: u64,
    ) -> Result<Vec<String>, StoreError> {
        let statement = "SELECT id FROM sessions WHERE updated_ms < ?1 AND id > ?2 ORDER BY id LIMIT ?3";
        let rows = self.sql.rows(statement, &[before.into(), after.into(), limit.into()])?;
        Ok(rows.into_iter().map(|mut row| row.text()).collect())
    }

    /// Removes a session with its marks and records.
    pub(crate) fn delete_session(&mut self, id: &str) -> Result<(), StoreError> {
        self.sql.run("DELETE FROM records WHERE session_id = ?1", &[id.into()])?;
        self.sql.run("DELETE FROM marks WHERE session_id = ?1", &[id.into()])?;
        self.sql.run("DELETE FROM sessions WHERE id = ?1", &[id.into()])
    }

    /// Removes a session's first `count` marks if it has more, and tells whether it did.
    pub(crate) fn delete_marks(&mut self, id: &str, count: u64) -> Result<bool, StoreError> {
        let next = "SELECT name FROM marks WHERE session_id = ?1 ORDER BY name LIMIT 1 OFFSET ?2";
        let Some(next) = self.sql.text(next, &[id.into(), count.into()])? else { return Ok(false) };
        self.sql.run("DELETE FROM marks WHERE session_id = ?1 AND name < ?2", &[id.into(), (&next).into()])?;
        Ok(true)
    }

    pub(crate) fn mark(&mut self, session: &Session, name: &str) -> Result<Option<String>, StoreError> {
        self.mark_of(&session.id, name)
    }

    pub(crate) fn mark_of(&mut self, id: &str, name: &str) -> Result<Option<String>, StoreError> {
        self.sql.text(READ_MARK, &[id.into(), name.into()])
    }

    pub(crate) fn set_mark(&mut self, session: &Session, name: &str, value: &str) -> Result<(), StoreError> {
        self.set_mark_of(&session.id, name, value)
    }

    pub(super) fn set_mark_of(&mut self, id: &str, name: &str, value: &str) -> Result<(), StoreError> {
        self.sql.insert_all(MARK_COLUMNS, &[vec![id.into(), name.into(), value.into()]], REPLACING_MARK)
    }

    /// Removes a mark, and tells whether it was there.
    pub(crate) fn take_mark_of(&mut self, id: &str, name: &str) -> Result<bool, StoreError> {
        let statement = "DELETE FROM marks WHERE session_id = ?1 AND name = ?2 RETURNING name";
        Ok(self.sql.text(statement, &[id.into(), name.into()])?.is_some())
    }

    /// Sets a mark that holds nothing, and tells whether it is new.
    pub(crate) fn add_mark(&mut self, session: &Session, name: &str) -> Result<bool, StoreError> {
        self.sql.insert(ADD_MARK, &[(&session.id).into(), name.into()])
    }
}

fn unseal(id: &str, mut row: Row, key: &Key) -> Loaded {
    let updated = row.int();
    let state = row.text();
    let seal = row.text();
    let sealer = key.for_session(id);
    match from_json(&state, "session") {
        Ok(parsed) if sealer.record_is_sealed(sealed_text(updated, &state).as_bytes(), &seal) => {
            Loaded::Found(Box::new(Session {
                id: id.into(),
                updated: Timestamp::from_millis(updated),
                state: parsed,
                sealer,
            }))
        }
        _ => Loaded::Altered,
    }
}

/// The prefix keeps a record's seal from ever serving as a head's.
fn sealed_text(updated_ms: i64, state: &str) -> String {
    format!("head {updated_ms} {state}")
}
