//! Reads a file of rules that someone may be overwriting. `cat new > rules.toml` leaves it empty for a moment, and then
//! half written, and either would load.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use acs_config::file::Version;
use acs_config::os;

use crate::document::read_text;
use crate::rego::Fault;

/// How long a file must have been left alone, where the system does not say whether it is open for writing.
const UNCHANGED_FOR: Duration = Duration::from_millis(250);
/// How long an empty file is taken for one that is about to be written.
const EMPTY_FOR: Duration = Duration::from_secs(2);
/// How long a file that is open for writing and does not change is taken for unfinished.
const OPEN_FOR: Duration = Duration::from_secs(10);
/// How long a call waits for a file to be finished.
const WAIT_IF_UNFINISHED: Duration = Duration::from_millis(300);
/// How long it waits for one that has vanished. Some editors move a file away before they write the new one.
const WAIT_IF_GONE: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(5);

/// What is known of a file before it is read.
#[derive(Clone, Copy)]
pub(super) struct Before {
    /// Whether rules from it are in force, which stay so while it is unfinished.
    pub(super) has_rules: bool,
    /// Whether it was unfinished at the last look too. Then no call waits again.
    pub(super) was_unfinished: bool,
}

pub(super) enum Reading {
    Text(String),
    Absent,
    /// Someone is writing it.
    Unfinished,
    Unreadable(Fault),
}

pub(super) fn read(path: &Path, before: Before) -> Reading {
    let began = Instant::now();
    loop {
        let reading = read_once(path, before);
        let wait = match reading {
            Reading::Unfinished if !before.was_unfinished => WAIT_IF_UNFINISHED,
            Reading::Absent if before.has_rules => WAIT_IF_GONE,
            _ => Duration::ZERO,
        };
        if began.elapsed() < wait {
            thread::sleep(POLL);
        } else if matches!(reading, Reading::Unfinished) && !before.has_rules {
            // Some of its rules are better than none.
            return read_text(path).map_or_else(Reading::Unreadable, Reading::Text);
        } else {
            return reading;
        }
    }
}

/// Whether all of `paths` are finished, after a short wait for any that are not.
pub(super) fn are_finished(paths: &[PathBuf], before: Before) -> bool {
    let deadline = Instant::now() + if before.was_unfinished { Duration::ZERO } else { WAIT_IF_UNFINISHED };
    while paths.iter().any(|path| is_unfinished(path, before)) {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

/// A file that cannot even be looked at is present, so that reading it reports why.
pub(super) fn is_present(path: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    !fs::symlink_metadata(path).is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

fn read_once(path: &Path, before: Before) -> Reading {
    if !is_present(path) {
        return Reading::Absent;
    }
    let version = Version::of(path);
    if is_unfinished(path, before) {
        return Reading::Unfinished;
    }
    let text = read_text(path);
    // Two writes within one tick of the clock can leave the same version.
    if Version::of(path) != version || is_unfinished(path, before) || read_text(path) != text {
        return Reading::Unfinished;
    }
    text.map_or_else(Reading::Unreadable, Reading::Text)
}

fn is_unfinished(path: &Path, before: Before) -> bool {
    let Some(metadata) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else { return false };
    let Ok(modified) = metadata.modified() else { return false };
    // Another machine's clock may have set the time.
    let age = modified.elapsed().unwrap_or_else(|ahead| ahead.duration());
    if age >= OPEN_FOR {
        return false;
    }
    if metadata.len() == 0 && before.has_rules && age < EMPTY_FOR {
        return true;
    }
    os::is_open_for_writing(path).unwrap_or(age < UNCHANGED_FOR)
}
