//! The one connection that writes, and its group commit. Queued transactions run in turn on a thread of
//! their own and share a commit. None is answered before that commit.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{iter, thread};

use parking_lot::{Mutex, MutexGuard};

use super::open::{Open, identity};
use crate::store::StoreError;
use crate::store::queued::{Job, Ticket};
use crate::store::sql::{Access, Connection, Durability, PATIENCE, Work};

/// Bounds how long the first of a batch waits for the last.
const BATCH_TIME: Duration = Duration::from_millis(20);

pub(super) struct Writer {
    file: Arc<File>,
    /// The thread starts with the first job, and ends when this is dropped.
    queue: OnceLock<Sender<Job>>,
}

struct File {
    open: Mutex<Open>,
    /// `None` in memory.
    path: Option<PathBuf>,
    /// Which file was opened, to notice when the store is moved away or replaced.
    identity: Option<u64>,
}

impl Writer {
    pub(super) fn new(open: Open, path: Option<PathBuf>) -> Self {
        let file = File { open: Mutex::new(open), identity: path.as_deref().and_then(identity), path };
        Self { file: Arc::new(file), queue: OnceLock::new() }
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.file.open.is_locked()
    }

    pub(super) fn check_current(&self) -> Result<(), StoreError> {
        self.file.check_current()
    }

    /// Runs `work` on this thread, with a commit of its own. `None` means that it rolled itself back.
    pub(super) fn transact(&self, access: Access, work: Work<'_>) -> Result<Option<Durability>, StoreError> {
        let open = &self.file.open;
        let turn = if access.is_hurried() { open.try_lock_for(PATIENCE) } else { Some(open.lock()) };
        let mut turn = turn.ok_or_else(StoreError::busy)?;
        self.file.check_current()?;
        let ended = turn.transaction(|open| Ok(work(open)));
        // A run of chores must not keep the turn from the steps that wait for it.
        MutexGuard::unlock_fair(turn);
        ended
    }

    /// Queues `job`. One that cannot be queued is dropped, which its sender takes for a failure.
    pub(super) fn enqueue(&self, job: Job) {
        let queue = self.queue.get_or_init(|| {
            let ((queue, jobs), file) = (mpsc::channel(), self.file.clone());
            let thread = thread::Builder::new().name("acs-writer".into()).stack_size(crate::STACK_BYTES);
            drop(thread.spawn(move || jobs.iter().for_each(|first| file.write_batch(first, &jobs))));
            queue
        });
        drop(queue.send(job));
    }
}

impl File {
    fn check_current(&self) -> Result<(), StoreError> {
        let is_current = self.path.as_deref().and_then(identity) == self.identity;
        let moved = || StoreError::Unavailable("its file was moved or replaced; restart the Guardian".into());
        is_current.then_some(()).ok_or_else(moved)
    }

    fn write_batch(&self, first: Job, jobs: &Receiver<Job>) {
        if first.is_withdrawn() {
            return;
        }
        let (mut first, mut members) = (Some(first), Vec::new());
        let mut turn = self.open.lock();
        let ended = self.check_current().and_then(|()| {
            turn.transaction(|open| {
                let began = Instant::now();
                let later = iter::from_fn(|| (began.elapsed() < BATCH_TIME).then(|| jobs.try_recv().ok())?);
                first.take().into_iter().chain(later).try_for_each(|job| join(open, job, &mut members))?;
                Ok(Some(()))
            })
        });
        drop(turn);
        let ended = ended.map(drop).map_err(|error| error.cause());
        members.into_iter().chain(first.map(Job::unrun)).for_each(|member| member.deliver(ended.clone()));
    }
}

/// Runs one member of a batch, so that its failure undoes its own changes alone.
fn join(open: &mut Open, job: Job, members: &mut Vec<Ticket>) -> Result<(), StoreError> {
    if let Err(error) = open.run("SAVEPOINT member", &[]) {
        members.push(job.unrun());
        return Err(error);
    }
    let (is_kept, ticket) = job.run(open);
    members.push(ticket);
    if !is_kept {
        open.run("ROLLBACK TO member", &[])?;
    }
    // This fails if SQLite has rolled back the whole batch by itself, as it may on a full disk.
    open.run("RELEASE member", &[])
}
