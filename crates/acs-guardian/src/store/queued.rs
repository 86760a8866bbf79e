//! A transaction that waits in a queue, while its sender holds no thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::StoreError;
use super::sql::{Connection, STORE_TIMEOUT};

/// The writer's end.
pub(super) struct Job {
    /// Taken by whichever comes first: the writer to run it, or its sender to withdraw it.
    task: Arc<Mutex<Option<Box<dyn Task>>>>,
}

/// A transaction that the writer has taken on.
pub(super) trait Task: Send {
    /// Tells whether to keep what it wrote. It never panics. Only the latest run counts.
    fn run(&mut self, sql: &mut dyn Connection) -> bool;

    /// Answers its sender, given how the transaction ended.
    fn finish(self: Box<Self>, ended: Result<(), StoreError>);
}

type Outcome<T> = thread::Result<Result<T, StoreError>>;

struct Submitted<T, W> {
    work: W,
    outcome: Option<Outcome<T>>,
    sender: oneshot::Sender<Outcome<T>>,
}

impl Job {
    pub(super) fn is_withdrawn(&self) -> bool {
        self.task.lock().is_none()
    }

    /// Its task, unless that was withdrawn. From here on its sender waits for it.
    pub(super) fn take(self) -> Option<Box<dyn Task>> {
        self.task.lock().take()
    }
}

impl<T: Send, W: Fn(&mut dyn Connection) -> Result<T, StoreError> + Send> Task for Submitted<T, W> {
    fn run(&mut self, sql: &mut dyn Connection) -> bool {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(sql)));
        let has_succeeded = matches!(outcome, Ok(Ok(_)));
        self.outcome = Some(outcome);
        has_succeeded
    }

    fn finish(self: Box<Self>, ended: Result<(), StoreError>) {
        let Self { work, outcome, sender } = *self;
        // Its sender then frees what both hold, and not the writer.
        drop(work);
        let outcome = match (outcome, ended) {
            (Some(Ok(Ok(_))) | None, Err(error)) => Ok(Err(error)),
            (Some(outcome), _) => outcome,
            (None, Ok(())) => Ok(Err(StoreError::not_run())),
        };
        // It fails only if the Guardian is stopping.
        drop(sender.send(outcome));
    }
}

/// Hands `work` to `enqueue`, and waits until it is committed. If it has not begun within [`STORE_TIMEOUT`],
/// it never will. If it panics, so does this.
pub(super) async fn submit<T: Send + 'static>(
    enqueue: impl FnOnce(Job),
    work: impl Fn(&mut dyn Connection) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    let (sender, mut answer) = oneshot::channel();
    let task: Box<dyn Task> = Box::new(Submitted { work, outcome: None, sender });
    let task = Arc::new(Mutex::new(Some(task)));
    enqueue(Job { task: task.clone() });
    let outcome = match timeout(STORE_TIMEOUT, &mut answer).await {
        Ok(outcome) => outcome,
        // It is being written, and the answer must be the one that the record will hold.
        Err(_) if task.lock().take().is_none() => answer.await,
        Err(_) => return Err(StoreError::busy()),
    };
    outcome.map_err(|_| StoreError::not_run())?.unwrap_or_else(|cause| panic::resume_unwind(cause))
}
