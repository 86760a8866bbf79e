//! The adapters' audit log as files: `audit.jsonl`, and before it `audit.jsonl.1`.
//!
//! A full log becomes the earlier one, and the lines that were there are dropped. One line,
//! `lines_dropped`, keeps count of the steps among them that got no decision.

mod line;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub use self::line::{Event, FailureMode, Line};
use crate::{file, os};

/// The size at which a new file is begun: some 10,000 lines.
pub const MAX_BYTES: u64 = 4 << 20;

/// Appends `line`.
///
/// # Errors
/// What the system says.
pub fn append(path: &Path, line: &Line) -> io::Result<()> {
    let open = || file::open_private(path, os::never_waiting(File::options().append(true)));
    let mut log = open()?;
    // A log that cannot be rotated still takes the line.
    if log.metadata()?.len() >= MAX_BYTES && rotate(&os::real_path(path), &log).is_ok() {
        log = open()?;
    }
    log.write_all(line.text().as_bytes())
}

/// All the lines that are kept, oldest first.
///
/// # Errors
/// The log is missing, or one of its files is unreadable.
pub fn read(path: &Path) -> io::Result<impl BufRead + use<>> {
    let current = File::open(path)?;
    let earlier: Box<dyn Read> = match open_earlier(&os::real_path(path))? {
        // Its last line may have been cut short by a full disk.
        Some(earlier) => Box::new(earlier.chain(&b"\n"[..])),
        None => Box::new(io::empty()),
    };
    Ok(BufReader::new(earlier.chain(current)))
}

fn rotate(path: &Path, mut log: &File) -> io::Result<()> {
    // Of the hooks that find it full at the same moment, only the first moves it.
    os::lock::try_exclusive(log)?;
    if !os::is_file_at(log, path)? {
        return Ok(());
    }
    if let Some(earlier) = open_earlier(path)?
        && let Some(summary) = summary_of(earlier)?
    {
        log.write_all(summary.text().as_bytes())?;
    }
    fs::rename(path, earlier_path(path))
}

/// The line that takes the place of `dropped`. It has the time of the last step that it counts.
fn summary_of(mut dropped: File) -> io::Result<Option<Line>> {
    // A hook has no time to read the whole of a log that grew before it was first rotated.
    let start = dropped.metadata()?.len().saturating_sub(2 * MAX_BYTES);
    dropped.seek(SeekFrom::Start(start))?;
    let mut steps = 0_u64;
    let mut latest = None;
    for line in BufReader::new(dropped).split(b'\n') {
        let line = Line::parse(&line?);
        let undecided = line.undecided_steps();
        if undecided > 0 {
            steps = steps.saturating_add(undecided);
            latest = latest.max(Some(line.at));
        }
    }
    Ok(latest.map(|at| Line { dropped_steps: Some(steps), ..Line::new(Event::LinesDropped, at) }))
}

fn open_earlier(path: &Path) -> io::Result<Option<File>> {
    match os::never_waiting(File::options().read(true)).open(earlier_path(path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

fn earlier_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".1");
    name.into()
}
