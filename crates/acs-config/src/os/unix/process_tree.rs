//! A child process and all that it starts.

use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{self, Pid, Signal, WaitOptions};

const POLL: Duration = Duration::from_millis(20);

/// It must be this process's only child, since every descendant of this process counts as a part of it.
#[derive(Debug)]
pub struct ProcessTree {
    leader: Pid,
}

impl ProcessTree {
    /// Starts `command`, and returns its standard input if that is a pipe.
    ///
    /// # Errors
    /// It cannot be started.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Option<ChildStdin>)> {
        // A process whose parent ends becomes ours, and so cannot leave the tree. Only Linux has this.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let mut child = command.process_group(0).spawn()?;
        Ok((Self { leader: Pid::from_child(&child) }, child.stdin.take()))
    }

    /// Waits for the first process to end, and returns its exit status as a shell would give it.
    pub fn wait(&self) -> i32 {
        loop {
            match process::wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == self.leader => {
                    return status
                        .exit_status()
                        .or(status.terminating_signal().map(|signal| 128 + signal))
                        .unwrap_or(1);
                }
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(_) => return 1,
            }
        }
    }

    /// Asks every process to stop, and kills those that are left after `grace`.
    pub fn end(&self, grace: Duration) {
        let deadline = Instant::now() + grace;
        self.signal(Signal::TERM);
        while self.has_members() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        // One may start another while it is being killed.
        for _ in 0..50 {
            self.signal(Signal::KILL);
            if descendants().is_empty() {
                return;
            }
            thread::sleep(POLL);
        }
    }

    fn has_members(&self) -> bool {
        let has_group = || !cfg!(target_os = "linux") && process::test_kill_process_group(self.leader).is_ok();
        !descendants().is_empty() || has_group()
    }

    /// A failure means that the process has ended already.
    fn signal(&self, signal: Signal) {
        let _ = process::kill_process_group(self.leader, signal);
        for pid in descendants().into_iter().filter(|pid| process::getpgid(Some(*pid)) != Ok(self.leader)) {
            let _ = process::kill_process(pid, signal);
        }
    }
}

/// The living descendants of this process. A system without `/proc` shows none.
fn descendants() -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut others: Vec<(Pid, i32)> =
        entries.filter_map(|entry| with_parent(&entry.file_name().to_string_lossy())).collect();
    let mut found = vec![process::getpid()];
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|pid| pid.as_raw_nonzero().get()) {
        found.extend(others.extract_if(.., |(_, its_parent)| *its_parent == parent).map(|(pid, _)| pid));
        next += 1;
    }
    found.split_off(1)
}

/// The process that is listed as `name`, and its parent's id. Its line begins `1234 (node) S 1200 `.
fn with_parent(name: &str) -> Option<(Pid, i32)> {
    let pid = Pid::from_raw(name.parse().ok()?)?;
    let line = fs::read(format!("/proc/{name}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let mut fields = line.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    Some((pid, fields.next()?.parse().ok()?))
}
