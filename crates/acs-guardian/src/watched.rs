//! A file's content that follows the file, so that keys change with no restart.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use acs_config::file::Version;
use acs_trace::log;

/// How long the last good content outlives a file that does not load. A slip in an edit must not stop every
/// agent at once, but the edit may have revoked a key.
const GRACE: Duration = Duration::from_secs(5 * 60);

type Loader<T> = Box<dyn Fn(&Path) -> Result<T, String> + Send + Sync>;

pub(crate) struct Watched<T> {
    path: PathBuf,
    load: Loader<T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    /// `None` if the file is gone.
    version: Option<Version>,
    last_good: Option<Arc<T>>,
    failure: Option<Failure>,
}

/// Why the file does not load.
struct Failure {
    cause: String,
    since: Instant,
    /// When to try the same version again: `chmod` mends a file and leaves its version alone.
    retry_at: Instant,
}

impl<T> Watched<T> {
    /// Loads the file, which must be usable now.
    pub(crate) fn open<E: Display>(
        path: &Path,
        load: impl Fn(&Path) -> Result<T, E> + Send + Sync + 'static,
    ) -> Result<Self, E> {
        let state = State { version: Version::of(path), last_good: Some(Arc::new(load(path)?)), failure: None };
        let load = Box::new(move |path: &Path| load(path).map_err(|error| error.to_string()));
        Ok(Self { path: path.into(), load, state: Mutex::new(state) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The content now. A removed file gives none, and so does one that has been broken for too long.
    pub(crate) fn get(&self) -> Option<Arc<T>> {
        let state = self.refreshed();
        if state.has_lapsed() { None } else { state.last_good.clone() }
    }

    /// Why the file does not load, if it is there and does not.
    pub(crate) fn failure(&self) -> Option<String> {
        self.refreshed().failure.as_ref().map(|failure| failure.cause.clone())
    }

    /// As [`failure`](Self::failure), for a file that must also exist.
    pub(crate) fn problem(&self) -> Option<String> {
        let state = self.refreshed();
        if state.version.is_none() {
            return Some(format!("{} is gone or out of reach", self.path.display()));
        }
        state.failure.as_ref().map(|failure| failure.cause.clone())
    }

    /// Whether it has been broken for too long. While all is well this does not look at the file.
    pub(crate) fn has_lapsed(&self) -> bool {
        let had_lapsed = self.lock().has_lapsed();
        had_lapsed && self.refreshed().has_lapsed()
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn refreshed(&self) -> MutexGuard<'_, State<T>> {
        let mut state = self.lock();
        let version = Version::of(&self.path);
        let has_changed = version != state.version;
        let is_retry_due = state.failure.as_ref().is_some_and(|failure| Instant::now() >= failure.retry_at);
        if !has_changed && !is_retry_due {
            return state;
        }
        if version.is_none() {
            log!(WARN, "file_removed", file = %self.path.display(), "its keys are no longer accepted");
            *state = State { version, last_good: None, failure: None };
            return state;
        }
        let started = Instant::now();
        match (self.load)(&self.path) {
            Ok(content) => *state = State { version, last_good: Some(Arc::new(content)), failure: None },
            Err(cause) => {
                // Retries take a fifth of the time at most, however large the file is.
                let retry_at = started + started.elapsed() * 5;
                if has_changed {
                    let minutes = GRACE.as_secs() / 60;
                    log!(WARN, "reload_failed", "the last good keys stay in force for {minutes} minutes: {cause}");
                }
                let since = state.failure.as_ref().map_or(started, |earlier| earlier.since);
                state.version = version;
                state.failure = Some(Failure { cause, since, retry_at });
            }
        }
        state
    }
}

impl<T> State<T> {
    fn has_lapsed(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.since.elapsed() > GRACE)
    }
}
