//! Finds a command's exit code in Codex's transcript, one JSON object a line.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::Value;

/// How much of the transcript's end is read, at each try. The line holds the command's output too.
const TAILS: [u64; 4] = [32 << 10, 4 << 20, 4 << 20, 4 << 20];
/// Codex writes the line on another thread, mostly before it starts the hook.
const PAUSE: Duration = Duration::from_millis(15);

/// The exit code of the call `id`, if the transcript has it.
pub(crate) fn exit_code(path: &Path, id: &str) -> Option<i64> {
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    for (attempt, tail) in TAILS.into_iter().enumerate() {
        if attempt > 1 {
            thread::sleep(PAUSE);
        }
        let start = file.metadata().ok()?.len().saturating_sub(tail);
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut bytes = Vec::new();
        (&file).take(tail).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        if let Some(code) = text.lines().rev().filter(|line| line.contains(id)).find_map(|line| code_in(line, id)) {
            return Some(code);
        }
    }
    None
}

/// `{"payload": {"item": {"type": "CommandExecution", "id": "call_1", "exit_code": 3, …}}}`
fn code_in(line: &str, id: &str) -> Option<i64> {
    let line: Value = serde_json::from_str(line).ok()?;
    let item = &line["payload"]["item"];
    let is_the_call = item["type"] == "CommandExecution" && item["id"] == id;
    if is_the_call { item["exit_code"].as_i64() } else { None }
}
