//! A thread that waits for the file system in a step's place. A network mount that is gone may never answer, and the
//! step must.

use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Instant;

type Job = Box<dyn FnOnce() + Send>;

/// It starts with its first job, and ends when this is dropped.
#[derive(Debug, Default)]
pub(crate) struct Worker(Mutex<State>);

#[derive(Debug, Default)]
enum State {
    #[default]
    Unstarted,
    Ready(Sender<Job>),
    /// A job has panicked, or not ended in time. No more are tried.
    Lost,
}

impl Worker {
    /// What `job` gives, unless `deadline` comes first.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        deadline: Instant,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(*state, State::Unstarted) {
            let (jobs, queue) = mpsc::channel::<Job>();
            let started = thread::Builder::new().name("disk".into()).spawn(move || queue.iter().for_each(|job| job()));
            *state = started.map_or(State::Lost, |_| State::Ready(jobs));
        }
        let State::Ready(jobs) = &*state else { return None };
        let (reply, answer) = mpsc::sync_channel(1);
        // Either end may have given up, and then there is no one to tell.
        let _ = jobs.send(Box::new(move || drop(reply.send(job()))));
        let result = answer.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        if result.is_none() {
            *state = State::Lost;
        }
        result
    }
}
