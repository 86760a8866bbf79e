//! A server that runs for as long as it is measured.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Dropping it kills it.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::null()).spawn();
        spawned.map(Self).with_context(|| format!("cannot run {}", command.get_program().display()))
    }

    /// Starts a server whose first line ends with its URL, and gives that too.
    pub(crate) fn serve(command: &mut Command) -> Result<(Self, String)> {
        // CTRLRun logs a line for each call.
        let log = tempfile::NamedTempFile::new()?;
        let mut process = Self::start(command.stdout(Stdio::piped()).stderr(log.reopen()?))?;
        let mut banner = String::new();
        BufReader::new(process.0.stdout.as_mut().context("no pipe")?).read_line(&mut banner)?;
        let why = || format!("a server did not start: {}", fs::read_to_string(&log).unwrap_or_default());
        Ok((process, banner.split_whitespace().next_back().with_context(why)?.to_owned()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A size of the process `pid`, such as `VmRSS:`.
pub(crate) fn megabytes(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).context("memory is read from Linux's /proc")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kibibytes.with_context(|| format!("/proc has no {field}"))?.parse::<f64>()? * 1024.0 / 1e6)
}
