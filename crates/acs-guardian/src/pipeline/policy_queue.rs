//! Runs a shared Guardian's policy off the threads that serve connections. Even a short command can take it seconds.
//!
//! Most steps take less time than waking a thread does. So the steps that arrive together wait in a queue, and one
//! thread decides them all. A step that is held up behind a slow one gets a thread of its own.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

/// The longest that a step waits for the threads that are running, before it starts another.
const MAX_WAIT: Duration = Duration::from_millis(4);
/// Another thread is worth waking for this many waiting steps, if there is a core for it.
const STEPS_FOR_THREAD: usize = 8;

pub(crate) struct PolicyQueue {
    state: Arc<Mutex<State>>,
    /// The threads that may run while none is held up.
    usual_threads: usize,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    /// How many jobs have left `waiting`.
    taken: u64,
    threads: usize,
}

impl Default for PolicyQueue {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self { state: Arc::default(), usual_threads: cores.div_ceil(2) }
    }
}

impl PolicyQueue {
    /// Gives what `work` returns. If it panics, so does this.
    pub(super) async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, mut answer) = oneshot::channel();
        let place = self.push(Box::new(move || drop(sender.send(panic::catch_unwind(AssertUnwindSafe(work))))));
        self.start_thread_if(|state| {
            state.threads < self.usual_threads && state.waiting.len() > state.threads * STEPS_FOR_THREAD
        });
        let outcome = loop {
            match timeout(MAX_WAIT, &mut answer).await {
                Ok(outcome) => break outcome,
                Err(_) if self.start_thread_if(|state| state.taken <= place) => {}
                Err(_) => break answer.await,
            }
        };
        outcome.expect("a job answers before it is dropped").unwrap_or_else(|cause| panic::resume_unwind(cause))
    }

    /// Returns how many jobs came before this one.
    fn push(&self, job: Box<dyn FnOnce() + Send>) -> u64 {
        let mut state = self.state.lock();
        let place = state.taken + state.waiting.len() as u64;
        state.waiting.push_back(job);
        place
    }

    fn start_thread_if(&self, is_needed: impl FnOnce(&State) -> bool) -> bool {
        let mut state = self.state.lock();
        if !is_needed(&state) {
            return false;
        }
        state.threads += 1;
        drop(state);
        let state = self.state.clone();
        spawn_blocking(move || {
            while let Some(job) = next_job(&state) {
                job();
            }
        });
        true
    }
}

/// With none left, the calling thread no longer counts as running.
fn next_job(state: &Mutex<State>) -> Option<Box<dyn FnOnce() + Send>> {
    let mut state = state.lock();
    let job = state.waiting.pop_front();
    match job {
        Some(_) => state.taken += 1,
        None => state.threads -= 1,
    }
    job
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use tokio::task::JoinSet;

    use super::*;

    #[tokio::test]
    async fn no_job_waits_for_another_to_end() {
        const JOBS: usize = 40;
        let queue = Arc::new(PolicyQueue::default());
        // None of them ends until all have begun.
        let barrier = Arc::new(Barrier::new(JOBS));
        let mut all = JoinSet::new();
        for _ in 0..JOBS {
            let queue = queue.clone();
            let barrier = barrier.clone();
            all.spawn(async move { queue.run(move || barrier.wait().is_leader()).await });
        }
        assert_eq!(all.join_all().await.into_iter().filter(|&is_leader| is_leader).count(), 1);
    }

    #[tokio::test]
    async fn each_job_gets_its_own_answer_or_its_own_panic() {
        let queue = Arc::new(PolicyQueue::default());
        let start = |number: u32| {
            let queue = queue.clone();
            let work = move || if number.is_multiple_of(7) { panic::resume_unwind(Box::new(())) } else { number };
            tokio::spawn(async move { queue.run(work).await })
        };
        let tasks: Vec<_> = (0..100).map(start).collect();
        for (number, task) in (0_u32..).zip(tasks) {
            assert_eq!(task.await.ok(), (!number.is_multiple_of(7)).then_some(number));
        }
    }
}
