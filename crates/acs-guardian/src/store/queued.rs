//! A transaction that waits in a queue, while its sender holds no thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::StoreError;
use super::sql::{Connection, PATIENCE};

/// Tells whether to keep what it wrote.
type Work = Box<dyn FnOnce(&mut dyn Connection) -> bool + Send>;

/// The writer's end.
pub(super) struct Job {
    /// Taken by whichever comes first: the writer to run it, or its sender to withdraw it.
    work: Arc<Mutex<Option<Work>>>,
    ticket: Ticket,
}

/// Tells a sender how the commit went.
pub(super) struct Ticket(oneshot::Sender<Result<(), String>>);

impl Job {
    pub(super) fn is_withdrawn(&self) -> bool {
        self.work.lock().is_none()
    }

    /// Runs it, unless it was withdrawn, and tells whether to keep what it wrote. It never panics.
    pub(super) fn run(self, sql: &mut dyn Connection) -> (bool, Ticket) {
        let work = self.work.lock().take();
        (work.is_some_and(|work| work(sql)), self.ticket)
    }

    pub(super) fn unrun(self) -> Ticket {
        self.ticket
    }
}

impl Ticket {
    pub(super) fn deliver(self, ended: Result<(), String>) {
        // Its sender may have stopped waiting.
        drop(self.0.send(ended));
    }
}

/// Hands `work` to `enqueue`, and waits until it is committed. If it has not begun within [`PATIENCE`],
/// it never will. If it panics, so does this.
pub(super) async fn submit<T: Send + 'static>(
    enqueue: impl FnOnce(Job),
    work: impl FnOnce(&mut dyn Connection) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    let ((report, mut outcome), (ticket, mut ended)) = (oneshot::channel(), oneshot::channel());
    let work: Work = Box::new(move |sql: &mut dyn Connection| {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(sql)));
        let is_kept = matches!(outcome, Ok(Ok(_)));
        drop(report.send(outcome));
        is_kept
    });
    let work = Arc::new(Mutex::new(Some(work)));
    enqueue(Job { work: work.clone(), ticket: Ticket(ticket) });

    let ended = match timeout(PATIENCE, &mut ended).await {
        Ok(ended) => ended,
        // It is being written, and the answer must be the one that the record will hold.
        Err(_) if work.lock().take().is_none() => ended.await,
        Err(_) => return Err(StoreError::busy()),
    };
    let ended = ended.unwrap_or_else(|_| Err("its writer has stopped".into())).map_err(StoreError::Unavailable);
    match outcome.try_recv() {
        Ok(Ok(outcome)) => outcome.and_then(|done| ended.map(|()| done)),
        Ok(Err(cause)) => panic::resume_unwind(cause),
        Err(_) => ended.and(Err(StoreError::not_run())),
    }
}
