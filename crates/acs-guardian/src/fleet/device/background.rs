//! The thread of a local Guardian that keeps its device in touch with the company's.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use acs_core::Timestamp;
use acs_trace::log;

use super::enrolled::EnrolledPolicy;
use super::error::FleetError;
use super::link::Link;
use super::syncing::{Syncing, TIMEOUT};
use super::uploading::Errand;
use crate::Store;
use crate::fleet::messages::{FindAgents, Report};
use crate::guardian::Guardian;

/// The clock is looked at this often, so that a machine that has slept is in touch as it wakes.
const TICK: Duration = Duration::from_secs(1);
const UPLOAD_INTERVAL: Duration = Duration::from_secs(10);
/// Up to a third is added at random, so that devices which woke together drift apart.
const FETCH_INTERVAL: Duration = Duration::from_secs(25);
/// A report that has not changed is sent this often.
const REPORT_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// A contact that only went as well as the last is noted this often.
const NOTE_INTERVAL: Duration = Duration::from_secs(60);
const REVOKED_INTERVAL: Duration = Duration::from_secs(15 * 60);
/// How long the first call waits for a machine that has no bundle yet.
const FIRST_FETCH_WAIT: Duration = Duration::from_millis(1500);
/// How long a Guardian that stops waits for its last upload. A hook may be waiting to replace it.
const LAST_UPLOAD_WAIT: Duration = Duration::from_millis(500);

/// Dropping it sends what is unsent, if that is quickly done.
pub(crate) struct Background {
    stop: Sender<()>,
    /// Gets a message after the first fetch, and closes when the thread ends.
    progress: Receiver<()>,
}

struct Worker {
    policy: Arc<EnrolledPolicy>,
    find_agents: FindAgents,
    fetch: Schedule,
    upload: Schedule,
    report: Schedule,
    reported: Option<Report>,
}

/// By the wall clock, which goes on while a machine sleeps.
#[derive(Default)]
struct Schedule {
    last: Timestamp,
    interval: Duration,
}

impl Background {
    /// `None` on a machine that is not enrolled.
    pub(crate) fn start(guardian: &Arc<Guardian>, find_agents: FindAgents) -> Option<Self> {
        let policy = guardian.enrolled.clone()?;
        let has_bundle = policy.has_bundle();
        let mut worker = Worker {
            policy,
            find_agents,
            fetch: Schedule::default(),
            upload: Schedule::default(),
            report: Schedule::default(),
            reported: None,
        };
        let (stop, stopping) = mpsc::channel();
        let (has_fetched, progress) = mpsc::channel();
        let owner = guardian.clone();
        let thread = thread::Builder::new().name("acs-sync".into()).stack_size(crate::STACK_BYTES);
        let spawned = thread.spawn(move || worker.run(&owner.store, &stopping, &has_fetched));
        spawned.inspect_err(|error| log!(WARN, "sync_failed", "{error}")).ok()?;
        if !has_bundle {
            // If the bundle has not come by then, the call asks.
            let _ = progress.recv_timeout(FIRST_FETCH_WAIT.min(guardian.settings.timeout / 3));
        }
        Some(Self { stop, progress })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // It fails only if the thread has ended.
        let _ = self.stop.send(());
        let deadline = Instant::now() + LAST_UPLOAD_WAIT;
        while self.progress.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
    }
}

impl Schedule {
    /// Also true once the clock has been set back.
    fn is_due(&self) -> bool {
        !(self.last..self.last + self.interval).contains(&acs_config::now())
    }

    fn again_in(&mut self, interval: Duration) {
        *self = Self { last: acs_config::now(), interval };
    }
}

impl Worker {
    fn run(&mut self, store: &Store, stopping: &Receiver<()>, has_fetched: &Sender<()>) {
        let mut has_fetched_once = Some(has_fetched);
        loop {
            if self.fetch.is_due() || self.upload.is_due() {
                self.take_turn(store, || {
                    // No one listens once the first call has stopped waiting.
                    let _ = has_fetched_once.take().map(|sender| sender.send(()));
                });
            }
            if stopping.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        let errand = Errand { report: None, leaves: false, deadline: Some(Instant::now() + LAST_UPLOAD_WAIT) };
        // What this leaves is sent by the next Guardian.
        let _ = begin(&self.policy, LAST_UPLOAD_WAIT).and_then(|syncing| syncing.upload(store, errand));
    }

    fn take_turn(&mut self, store: &Store, after_fetch: impl FnOnce()) {
        let policy = self.policy.clone();
        let is_fetch_due = self.fetch.is_due();
        self.upload.again_in(UPLOAD_INTERVAL);
        if is_fetch_due {
            self.fetch.again_in(FETCH_INTERVAL.mul_f64(1.0 + fastrand::f64() / 3.0));
        }
        let syncing = match begin(&policy, TIMEOUT) {
            Ok(syncing) => syncing,
            Err(error) => return log!(WARN, "sync_failed", "{error}"),
        };
        let fetched = if is_fetch_due { syncing.fetch(Some(store)).map(drop) } else { Ok(()) };
        after_fetch();
        let outcome = match fetched {
            // The company must hear of a bundle that was refused.
            Ok(()) | Err(FleetError::Untrusted(_) | FleetError::Refused(_)) => {
                fetched.and(self.send(&syncing, store, is_fetch_due))
            }
            Err(_) => fetched,
        };
        // With nothing to send, the Guardian was not asked.
        if is_fetch_due || outcome.is_err() {
            let is_news = outcome.as_ref().err().map(ToString::to_string) != policy.membership.files.contact().failure;
            if let (Err(error), true) = (&outcome, is_news) {
                log!(WARN, "sync_failed", "{error}");
            }
            syncing.conclude(outcome.as_ref().err(), NOTE_INTERVAL);
        }
        match outcome {
            Err(FleetError::Revoked) => {
                self.fetch.again_in(REVOKED_INTERVAL);
                self.upload.again_in(REVOKED_INTERVAL);
            }
            Err(_) => self.upload.again_in(2 * FETCH_INTERVAL),
            Ok(()) => {}
        }
    }

    fn send(&mut self, syncing: &Syncing<'_>, store: &Store, with_report: bool) -> Result<(), FleetError> {
        // This also compiles a new bundle, before any call has to.
        let report = with_report.then(|| syncing.report(store, &*self.policy, self.find_agents)).transpose()?;
        let report = report.filter(|report| self.reported.as_ref() != Some(report) || self.report.is_due());
        // A long backlog must not keep a new policy waiting.
        let deadline = Some(Instant::now() + UPLOAD_INTERVAL);
        syncing.upload(store, Errand { report: report.clone(), leaves: false, deadline })?;
        if report.is_some() {
            self.reported = report;
            self.report.again_in(REPORT_INTERVAL);
        }
        Ok(())
    }
}

fn begin(policy: &EnrolledPolicy, timeout: Duration) -> Result<Syncing<'_>, FleetError> {
    let membership = &policy.membership;
    Syncing::begin(membership, Link::new(&membership.way()?, timeout)?, Instant::now() + TICK)
}
