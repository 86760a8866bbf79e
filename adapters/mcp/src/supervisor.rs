//! The process between the proxy and a stdio server. It ends the server's whole process tree when its own input ends,
//! which happens even if the proxy is killed.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{self, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use acs_config::os::{self, ProcessTree};

use crate::log;
use crate::message::MAX_BYTES;

/// How long a server gets to end by itself, and then again after it has been asked to.
const GRACE: Duration = Duration::from_secs(1);
/// A server that leaves this much unread is stuck.
const MAX_UNREAD_BYTES: usize = 4 * MAX_BYTES;
/// As a shell's, for a command that cannot be run.
const NOT_STARTED: i32 = 127;

/// The server writes straight to the proxy. Only its input passes through here.
pub(crate) fn run(words: &[OsString]) -> ! {
    // A host that kills the proxy's process group must not take this process along.
    os::detach();
    let (name, arguments) = words.split_first().expect("the command line requires a command");
    // On Windows this finds `npx.cmd` for `npx`.
    let program = which::which(name).unwrap_or_else(|_| name.into());
    let (tree, input) =
        ProcessTree::spawn(Command::new(program).args(arguments).stdin(Stdio::piped())).unwrap_or_else(|error| {
            log::say(format!("cannot start {}: {error}", name.display()));
            process::exit(NOT_STARTED)
        });
    let tree = Arc::new(tree);
    let watched = tree.clone();
    thread::spawn(move || {
        relay(input.expect("it was asked for as a pipe"));
        thread::sleep(GRACE);
        watched.end(GRACE);
        process::exit(0)
    });
    let status = tree.wait();
    tree.end(GRACE);
    process::exit(status)
}

/// Returns when our input ends. A thread of its own does the writing, since a server may have stopped reading.
fn relay(mut server: impl Write + Send + 'static) {
    let (queue, queued) = mpsc::channel::<Vec<u8>>();
    let unread = Arc::new(AtomicUsize::new(0));
    let written = unread.clone();
    thread::spawn(move || {
        for chunk in queued {
            if server.write_all(&chunk).is_err() {
                return;
            }
            written.fetch_sub(chunk.len(), Ordering::Relaxed);
        }
    });
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
        if unread.fetch_add(length, Ordering::Relaxed) > MAX_UNREAD_BYTES
            || queue.send(buffer[..length].to_vec()).is_err()
        {
            return log::say("the server has stopped reading, so it is ended");
        }
    }
}
