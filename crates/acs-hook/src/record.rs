//! What the hooks of one session know in common, kept in a sealed file.
//!
//! The file is a MAC and a line of JSON. An ordinary call only reads it, and takes no lock: a
//! half-written record fails its MAC, and is then read again under the lock.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acs_client::{SessionState, SessionStore};
use acs_config::file;
use acs_core::{Key, SessionKey, canonical, ids};
use serde::{Deserialize, Serialize};

use crate::audit::Audit;
use crate::context::SessionPaths;
use crate::session_files;
use crate::settings::Settings;

const MAX_BYTES: u64 = 1 << 20;
/// How long past the deadline a hook still waits to note a change in the record.
const LOCK_GRACE: Duration = Duration::from_millis(100);

/// One host session. It does not grow with the session's length.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub(crate) session: SessionState,
    #[serde(flatten)]
    pub(crate) paths: SessionPaths,
    /// The latest subagents that were denied and that the host could not stop.
    pub(crate) barred: Vec<String>,
}

/// A record and its file. A record that cannot be saved stops nothing: the Guardian still decides and records.
pub(crate) struct RecordFile<'a> {
    record: Record,
    origin: Origin,
    path: PathBuf,
    seal: Seal,
    settings: &'a Settings,
    audit: &'a Audit,
}

/// Where the record in memory came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    File,
    /// It is fresh, and there was no file.
    New,
    /// It is fresh, and the file was damaged.
    Replacement,
}

/// What a record's file holds.
enum Stored {
    Nothing,
    Sound(Box<Record>),
    /// It was altered, cut short or sealed under another key. It may still name its session.
    Damaged {
        session_id: Option<String>,
    },
}

impl<'a> RecordFile<'a> {
    /// Reads the file `name`. If it holds no sound record, `fresh` makes one from the session id that it still names.
    pub(crate) fn open(
        name: &str,
        key: Option<&Key>,
        settings: &'a Settings,
        audit: &'a Audit,
        fresh: impl FnOnce(Option<String>) -> Record,
    ) -> Self {
        let seal = Seal(key.map(|key| key.for_session(name)));
        let path = settings.records_dir().join(name);
        let (record, origin) = match read(&path, &seal) {
            Stored::Sound(record) => (*record, Origin::File),
            Stored::Nothing => (fresh(None), Origin::New),
            Stored::Damaged { session_id } => (fresh(session_id), Origin::Replacement),
        };
        Self { record, origin, path, seal, settings, audit }
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    /// A damaged file may only have been half written. Under the lock it is either sound or replaced.
    pub(crate) fn repair_if_damaged(&mut self, deadline: Instant) {
        if self.origin == Origin::Replacement {
            self.update_record(deadline, |_| ());
        }
    }

    /// Saves a record that is only in memory so far.
    pub(crate) fn save_if_fresh(&mut self, deadline: Instant) {
        if self.origin != Origin::File {
            self.update_record(deadline, |_| ());
        }
    }

    /// Changes the record as it is on disk now, and saves it; `None` if another hook kept the lock.
    pub(crate) fn update_record<T>(&mut self, deadline: Instant, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        let file = match self.lock(deadline.max(Instant::now() + LOCK_GRACE)) {
            Ok(Some(file)) => Ok(file),
            Ok(None) => return None,
            Err(error) => Err(error),
        };
        self.reload();
        let result = change(&mut self.record);
        if let Err(error) = file.and_then(|file| self.write(&file)) {
            self.audit.state_unwritable(&self.path, &error);
            self.origin = Origin::New;
        }
        Some(result)
    }

    fn lock(&self, deadline: Instant) -> io::Result<Option<File>> {
        let file = file::open_shared(&self.path)?;
        let is_locked = file::lock_until(&file, deadline)?;
        Ok(is_locked.then_some(file))
    }

    fn reload(&mut self) {
        if let Stored::Sound(record) = read(&self.path, &self.seal) {
            self.record = *record;
        } else if self.origin == Origin::Replacement {
            self.audit.record_replaced(&self.path);
            self.record.session.renew();
        } else if self.origin == Origin::New {
            // Old files only take up room, so a sweep that fails can wait for the next.
            let _ = session_files::sweep(&self.settings.records_dir());
            let _ = session_files::sweep(&self.settings.calls_dir());
        }
        self.origin = Origin::File;
    }

    fn write(&self, file: &File) -> io::Result<()> {
        let json = serde_json::to_string(&self.record)?;
        file::overwrite(file, format!("{}\n{json}", self.seal.of(&json)).as_bytes())
    }
}

impl SessionStore for RecordFile<'_> {
    fn state(&self) -> &SessionState {
        &self.record.session
    }

    fn update<T>(&mut self, deadline: Instant, change: impl FnOnce(&mut SessionState) -> T) -> Option<T> {
        self.update_record(deadline, |record| change(&mut record.session))
    }
}

fn read(path: &Path, seal: &Seal) -> Stored {
    let bytes = match file::read(path, MAX_BYTES) {
        Ok(bytes) if !bytes.is_empty() => bytes,
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Stored::Damaged { session_id: None },
        Ok(_) | Err(_) => return Stored::Nothing,
    };
    let text = String::from_utf8_lossy(&bytes);
    let (mac, json) = text.split_once('\n').unwrap_or_default();
    match serde_json::from_str::<Record>(json) {
        Ok(record) if seal.matches(json, mac) => Stored::Sound(Box::new(record)),
        Ok(record) if ids::parse(&record.session.session_id).is_some() => {
            Stored::Damaged { session_id: Some(record.session.session_id) }
        }
        Ok(_) | Err(_) => Stored::Damaged { session_id: None },
    }
}

/// Shows that a record is as a hook wrote it. With signing off it is a plain checksum.
struct Seal(Option<SessionKey>);

impl Seal {
    fn of(&self, json: &str) -> String {
        match &self.0 {
            Some(key) => key.seal_record(json.as_bytes()),
            None => canonical::hash_bytes(json.as_bytes()),
        }
    }

    fn matches(&self, json: &str, mac: &str) -> bool {
        match &self.0 {
            Some(key) => key.record_is_sealed(json.as_bytes(), mac),
            None => self.of(json) == mac,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_of_format_1_is_written_back_member_for_member() {
        let stored = json!({
            "session_id": "db3a6095-12f7-41e6-a97f-446b55ed3600",
            "continues": "0b3a6095-12f7-41e6-a97f-446b55ed3600",
            "phase": { "open": { "skipped": ["steps/turnEnd"], "timeouts": { "default_ms": 5000 } } },
            "declared_posture": "deny",
            "is_announced": true,
            "agent_id": "codex:3f9a1c0b",
            "project": { "folder": "/p", "roots": ["/p"], "repositories": ["/p/.git"], "settings": [] },
            "gate_paths": ["/home/dev/.config/acs"],
            "secret_paths": ["/home/dev/.config/acs/hmac.key"],
            "replica": 1,
            "turn": "t",
            "landmark": { "step_id": "s", "chain_hash": null },
            "barred": ["explorer"],
            "failures": { "timeout": 2 },
        });
        let record: Record = serde_json::from_str(&stored.to_string()).unwrap();
        assert_eq!(serde_json::to_value(record).unwrap(), stored);
    }
}
