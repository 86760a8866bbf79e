//! A running Guardian: its threads, its address and its end.

mod body;
mod connections;
mod routes;
mod socket;
mod upkeep;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use acs_config::{GuardianConfig, os};
use acs_core::Posture;
use acs_core::wire::Transport;
use acs_trace::log;
use socket2::{Domain, Socket, Type};
use tokio::runtime::{self, Runtime};
use tokio::sync::watch;

use self::routes::Console;
use self::socket::SocketServer;
use crate::certificate::Certificate;
use crate::console::{Access, Pages};
use crate::guardian::Guardian;
use crate::settings::Settings;
use crate::{STACK_BYTES, StartError};

const LOCAL_THREADS: usize = 6;
const BACKLOG: i32 = 4096;
const TICK: Duration = Duration::from_secs(1);

/// A bound address that is not served yet.
pub(crate) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    pub(crate) certificate: Option<Arc<Certificate>>,
}

/// A Guardian that is serving. Dropping it closes it.
pub struct Server {
    address: SocketAddr,
    console_url: Option<String>,
    guardian: Arc<Guardian>,
    runtime: runtime::Handle,
    stop: watch::Sender<bool>,
    thread: Option<thread::JoinHandle<()>>,
    socket: Option<SocketServer>,
    /// The runtime lasts until this is dropped.
    runtime_hold: Option<mpsc::Sender<()>>,
}

/// SIGINT and SIGTERM, caught from the moment that this exists.
pub struct Signals(mpsc::Receiver<()>);

impl Listener {
    pub(crate) fn bind(config: &GuardianConfig, settings: &Settings) -> Result<Self, StartError> {
        let fault = |cause| StartError::Listen { address: settings.listen.clone(), cause };
        // Clients that are given `localhost` most often try IPv4 first.
        let wanted = settings.listen.to_socket_addrs().map_err(fault)?.min_by_key(SocketAddr::is_ipv6);
        let wanted = wanted.ok_or_else(|| fault(io::ErrorKind::AddrNotAvailable.into()))?;
        if settings.allow_unsigned && !wanted.ip().is_loopback() {
            return Err(StartError::Setting(format!(
                "--allow-unsigned serves loopback only, and {wanted} is not that"
            )));
        }
        let certificate = Certificate::open(config)?.map(Arc::new);
        if certificate.is_none() && !config.allow_plain_http && !wanted.ip().to_canonical().is_loopback() {
            return Err(StartError::Setting(format!(
                "plain HTTP on {wanted} would carry prompts and tokens in clear: set tls_cert and tls_key, or \
                 allow_plain_http (--allow-plain-http) if something else encrypts it, such as a proxy that ends TLS"
            )));
        }
        os::allow_open_files(2 * settings.max_connections as u64 + 256);
        let listen = || {
            let socket = Socket::new(Domain::for_address(wanted), Type::STREAM, None)?;
            socket.set_reuse_address(true)?;
            socket.set_nonblocking(true)?;
            socket.set_tcp_nodelay(true)?;
            socket.bind(&wanted.into())?;
            socket.listen(BACKLOG)?;
            Ok(TcpListener::from(socket))
        };
        let socket = listen().map_err(fault)?;
        Ok(Self { address: socket.local_addr().map_err(fault)?, socket, certificate })
    }

    pub(crate) fn transport(&self) -> Transport {
        if self.certificate.is_some() { Transport::Https } else { Transport::Http }
    }

    pub(crate) fn serve(self, guardian: Arc<Guardian>, pages: Option<Pages>) -> Result<Server, StartError> {
        let Self { socket, address, .. } = self;
        let fault = |cause| StartError::Listen { address: address.to_string(), cause };
        let runtime = new_runtime(&guardian).map_err(fault)?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(socket).map_err(fault)?
        };
        let (stop, stopping) = watch::channel(false);
        let console = pages.map(|pages| Console { pages, access: Access { guardian: guardian.clone(), address } });
        let console_url = console.as_ref().map(|console| console.access.url());
        upkeep::start(&runtime, &guardian, console_url.clone());
        let serving = runtime.spawn(connections::accept(listener, guardian.clone(), console.map(Arc::new), stopping));
        let handle = runtime.handle().clone();
        let (runtime_hold, released) = mpsc::channel();
        // On a thread of its own the runtime may end even if the embedder is asynchronous itself.
        let thread = thread::Builder::new().name("acs-guardian".into()).spawn(move || {
            drop(runtime.block_on(serving));
            let _ = released.recv();
            runtime.shutdown_background();
        });
        let thread = Some(thread.map_err(fault)?);
        let runtime_hold = Some(runtime_hold);
        Ok(Server { address, console_url, guardian, runtime: handle, stop, thread, socket: None, runtime_hold })
    }
}

impl Server {
    /// Where it takes ACS requests.
    #[must_use]
    pub fn url(&self) -> String {
        format!("{}://{}/acs", self.guardian.transport, self.address)
    }

    /// Where its console is, if it has one.
    #[must_use]
    pub fn console_url(&self) -> Option<&str> {
        self.console_url.as_deref()
    }

    /// The address that it is bound to.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The posture that it declares.
    #[must_use]
    pub fn posture(&self) -> Posture {
        self.guardian.settings.posture
    }

    /// Its store's path or URL, without any password.
    #[must_use]
    pub fn store(&self) -> String {
        self.guardian.store.to_string()
    }

    pub(crate) fn guardian(&self) -> &Arc<Guardian> {
        &self.guardian
    }

    /// Also takes steps from the local Guardian's socket.
    pub(crate) fn serve_socket(&mut self, listener: os::SocketListener) -> io::Result<()> {
        self.socket = Some(SocketServer::start(listener, self.guardian.clone(), self.runtime.clone())?);
        Ok(())
    }

    /// Takes over SIGINT and SIGTERM. Call it before telling anyone that the server is up.
    ///
    /// # Errors
    /// The system refuses.
    pub fn listen_for_signals(&self) -> Result<Signals, StartError> {
        let _inside = self.runtime.enter();
        let signalled = acs_config::os::stop_signal()
            .map_err(|error| StartError::Setting(format!("cannot catch signals: {error}")))?;
        let (sender, receiver) = mpsc::channel();
        self.runtime.spawn(async move {
            signalled.await;
            sender.send(())
        });
        Ok(Signals(receiver))
    }

    /// Serves until a signal arrives, then closes.
    pub fn run_until(self, signals: Signals) {
        self.run(signals, |_| false);
    }

    /// The same, but it also closes once `is_done` says so.
    pub(crate) fn run(self, signals: Signals, mut is_done: impl FnMut(&Guardian) -> bool) {
        log!(INFO, "started", url = self.url(), version = env!("CARGO_PKG_VERSION"), "the Guardian is serving");
        while signals.0.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
            if is_done(&self.guardian) {
                break;
            }
        }
        drop(is_done);
        self.close();
        log!(INFO, "stopped", "the Guardian has stopped");
    }

    /// Stops listening, lets open requests finish and flushes the traces, each for a few seconds at most.
    pub fn close(self) {}
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        // The socket's step finishes while those of HTTP do, and needs the runtime too.
        self.socket = None;
        self.runtime_hold = None;
        // If that thread panicked, it has said so.
        drop(self.thread.take().map(thread::JoinHandle::join));
        self.guardian.store.on_shutdown();
        if let Some(tracer) = &self.guardian.tracer {
            tracer.shutdown();
        }
    }
}

fn new_runtime(guardian: &Guardian) -> io::Result<Runtime> {
    let mut builder = runtime::Builder::new_multi_thread();
    if guardian.settings.local {
        // One user needs few steps at once, and every thread keeps a stack and a heap of its own.
        builder.worker_threads(1).max_blocking_threads(LOCAL_THREADS);
    } else if guardian.store.has_writer() {
        // Every step waits for the writer, so it gets a core.
        builder.worker_threads(thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1)));
    }
    builder.thread_name("acs-worker").thread_stack_size(STACK_BYTES).enable_all().build()
}
