//! Runs another program to its end, or to a deadline.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

const MAX_OUTPUT: u64 = 1 << 20;

/// What a program left behind.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Output goes to files, so that a child left in the background cannot keep us waiting.
pub(crate) fn run(command: &mut Command, stdin: &str, limit: Duration) -> io::Result<Finished> {
    let [mut input, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    input.write_all(stdin.as_bytes())?;
    input.rewind()?;
    let mut child = command.stdin(input).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let deadline = Instant::now() + limit;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if Instant::now() >= deadline {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::other(format!("no answer within {} s", limit.as_secs())));
        }
        thread::sleep(Duration::from_millis(2));
    };
    Ok(Finished { status, stdout: text(stdout)?, stderr: text(stderr)? })
}

fn text(mut file: std::fs::File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}
