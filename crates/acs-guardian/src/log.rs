//! The Guardian's own messages: one JSON object a line on stderr, with no payload and no secret.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

/// At most this many lines of one event are written in a `WINDOW`, so that no client can fill a disk.
const BURST: u64 = 10;
const WINDOW: Duration = Duration::from_secs(60);

/// For each event, when its window began and how often it has happened since.
static RECENT: Mutex<BTreeMap<&str, (Instant, u64)>> = Mutex::new(BTreeMap::new());

pub(crate) fn info(event: &'static str, message: &str, fields: Value) {
    write("info", event, message, fields);
}

pub(crate) fn warn(event: &'static str, message: &str, fields: Value) {
    write("warn", event, message, fields);
}

fn write(level: &str, event: &'static str, message: &str, mut line: Value) {
    {
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let (began, count) = recent.entry(event).or_insert_with(|| (Instant::now(), 0));
        if began.elapsed() > WINDOW {
            if *count > BURST {
                line["left_out_before"] = (*count - BURST).into();
            }
            (*began, *count) = (Instant::now(), 0);
        }
        *count += 1;
        if *count > BURST {
            return;
        }
    }
    line["at"] = acs_config::now().to_string().into();
    line["level"] = level.into();
    line["event"] = event.into();
    line["message"] = message.into();
    // A log that cannot be written must not stop a decision.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
