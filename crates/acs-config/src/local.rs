//! The local Guardian's life: finding it, starting it once, replacing it and stopping it.
//!
//! A running Guardian holds the lock of its state file, which names its port. So a dead one is never
//! mistaken for whatever took over that port. There is one state file for each config file,
//! account, network and mount namespace, and copy of the programs: a managed hook never talks to a Guardian that a user's
//! config set up, and two copies never replace each other's.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use acs_core::{Timestamp, canonical, text};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::layout::Layout;
use crate::{clock, file, os};

const FORMAT: u32 = 1;
const POLL: Duration = Duration::from_micros(500);
/// How long a Guardian gets to finish its requests before it is killed.
const STOP_GRACE: Duration = Duration::from_secs(4);
/// How long a Guardian that let a request time out gets to show that it is alive.
const PING_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_LOG_BYTES: u64 = 1 << 20;

/// Why there is no local Guardian to talk to.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LocalError {
    /// The state folder cannot be used.
    #[error("cannot write to {}: {cause}. Free some space or mend its permissions", path.display())]
    State {
        /// The file at fault.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The `acs` program cannot be run.
    #[error("cannot start the local Guardian {}: {cause}. Install it again", program.display())]
    Spawn {
        /// Where it should be.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// It started and gave up, saying this.
    #[error("the local Guardian could not start: {0}")]
    Exited(String),
    /// It was not ready, or the old one was not gone, in time.
    #[error("the local Guardian did not start or stop in time")]
    Timeout,
}

/// A local Guardian that is running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Running {
    format: u32,
    /// Its process id.
    pub pid: u32,
    /// Its loopback port.
    pub port: u16,
    /// Its release.
    pub version: String,
    /// When it started.
    pub started: Timestamp,
    /// The config file that set it up.
    pub config: Option<PathBuf>,
    /// Its store, if that is a file.
    pub store: Option<PathBuf>,
    /// The program that it was started from.
    program: Option<PathBuf>,
    /// `COPY-VERSION`: a hash of that program's path and of the files that it sees, and one of its version and the config's.
    stamp: String,
    process_scope: String,
    #[serde(skip)]
    state_file: PathBuf,
}

impl Running {
    /// Where it takes ACS requests.
    #[must_use]
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/acs", self.port)
    }

    /// Where its [socket](crate::local_socket) is, if it has one.
    #[must_use]
    pub fn socket(&self) -> PathBuf {
        socket_file(&self.state_file)
    }

    /// Notes that it let a request time out. The next hook replaces it, unless it proves to be alive.
    pub fn note_timeout(&self) {
        // Without the note, the next hook merely waits as this one did.
        let _ = open(&timeout_note(&self.state_file));
    }

    /// Waits until it is gone, if it has closed its port: it is then on its way down, but still listed.
    ///
    /// # Errors
    /// It is still there at `deadline`.
    pub fn wait_if_stopping(&self, deadline: Instant) -> Result<(), LocalError> {
        let is_refused =
            self.connect(ping_timeout(deadline)).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
        // Once it is unlisted, its process id may be another's.
        let is_listed = read_state(&self.state_file).as_ref() == Some(self);
        if is_refused && is_listed { stop(self, deadline) } else { Ok(()) }
    }

    fn is_suspended(&self) -> bool {
        os::is_suspended(self.pid) && self.process_scope == os::process_scope()
    }

    fn may_be_frozen(&self) -> bool {
        self.is_suspended() || timeout_note(&self.state_file).exists()
    }

    /// Whether it answers anything at all. One that is merely busy does.
    fn answers(&self, timeout: Duration) -> bool {
        let ping = || {
            let mut stream = self.connect(timeout)?;
            stream.set_read_timeout(Some(timeout))?;
            stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
            stream.read_exact(&mut [0])
        };
        ping().is_ok()
    }

    fn connect(&self, timeout: Duration) -> io::Result<TcpStream> {
        TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, self.port).into(), timeout)
    }
}

/// The `acs` program that was installed beside the running one.
///
/// # Errors
/// The system cannot say where the running program is.
pub fn sibling_acs() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(os::program_file("acs")))
}

/// Finds this config's Guardian, or starts it from the program `acs`. One that was started from
/// another version of the program or of the config is replaced, and so is one that is frozen.
///
/// # Errors
/// The state folder is unusable, or the Guardian is not ready by `deadline`.
pub fn ensure_running(config: &Config, acs: &Path, deadline: Instant) -> Result<Running, LocalError> {
    let program = file::Version::of(acs);
    // The Guardian looks at the files of its calls, so it must see the same ones as its hooks.
    let copy = short_hash(&format!("{} {}", os::real_path(acs).display(), os::file_scope()));
    let version = short_hash(&format!("{program:?} {}", config.digest()));
    let stamp = format!("{copy}-{version}");
    let path = state_file(config, &stamp);
    // With the program gone, say in the middle of an upgrade, the old Guardian beats none.
    let is_current = |running: &Running| running.stamp == stamp || program.is_none();
    // A store that was moved aside needs a new Guardian, which makes a new one.
    let has_store = |running: &Running| running.store.as_deref().is_none_or(Path::exists);
    let current = || read_state(&path).filter(is_current).filter(has_store).filter(|running| !running.may_be_frozen());
    if let Some(running) = current() {
        return Ok(running);
    }
    // Of the hooks that find none at the same moment, one starts it and the others wait.
    let start_lock = open(&path.with_extension("start"))?;
    let is_our_turn = || !matches!(os::lock::try_exclusive(&start_lock), Err(TryLockError::WouldBlock));
    if let Some(running) = wait_for_guardian_unless(is_our_turn, current, deadline)? {
        return Ok(running);
    }
    kill_if_frozen(&path, deadline)?;
    if let Some(running) = current() {
        return Ok(running);
    }
    if let Some(outdated) = read_state(&path) {
        stop(&outdated, deadline)?;
    }
    stop_orphans(config);
    // A Guardian that is locked but unlisted is on its way up or down.
    if let Some(running) = wait_for_guardian_unless(|| !is_locked(&path), current, deadline)? {
        return Ok(running);
    }
    start(config, acs, &path, &stamp, deadline)
}

/// Waits until `find` gives a Guardian, or else until `may_start` holds.
fn wait_for_guardian_unless(
    may_start: impl Fn() -> bool,
    find: impl Fn() -> Option<Running>,
    deadline: Instant,
) -> Result<Option<Running>, LocalError> {
    wait(deadline, || {
        let may_start = may_start();
        let running = find();
        (may_start || running.is_some()).then_some(running)
    })
}

/// The file whose presence says that a call to the Guardian of `state_file` has timed out.
fn timeout_note(state_file: &Path) -> PathBuf {
    state_file.with_extension("timeout")
}

fn socket_file(state_file: &Path) -> PathBuf {
    state_file.with_extension("sock")
}

/// Kills the Guardian of this state file if it is suspended, or has timed out and still says nothing.
fn kill_if_frozen(path: &Path, deadline: Instant) -> Result<(), LocalError> {
    let is_frozen = |suspect: &Running| suspect.is_suspended() || !suspect.answers(ping_timeout(deadline));
    if let Some(suspect) = read_state(path).filter(Running::may_be_frozen).filter(is_frozen) {
        stop_after(&suspect, Duration::ZERO, deadline)?;
    }
    // Mostly there is none.
    let _ = fs::remove_file(timeout_note(path));
    Ok(())
}

/// It leaves most of the time for starting another Guardian.
fn ping_timeout(deadline: Instant) -> Duration {
    PING_TIMEOUT.min(deadline.saturating_duration_since(Instant::now()) / 3)
}

/// Asks this config's Guardians to stop whose program is gone, as after an upgrade into a new folder.
fn stop_orphans(config: &Config) {
    let prefix = state_file_prefix(config);
    for other in instances(&config.layout()) {
        let serves_config =
            other.state_file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix));
        let has_program = other.program.as_deref().is_some_and(Path::exists);
        if serves_config && !has_program && other.process_scope == os::process_scope() {
            // One that stays is in no one's way, and exits once it is idle.
            let _ = os::terminate(other.pid, other.is_suspended());
        }
    }
}

/// Every local Guardian of this user that is running.
#[must_use]
pub fn instances(layout: &Layout) -> Vec<Running> {
    let entries = fs::read_dir(run_dir(layout)).into_iter().flatten().flatten();
    let mut running: Vec<_> = entries.filter_map(|entry| read_state(&entry.path())).collect();
    running.sort_by_key(|guardian| guardian.started);
    running
}

/// Stops a Guardian and waits until it is gone. One that does not react is killed.
///
/// # Errors
/// It is still there at `deadline`.
pub fn stop(running: &Running, deadline: Instant) -> Result<(), LocalError> {
    let grace = if running.is_suspended() { Duration::ZERO } else { STOP_GRACE };
    stop_after(running, grace, deadline)
}

fn stop_after(running: &Running, grace: Duration, deadline: Instant) -> Result<(), LocalError> {
    let path = &running.state_file;
    if running.process_scope != os::process_scope() {
        // Its id means nothing here. It exits by itself when it finds its state file gone.
        return fs::remove_file(path).map_err(|cause| LocalError::State { path: path.clone(), cause });
    }
    let gone = || (!is_locked(path) || read_state(path).is_some_and(|now| now.pid != running.pid)).then_some(());
    let timeout = grace.min(deadline.saturating_duration_since(Instant::now()) / 2);
    for (force, until) in [(false, Instant::now() + timeout), (true, deadline)] {
        // A failed signal means that it has just gone, or else shows as a timeout.
        let _ = os::terminate(running.pid, force);
        if wait(until, gone).is_ok() {
            return Ok(());
        }
    }
    Err(LocalError::Timeout)
}

/// The right to be this config's local Guardian. It lasts until the process ends.
#[derive(Debug)]
pub struct Claim {
    file: File,
    path: PathBuf,
    config: Option<PathBuf>,
    stamp: String,
}

impl Claim {
    /// Takes the lock of the state file. `stamp` is what [`ensure_running`] passed in `--stamp`.
    ///
    /// # Errors
    /// The state folder is unusable, or another Guardian holds the lock.
    pub fn take(config: &Config, stamp: &str) -> Result<Self, LocalError> {
        let path = state_file(config, stamp);
        let file = open(&path)?;
        // A hook that looks for us holds the lock for a moment.
        wait(Instant::now() + Duration::from_secs(2), || os::lock::try_exclusive(&file).ok())?;
        // One that was killed has left its socket.
        let _ = fs::remove_file(socket_file(&path));
        let claim = Self { file, path, config: config.path().map(Path::to_owned), stamp: stamp.into() };
        claim.write(b"").map(|()| claim)
    }

    /// Makes its [socket](crate::local_socket), which is removed with this claim.
    ///
    /// # Errors
    /// The system or the state folder cannot have one.
    pub fn bind_socket(&self) -> io::Result<os::SocketListener> {
        os::SocketListener::bind(&socket_file(&self.path))
    }

    /// Tells the hooks where to connect.
    ///
    /// # Errors
    /// The state file cannot be written.
    pub fn announce(&self, port: u16, store: Option<&Path>) -> Result<(), LocalError> {
        let running = Running {
            format: FORMAT,
            pid: std::process::id(),
            port,
            version: env!("CARGO_PKG_VERSION").into(),
            started: clock::now(),
            config: self.config.clone(),
            store: store.map(Path::to_owned),
            program: std::env::current_exe().ok(),
            stamp: self.stamp.clone(),
            process_scope: os::process_scope(),
            state_file: PathBuf::new(),
        };
        let json = serde_json::to_vec(&running).map_err(|cause| self.fault(cause.into()))?;
        self.write(&json)
    }

    /// Whether the state file is still ours. If someone removed it, another Guardian will start.
    #[must_use]
    pub fn is_held(&self) -> bool {
        os::is_file_at(&self.file, &self.path).unwrap_or(false)
    }

    fn write(&self, bytes: &[u8]) -> Result<(), LocalError> {
        file::overwrite(&self.file, bytes).map_err(|cause| self.fault(cause))
    }

    fn fault(&self, cause: io::Error) -> LocalError {
        LocalError::State { path: self.path.clone(), cause }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Otherwise the socket may be a successor's.
        if self.is_held() {
            let _ = fs::remove_file(socket_file(&self.path));
        }
    }
}

fn start(config: &Config, acs: &Path, path: &Path, stamp: &str, deadline: Instant) -> Result<Running, LocalError> {
    let layout = config.layout();
    // Forgets the dead Guardian's port, and finds a full disk while we can still say so.
    file::overwrite(&open(path)?, b"\n").map_err(|cause| LocalError::State { path: path.into(), cause })?;
    let log_path = layout.guardian_log();
    let log_fault = |cause| LocalError::State { path: log_path.clone(), cause };
    if fs::metadata(&log_path).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
        fs::rename(&log_path, log_path.with_extension("log.old")).map_err(log_fault)?;
    }
    let mut log = file::open_private(&log_path, File::options().read(true).append(true)).map_err(log_fault)?;
    let log_start = log.seek(SeekFrom::End(0)).map_err(log_fault)?;

    let mut command = Command::new(acs);
    command.args(["guardian", "serve", "--local", "--stamp", stamp]);
    command.args(config.is_beside_remote().then_some("--beside-remote"));
    if let Some(config_file) = config.path() {
        command.arg("--config").arg(config_file);
    }
    os::clear_environment(&mut command, &layout.home).current_dir(&layout.state_dir);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone().map_err(log_fault)?);
    let mut child =
        os::spawn_detached(&mut command).map_err(|cause| LocalError::Spawn { program: acs.into(), cause })?;
    wait(deadline, || match read_state(path) {
        Some(running) => Some(Ok(running)),
        None => exit_error(&mut child, &mut log, log_start).map(Err),
    })?
}

/// If `child` has ended, the last line that it logged.
fn exit_error(child: &mut Child, log: &mut File, from: u64) -> Option<LocalError> {
    let status = child.try_wait().ok()??;
    let mut said = String::new();
    let read = log.seek(SeekFrom::Start(from)).and_then(|_| log.take(MAX_LOG_BYTES).read_to_string(&mut said));
    let line = read.ok().and_then(|_| said.lines().next_back()).map(|line| line.trim_start_matches("acs: "));
    Some(LocalError::Exited(line.map_or_else(|| status.to_string(), |line| text::printable(line).into_owned())))
}

/// The Guardian that the state file `path` names, if it still holds the lock.
fn read_state(path: &Path) -> Option<Running> {
    let file = File::open(path).ok().filter(is_held_by_another)?;
    let running: Running = serde_json::from_slice(&file::read_limited(&file, 64 << 10).ok()?).ok()?;
    Some(Running { state_file: path.into(), ..running })
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| is_held_by_another(&file))
}

fn is_held_by_another(file: &File) -> bool {
    matches!(os::lock::try_shared(file), Err(TryLockError::WouldBlock))
}

fn open(path: &Path) -> Result<File, LocalError> {
    file::open_shared(path).map_err(|cause| LocalError::State { path: path.into(), cause })
}

fn wait<T>(deadline: Instant, mut ready: impl FnMut() -> Option<T>) -> Result<T, LocalError> {
    let began = Instant::now();
    loop {
        if let Some(value) = ready() {
            return Ok(value);
        }
        if Instant::now() >= deadline {
            return Err(LocalError::Timeout);
        }
        // Many waiting hooks must leave the processor to the Guardian that they wait for.
        thread::sleep((began.elapsed() / 10).clamp(POLL, 40 * POLL));
    }
}

fn run_dir(layout: &Layout) -> PathBuf {
    layout.state_dir.join("run")
}

/// `guardian-SCOPE-COPY.json`. A Guardian that was started by hand has no stamp, and so no `-COPY`.
fn state_file(config: &Config, stamp: &str) -> PathBuf {
    let prefix = state_file_prefix(config);
    let name = match stamp.split_once('-') {
        Some((copy, _version)) => format!("{prefix}-{copy}.json"),
        None => format!("{prefix}.json"),
    };
    run_dir(&config.layout()).join(name)
}

fn state_file_prefix(config: &Config) -> String {
    let role = if config.is_beside_remote() { " beside remote" } else { "" };
    let scope = format!("{:?} {}{role}", config.path(), os::loopback_scope());
    format!("guardian-{}", short_hash(&scope))
}

fn short_hash(text: &str) -> String {
    canonical::hash_bytes(text.as_bytes())[..16].to_owned()
}
