//! Serves the local Guardian's [socket](acs_config::local_socket), one step at a time.
//!
//! Two threads wait for connections. One decides a step from end to end, with no switch of thread. While it does, the
//! other declines whoever comes, and they use HTTP. So nothing ever waits here behind a slow step.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use acs_config::local_socket;
use acs_config::os::{SocketListener, SocketStream};
use acs_trace::log;
use hyper::HeaderMap;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::connections::{ACCEPT_RETRY, DRAIN_TIMEOUT};
use crate::STACK_BYTES;
use crate::guardian::Guardian;

/// How long a hook gets to send its request, and to take its answer.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it lets the open step finish, and refuses later ones. Its threads end with the process.
pub(super) struct SocketServer(Arc<Shared>);

struct Shared {
    listener: SocketListener,
    runtime: Handle,
    /// Locked while a step is decided, and `None` once the server is closed.
    guardian: Mutex<Option<Arc<Guardian>>>,
}

impl SocketServer {
    pub(super) fn start(listener: SocketListener, guardian: Arc<Guardian>, runtime: Handle) -> io::Result<Self> {
        // If a thread cannot start, dropping this stops the other from deciding.
        let server = Self(Arc::new(Shared { listener, runtime, guardian: Mutex::new(Some(guardian)) }));
        for _ in 0..2 {
            let shared = server.0.clone();
            thread::Builder::new().name("acs-socket".into()).stack_size(STACK_BYTES).spawn(move || shared.accept())?;
        }
        Ok(server)
    }
}

impl Drop for SocketServer {
    fn drop(&mut self) {
        match self.0.guardian.try_lock_for(DRAIN_TIMEOUT) {
            Some(mut guardian) => *guardian = None,
            None => log!(WARN, "drain_cut_short", "a request did not finish in time"),
        }
    }
}

impl Shared {
    fn accept(&self) -> ! {
        loop {
            match self.listener.accept() {
                // A connection that breaks is the client's to notice. So is a panic, which has been reported.
                Ok(stream) => drop(panic::catch_unwind(AssertUnwindSafe(|| self.serve(stream)))),
                Err(error) => {
                    log!(WARN, "accept_failed", "{error}");
                    thread::sleep(ACCEPT_RETRY);
                }
            }
        }
    }

    fn serve(&self, mut stream: SocketStream) -> io::Result<()> {
        let turn = self.guardian.try_lock();
        let Some(guardian) = turn.as_ref().and_then(|turn| turn.as_ref()) else {
            return local_socket::decline(&mut stream);
        };
        let _counted = guardian.metrics.connection();
        let body = match local_socket::read_request(&mut stream, Instant::now() + TRANSFER_TIMEOUT) {
            Ok(body) if body.len() <= guardian.settings.max_body_bytes && !guardian.keys.has_lapsed() => body,
            // Over HTTP, it has more time or is told why not.
            _ => return local_socket::decline(&mut stream),
        };
        let (status, answer) = self.runtime.block_on(guardian.answer(&body, &HeaderMap::new()));
        local_socket::write_answer(&mut stream, status.as_u16(), &answer, Instant::now() + TRANSFER_TIMEOUT)
    }
}
