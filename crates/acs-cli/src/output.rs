//! Output for a command whose exit status matters more than its text.
//!
//! In `acs verify | head -1` the reader leaves early. The command must still run to its end and exit 1.

use std::io::{self, Write};

/// A stream that drops what it is given once its reader is gone.
pub(crate) struct Output<W>(pub(crate) W);

pub(crate) fn stdout() -> Output<io::Stdout> {
    Output(io::stdout())
}

pub(crate) fn stderr() -> Output<io::Stderr> {
    Output(io::stderr())
}

impl<W: Write> Write for Output<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.0.flush() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            flushed => flushed,
        }
    }
}
