//! Records the plain steps that are waiting in one transaction, so that they share its round trips and its commit.
//!
//! The transaction locks their sessions, reads all that they need, runs each in memory, and writes what they wrote. No
//! step is answered before the commit. One that cannot take part gets a transaction of its own.
//!
//! A commit mostly waits for the server's disk. So the next batch begins meanwhile, on another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use std::{mem, thread};

use parking_lot::Mutex;

use super::link::Link;
use super::pool::Pool;
use super::snapshot::Snapshot;
use crate::store::StoreError;
use crate::store::backend::{Batches, Footprint, Member, TxKind};
use crate::store::backlog::Backlog;
use crate::store::queued::Task;
use crate::store::sql::STORE_TIMEOUT;

/// Larger than on SQLite, since a batch also has round trips to share.
const USUAL_BATCH: usize = 16;
const MAX_MEMBERS: usize = 128;
const THREADS: usize = 2;

pub(super) struct Batcher {
    pool: Arc<Pool>,
    /// The threads start with the first step, and end when this is dropped.
    queue: OnceLock<Sender<Member>>,
}

/// A member whose sender now waits for it.
struct Step {
    task: Box<dyn Task>,
    footprint: Footprint,
    since: Instant,
    must_run_alone: Arc<AtomicBool>,
}

impl Batcher {
    pub(super) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, queue: OnceLock::new() }
    }
}

impl Batches for Batcher {
    /// If the system has no thread to give, the step is never run, and its sender gives up on it.
    fn enqueue(&self, member: Member) {
        let queue = self.queue.get_or_init(|| {
            let (queue, members) = mpsc::channel();
            let members = Arc::new(Mutex::new(Backlog::new(members, USUAL_BATCH)));
            for _ in 0..THREADS {
                let pool = self.pool.clone();
                let members = members.clone();
                let thread = thread::Builder::new().name("acs-writer".into()).stack_size(crate::STACK_BYTES);
                drop(thread.spawn(move || serve(&pool, &members)));
            }
            queue
        });
        drop(queue.send(member));
    }
}

impl Step {
    fn of(Member { job, footprint, since, must_run_alone }: Member) -> Option<Self> {
        Some(Self { task: job.take()?, footprint, since, must_run_alone })
    }

    fn send_alone(self) {
        self.must_run_alone.store(true, Ordering::SeqCst);
        self.task.finish(Err(StoreError::not_run()));
    }
}

/// Whoever holds the lock of `members` makes the next batch.
fn serve(pool: &Pool, members: &Mutex<Backlog<Member>>) {
    loop {
        let mut members = members.lock();
        let Some(batch) = members.next_batch() else { return };
        let steps = batch.take(MAX_MEMBERS).filter_map(Step::of).collect();
        write_batch(pool, steps, || drop(members));
    }
}

fn write_batch(pool: &Pool, mut steps: Vec<Step>, before_commit: impl FnOnce()) {
    let Some(oldest) = steps.iter().map(|step| step.since).min() else { return };
    let mut written = None;
    let ended = pool.transact(TxKind::Write, oldest + STORE_TIMEOUT, |link| {
        let has_succeeded = written.insert(write(link, &mut steps)).is_ok();
        before_commit();
        has_succeeded
    });
    // A commit that got no answer may have happened.
    let may_be_committed = matches!(written, Some(Ok(())));
    let ended = ended.and(written.unwrap_or(Ok(())));
    for step in steps {
        // The cause may be another member's text, or its deadline.
        if ended.is_err() && !may_be_committed && step.since.elapsed() < STORE_TIMEOUT / 2 {
            step.send_alone();
        } else {
            step.task.finish(ended.as_ref().copied().map_err(StoreError::duplicate));
        }
    }
}

/// Leaves in `steps` those that wait for the commit.
fn write(link: &mut Link, steps: &mut Vec<Step>) -> Result<(), StoreError> {
    let footprints: Vec<&Footprint> = steps.iter().map(|step| &step.footprint).collect();
    let mut snapshot = Snapshot::read(link, &footprints)?;
    for mut step in mem::take(steps) {
        if snapshot.attempt(|sql| step.task.run(sql)) {
            steps.push(step);
        } else {
            step.send_alone();
        }
    }
    snapshot.write(link)
}
