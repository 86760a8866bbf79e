//! The file output: one export request a line, in a file that only its owner can read.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::sink::{Sink, Undelivered};
use crate::otlp::Wrapper;

pub(super) struct TraceFile {
    pub(super) path: PathBuf,
    pub(super) wrapper: Wrapper,
}

impl Sink for TraceFile {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn deliver(&mut self, spans: &[Arc<str>]) -> Result<(), Undelivered> {
        let lines: String = spans.chunks(1).map(|it| self.wrapper.request(it)).collect();
        let appended = self.append(lines.as_bytes());
        appended.map_err(|error| Undelivered::retry(&error))
    }
}

impl TraceFile {
    /// Opens the file each time, so that it can be rotated or removed under a running Guardian.
    fn append(&self, lines: &[u8]) -> io::Result<()> {
        let mut file = acs_config::file::open_private(&self.path, File::options().append(true))?;
        acs_config::os::make_private(&file)?;
        let length = file.metadata()?.len();
        file.write_all(lines).inspect_err(|_| {
            // A full disk must not leave half a line for the retry to continue.
            let _ = file.set_len(length);
        })
    }
}
