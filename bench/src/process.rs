//! A server that runs for as long as it is measured.

use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Dropping it kills it.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::null()).spawn();
        spawned.map(Self).with_context(|| format!("cannot run {}", command.get_program().display()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
