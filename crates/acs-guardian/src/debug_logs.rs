//! The two opt-in logs: raw envelopes, and the chain. Both are private files of JSON lines.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use acs_config::{GuardianConfig, file, os};
use acs_core::chain::Entry;
use acs_core::json::to_value;
use acs_trace::log;
use serde_json::{Value, json};

use crate::StartError;

const FORMAT: u32 = 1;

pub(crate) struct DebugLogs {
    envelopes: Option<Mutex<File>>,
    chain: Option<Mutex<File>>,
    exchanges: AtomicU64,
}

impl DebugLogs {
    pub(crate) fn open(config: &GuardianConfig) -> Result<Self, StartError> {
        Ok(Self {
            envelopes: config.envelope_log.as_deref().map(open).transpose()?,
            chain: config.session_context_log.as_deref().map(open).transpose()?,
            exchanges: AtomicU64::new(1),
        })
    }

    /// Whether either log is written.
    pub(crate) fn is_on(&self) -> bool {
        self.envelopes.is_some() || self.chain.is_some()
    }

    /// Logs a request before anything has read it. The number ties its response to it.
    pub(crate) fn request(&self, body: &[u8]) -> u64 {
        let Some(envelopes) = &self.envelopes else { return 0 };
        let exchange = self.exchanges.fetch_add(1, Ordering::Relaxed);
        let mut line = json!({"at": acs_config::now(), "exchange": exchange, "direction": "request"});
        match str::from_utf8(body) {
            Ok(text) => line["raw"] = text.into(),
            Err(_) => line["raw_hex"] = hex::encode(body).into(),
        }
        append(envelopes, line);
        exchange
    }

    pub(crate) fn response(&self, exchange: u64, response: &Value, findings: &[String]) {
        if let Some(envelopes) = &self.envelopes {
            let at = acs_config::now();
            let line = json!({"at": at, "exchange": exchange, "direction": "response", "response": response, "findings": findings});
            append(envelopes, line);
        }
    }

    /// Logs entries that were committed. Parallel steps may log out of order; `previous_hash` sorts them.
    pub(crate) fn entries(&self, session_id: &str, entries: &[Entry]) {
        let Some(chain) = &self.chain else { return };
        for entry in entries {
            let mut line = to_value(entry);
            line["session_id"] = session_id.into();
            append(chain, line);
        }
    }
}

fn open(path: &Path) -> Result<Mutex<File>, StartError> {
    let opened = file::open_private(path, File::options().append(true));
    let private = opened.and_then(|file| os::make_private(&file).map(|()| file));
    private.map(Mutex::new).map_err(|cause| StartError::Log { path: path.into(), cause })
}

/// The store is the record, so a log that fails only warns.
fn append(file: &Mutex<File>, mut line: Value) {
    line["format"] = FORMAT.into();
    let text = format!("{line}\n");
    if let Err(error) = file.lock().unwrap_or_else(PoisonError::into_inner).write_all(text.as_bytes()) {
        log!(WARN, "log_failed", "an opt-in log cannot be written: {error}");
    }
}
