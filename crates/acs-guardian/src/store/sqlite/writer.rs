//! The one connection that writes, and its group commit. Queued transactions run in turn on a thread of
//! their own and share a commit. None is answered before that commit.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use acs_config::os;
use parking_lot::{Mutex, MutexGuard};

use super::database::{Database, identity};
use super::files::sync_log;
use crate::store::StoreError;
use crate::store::backend::{Durability, TxKind, Work};
use crate::store::backlog::Backlog;
use crate::store::queued::{Job, Task};
use crate::store::sql::STORE_TIMEOUT;

/// How many steps share a commit, unless half of the queue is more.
const USUAL_BATCH: usize = 8;
/// Bounds how long the first of a batch waits for the last.
const BATCH_TIME: Duration = Duration::from_millis(20);
/// After this many batches the log is synced in the background, so that a checkpoint need not wait for all of it.
const BATCHES_PER_SYNC: usize = 64;

pub(super) struct Writer {
    file: Arc<File>,
    /// The thread starts with the first job, and ends when this is dropped.
    queue: OnceLock<Sender<Job>>,
}

struct File {
    database: Mutex<Database>,
    /// `None` in memory.
    path: Option<PathBuf>,
    /// Which file was opened, to notice when the store is moved away or replaced.
    identity: Option<u64>,
}

impl Writer {
    pub(super) fn new(database: Database, path: Option<PathBuf>) -> Self {
        let file = File { database: Mutex::new(database), identity: path.as_deref().and_then(identity), path };
        Self { file: Arc::new(file), queue: OnceLock::new() }
    }

    pub(super) fn lengthen_log(&self) -> Result<(), StoreError> {
        self.file.database.lock().lengthen_log()
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.file.database.is_locked()
    }

    pub(super) fn check_current(&self) -> Result<(), StoreError> {
        self.file.check_current()
    }

    /// Runs `work` on this thread, with a commit of its own. `None` means that it rolled itself back.
    pub(super) fn transact(&self, kind: TxKind, work: Work<'_>) -> Result<Option<Durability>, StoreError> {
        let database = &self.file.database;
        let locked = if kind.has_deadline() { database.try_lock_for(STORE_TIMEOUT) } else { Some(database.lock()) };
        let mut locked = locked.ok_or_else(StoreError::busy)?;
        self.file.check_current()?;
        let ended = locked.transaction(|database| work(database));
        // Pruning makes many transactions in a row, and must not keep the lock from the steps that wait for it.
        MutexGuard::unlock_fair(locked);
        ended
    }

    /// Queues `job`. If the system has no thread to give, it is never run, and its sender gives up on it.
    pub(super) fn enqueue(&self, job: Job) {
        let queue = self.queue.get_or_init(|| {
            let (queue, jobs) = mpsc::channel();
            let file = self.file.clone();
            let thread = thread::Builder::new().name("acs-writer".into()).stack_size(crate::STACK_BYTES);
            drop(thread.spawn(move || file.serve(Backlog::new(jobs, USUAL_BATCH))));
            queue
        });
        drop(queue.send(job));
    }
}

impl File {
    fn check_current(&self) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let metadata = fs::metadata(path).ok();
        if metadata.as_ref().and_then(|metadata| os::file_id(path, metadata)) != self.identity {
            return Err(StoreError::Unavailable("its file was moved or replaced; restart the Guardian".into()));
        }
        // The log and the cache would hide this for a while.
        if metadata.is_some_and(|metadata| metadata.len() == 0) {
            return Err(StoreError::emptied(path));
        }
        Ok(())
    }

    fn serve(&self, mut jobs: Backlog<Job>) {
        // No answer rests on these syncs, so one that fails or is skipped does no harm.
        let (sync, wanted) = mpsc::sync_channel(0);
        if let Some(path) = self.path.clone() {
            let syncer = move || {
                for () in wanted {
                    let _ = sync_log(&path);
                }
            };
            drop(thread::Builder::new().name("acs-syncer".into()).spawn(syncer));
        }
        let mut count = 0_usize;
        while let Some(mut batch) = jobs.next_batch() {
            let Some(first) = batch.find(|job| !job.is_withdrawn()) else { continue };
            self.write_batch(first, batch);
            count += 1;
            if count.is_multiple_of(BATCHES_PER_SYNC) {
                let _ = sync.try_send(());
            }
        }
    }

    /// Runs `first`, and as many of `others` as there is time for, in one transaction.
    fn write_batch(&self, first: Job, mut others: impl Iterator<Item = Job>) {
        let mut next = Some(first);
        let mut members = Vec::new();
        let mut locked = self.database.lock();
        let run_all = |database: &mut Database| {
            let began = Instant::now();
            while let Some(job) = next.take() {
                if let Some(task) = job.take()
                    && !members.push_mut(task).run(database)
                {
                    return None;
                }
                if began.elapsed() < BATCH_TIME {
                    next = others.next();
                }
            }
            Some(())
        };
        let ended = self.check_current().and_then(|()| locked.transaction(run_all));
        if matches!(ended, Ok(None)) && members.len() > 1 {
            return write_singly(&mut locked, members);
        }
        drop(locked);
        // If the transaction could not begin, `first` is still here, and must learn that too.
        if let Some(task) = next.and_then(Job::take) {
            members.push(task);
        }
        let ended = ended.map(drop);
        for task in members {
            task.finish(copy_of(&ended));
        }
    }
}

/// Writes a batch again that one member's failure has rolled back. That is rare, and a savepoint for every
/// member is costly. Once the store itself fails, the rest do not each wait for it anew.
fn write_singly(database: &mut Database, members: Vec<Box<dyn Task>>) {
    let mut ended = Ok(());
    for mut task in members {
        let write = |()| database.transaction(|database| task.run(database).then_some(())).map(drop);
        ended = ended.and_then(write);
        task.finish(copy_of(&ended));
    }
}

fn copy_of(ended: &Result<(), StoreError>) -> Result<(), StoreError> {
    ended.as_ref().copied().map_err(StoreError::duplicate)
}

#[cfg(test)]
mod tests {
    use std::panic;

    use tokio::task::JoinSet;

    use super::*;
    use crate::store::queued::submit;
    use crate::store::sql::Connection;

    fn writer() -> Arc<Writer> {
        Arc::new(Writer::new(Database::in_memory().unwrap(), None))
    }

    /// Stores `id`. Multiples of 5 then fail, and multiples of 97 panic.
    async fn insert(writer: Arc<Writer>, id: u64) -> Result<u64, StoreError> {
        let work = move |sql: &mut dyn Connection| {
            sql.run("INSERT INTO settings VALUES (?1, '')", &[id.into()])?;
            if id.is_multiple_of(97) {
                panic::resume_unwind(Box::new(()));
            }
            if id.is_multiple_of(5) { Err(StoreError::Altered("test")) } else { Ok(id) }
        };
        submit(|job| writer.enqueue(job), work).await
    }

    fn stored(writer: &Writer) -> Vec<u64> {
        let rows = writer.file.database.lock().rows("SELECT name + 0 FROM settings ORDER BY 1", &[]).unwrap();
        rows.into_iter().map(|mut row| row.count()).collect()
    }

    #[tokio::test]
    async fn a_member_that_fails_or_panics_takes_no_other_with_it() {
        let writer = writer();
        let mut told = Vec::new();
        let mut all: JoinSet<_> = (1..300).map(|id| insert(writer.clone(), id)).collect();
        while let Some(outcome) = all.join_next().await {
            told.extend(outcome.ok().and_then(Result::ok));
        }
        told.sort_unstable();
        assert_eq!(told, (1..300).filter(|id| id % 5 != 0 && id % 97 != 0).collect::<Vec<_>>());
        assert_eq!(stored(&writer), told);
    }

    #[tokio::test]
    async fn what_was_given_up_behind_a_long_write_is_never_written() {
        let writer = writer();
        let (began, has_begun) = mpsc::channel();
        let (end, may_end) = mpsc::channel();
        let slow = writer.clone();
        thread::spawn(move || slow.transact(TxKind::LongWrite, &mut |_| began.send(()).ok().and(may_end.recv().ok()?)));
        has_begun.recv().unwrap();
        let direct = writer.clone();
        let direct = thread::spawn(move || direct.transact(TxKind::Write, &mut |_| unreachable!()).is_err());
        assert!(insert(writer.clone(), 1).await.unwrap_err().to_string().contains("busy"));
        assert!(direct.join().unwrap());
        end.send(None).unwrap();
        insert(writer.clone(), 2).await.unwrap();
        assert_eq!(stored(&writer), [2]);
    }
}
