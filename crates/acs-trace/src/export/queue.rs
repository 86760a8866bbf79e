//! A bounded queue, and the thread that empties it into one output.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::sink::{Sink, Undelivered};
use crate::log;

/// About 8,000 ordinary spans. Beyond it the newest are dropped and counted.
const MAX_QUEUED_BYTES: usize = 8 << 20;
const MAX_BATCH_BYTES: usize = 512 << 10;
/// Lets a burst of steps share one write.
const BATCH_DELAY: Duration = Duration::from_millis(20);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// The most of a `Retry-After` that is obeyed, so that one bad answer cannot end the export.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(300);

/// The most causes that are logged for one outage.
const MAX_LOGGED_CAUSES: usize = 10;

/// The sending end. Dropping it lets the thread flush and end.
#[derive(Debug)]
pub(super) struct Queue(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    name: String,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    spans: VecDeque<Arc<str>>,
    bytes: usize,
    /// Spans dropped or refused since the start.
    lost: usize,
    /// How many of those a message has reported.
    reported: usize,
    closed: bool,
    finished: bool,
}

impl Queue {
    pub(super) fn start(sink: impl Sink) -> io::Result<Self> {
        let shared = Arc::new(Shared { name: sink.name(), state: Mutex::default(), changed: Condvar::new() });
        let queue = Self(Arc::clone(&shared));
        let builder = thread::Builder::new().name("trace-export".to_owned());
        builder.spawn(move || shared.drain_into(sink))?;
        Ok(queue)
    }

    /// Never waits for the output, nor for standard error.
    pub(super) fn push(&self, span: &Arc<str>) {
        let mut state = self.0.lock();
        if state.bytes + span.len() > MAX_QUEUED_BYTES {
            state.lost += 1;
            return;
        }
        state.bytes += span.len();
        state.spans.push_back(Arc::clone(span));
        if state.spans.len() == 1 {
            self.0.changed.notify_all();
        }
    }

    pub(super) fn lost(&self) -> usize {
        self.0.lock().lost
    }

    pub(super) fn close(&self) {
        self.0.lock().closed = true;
        self.0.changed.notify_all();
    }

    pub(super) fn wait(&self, deadline: Instant) {
        let left = deadline.saturating_duration_since(Instant::now());
        if !self.0.wait_until(left, |state| state.finished) {
            let name = &self.0.name;
            log!(
                WARN,
                "trace_export_cut_short",
                "trace export to {name} was still busy at shutdown; its last spans are lost"
            );
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    fn drain_into(&self, mut sink: impl Sink) {
        let mut causes = Vec::new();
        let mut backoff = FIRST_RETRY;
        while let Some((batch, last_try)) = self.next_batch() {
            let delivery = sink.deliver(&batch);
            match &delivery {
                Ok(()) => self.remove(&batch, 0),
                Err(Undelivered::Refused { count, .. }) => self.remove(&batch, *count),
                Err(Undelivered::Retry { .. }) => {}
            }
            self.report(&delivery, &mut causes);
            let Err(Undelivered::Retry { wait, .. }) = delivery else {
                backoff = FIRST_RETRY;
                continue;
            };
            if last_try {
                break;
            }
            self.wait_until(retry_delay(backoff, wait), |state| state.closed);
            backoff = LONGEST_RETRY.min(backoff * 2);
        }
        self.lock().finished = true;
        self.changed.notify_all();
    }

    /// Logs when trouble starts, when it has a new cause, and when it is over. `causes` are those told so far.
    fn report(&self, delivery: &Result<(), Undelivered>, causes: &mut Vec<String>) {
        let name = &self.name;
        let was_failing = !causes.is_empty();
        let mut state = self.lock();
        let lost = state.lost - state.reported;
        let caught_up = state.bytes < MAX_BATCH_BYTES;
        let recovered = was_failing && caught_up && delivery.is_ok();
        if recovered {
            state.reported = state.lost;
        }
        drop(state);
        let trouble = match delivery {
            Err(Undelivered::Retry { cause, .. } | Undelivered::Refused { cause, .. }) => Some(cause.as_str()),
            Ok(()) if lost > 0 => Some("it cannot keep up"),
            Ok(()) => None,
        };
        if recovered {
            causes.clear();
            log!(INFO, "trace_export_recovered", "trace export to {name} works again; spans lost: {lost}");
            return;
        }
        let is_news = |cause: &&str| causes.len() < MAX_LOGGED_CAUSES && !causes.iter().any(|told| told == cause);
        let Some(cause) = trouble.filter(is_news) else { return };
        causes.push(cause.to_owned());
        if was_failing {
            log!(WARN, "trace_export_failed", "trace export to {name} still fails: {cause}");
        } else {
            log!(WARN, "trace_export_failed", "trace export to {name} failed: {cause}. Decisions are not affected");
        }
    }

    /// The oldest spans, which stay queued, and whether the queue is closed. `None` is the end.
    fn next_batch(&self) -> Option<(Vec<Arc<str>>, bool)> {
        let idle = |state: &mut State| state.spans.is_empty() && !state.closed;
        drop(self.changed.wait_while(self.lock(), idle));
        self.wait_until(BATCH_DELAY, |it| it.closed || it.bytes >= MAX_BATCH_BYTES);
        let state = self.lock();
        let mut bytes = 0;
        let fits = |span: &&Arc<str>| {
            let has_room = bytes < MAX_BATCH_BYTES;
            bytes += span.len();
            has_room
        };
        let batch: Vec<_> = state.spans.iter().take_while(fits).cloned().collect();
        (!batch.is_empty()).then_some((batch, state.closed))
    }

    fn remove(&self, batch: &[Arc<str>], lost: usize) {
        let mut state = self.lock();
        state.spans.drain(..batch.len());
        state.bytes -= batch.iter().map(|span| span.len()).sum::<usize>();
        state.lost += lost;
    }

    /// Waits at most `limit` for `until`, and says whether it came.
    fn wait_until(&self, limit: Duration, until: impl Fn(&State) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), limit, |state| !until(state));
        let (_state, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        !waited.timed_out()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The time that the output asked for, and then between half and all of `backoff`. The random part keeps replicas
/// that failed together from coming back together.
fn retry_delay(backoff: Duration, asked: Option<Duration>) -> Duration {
    let asked = asked.unwrap_or_default().min(LONGEST_ASKED_WAIT);
    asked + backoff.mul_f64(0.5 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, Sender, channel};

    use super::*;

    /// An output that stands still until the test lets it go.
    struct Stalled(Receiver<()>, Sender<usize>);

    impl Sink for Stalled {
        fn name(&self) -> String {
            "a stalled output".to_owned()
        }

        fn deliver(&mut self, spans: &[Arc<str>]) -> Result<(), Undelivered> {
            let _ = self.0.recv();
            self.1.send(spans.len()).unwrap();
            Ok(())
        }
    }

    #[test]
    fn a_retry_waits_as_long_as_was_asked_and_a_random_time_more() {
        fastrand::seed(1);
        let asked = Duration::from_secs(30);
        let delays: Vec<_> = (0..20).map(|_| retry_delay(LONGEST_RETRY, Some(asked))).collect();
        assert!(delays.iter().all(|delay| (asked..=asked + LONGEST_RETRY).contains(delay)), "{delays:?}");
        assert!(delays.windows(2).all(|pair| pair[0] != pair[1]), "{delays:?}");
        assert!(retry_delay(FIRST_RETRY, Some(Duration::MAX)) <= LONGEST_ASKED_WAIT + FIRST_RETRY);
    }

    #[test]
    fn a_stalled_output_holds_up_nobody_and_keeps_a_bounded_backlog() {
        let (release, gate) = channel();
        let (report, delivered) = channel();
        let queue = Queue::start(Stalled(gate, report)).unwrap();
        let span = Arc::from("x".repeat(1024));
        (0..20_000).for_each(|_| queue.push(&span));
        queue.close();
        queue.wait(Instant::now());

        drop(release);
        assert_eq!(delivered.iter().sum::<usize>(), MAX_QUEUED_BYTES / 1024);
    }
}
