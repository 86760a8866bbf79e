//! The one connection that writes, and its group commit. Queued transactions run in turn on a thread of
//! their own and share a commit. None is answered before that commit.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, iter, thread};

use acs_config::os;
use parking_lot::{Mutex, MutexGuard};

use super::open::{Open, identity};
use crate::store::StoreError;
use crate::store::queued::{Job, Task};
use crate::store::sql::{Access, Durability, PATIENCE, Work};

/// Bounds how long the first of a batch waits for the last.
const BATCH_TIME: Duration = Duration::from_millis(20);
/// After this many batches the log is synced in the background, so that a checkpoint need not wait for all of it.
const BATCHES_A_SYNC: usize = 32;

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

    pub(super) fn lengthen_log(&self) -> Result<(), StoreError> {
        self.file.open.lock().lengthen_log()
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
        let ended = turn.transaction(|open| work(open));
        // A run of chores must not keep the turn from the steps that wait for it.
        MutexGuard::unlock_fair(turn);
        ended
    }

    /// Queues `job`. If the system has no thread to give, it is never run, and its sender gives up on it.
    pub(super) fn enqueue(&self, job: Job) {
        let queue = self.queue.get_or_init(|| {
            let ((queue, jobs), file) = (mpsc::channel(), self.file.clone());
            let thread = thread::Builder::new().name("acs-writer".into()).stack_size(crate::STACK_BYTES);
            drop(thread.spawn(move || file.serve(&jobs)));
            queue
        });
        drop(queue.send(job));
    }
}

impl File {
    fn check_current(&self) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let metadata = fs::metadata(path).ok();
        if metadata.as_ref().map(os::file_identity) != self.identity {
            return Err(StoreError::Unavailable("its file was moved or replaced; restart the Guardian".into()));
        }
        // The log and the cache would hide this for a while.
        if metadata.is_some_and(|metadata| metadata.len() == 0) {
            return Err(StoreError::emptied(path));
        }
        Ok(())
    }

    fn serve(&self, jobs: &Receiver<Job>) {
        // No answer rests on these syncs, so one that fails or is skipped does no harm.
        let (sync, wanted) = mpsc::sync_channel(0);
        if let Some(path) = self.path.clone() {
            let syncer = move || wanted.iter().for_each(|()| drop(super::sync_log(&path)));
            drop(thread::Builder::new().name("acs-syncer".into()).spawn(syncer));
        }
        for (first, count) in jobs.iter().filter(|job| !job.is_withdrawn()).zip(1_usize..) {
            self.write_batch(first, jobs);
            if count.is_multiple_of(BATCHES_A_SYNC) {
                let _ = sync.try_send(());
            }
        }
    }

    fn write_batch(&self, first: Job, jobs: &Receiver<Job>) {
        let (mut first, mut members) = (Some(first), Vec::new());
        let mut turn = self.open.lock();
        let run_all = |open: &mut Open| {
            let began = Instant::now();
            let later = iter::from_fn(|| (began.elapsed() < BATCH_TIME).then(|| jobs.try_recv().ok())?);
            let mut tasks = first.take().into_iter().chain(later).filter_map(Job::take);
            tasks.all(|task| members.push_mut(task).run(open)).then_some(())
        };
        let ended = self.check_current().and_then(|()| turn.transaction(run_all));
        if matches!(ended, Ok(None)) && members.len() > 1 {
            return write_singly(&mut turn, members);
        }
        drop(turn);
        let ended = ended.map(drop);
        members.into_iter().chain(first.and_then(Job::take)).for_each(|task| task.finish(copy_of(&ended)));
    }
}

/// Writes a batch again that one member's failure has rolled back. That is rare, and a savepoint for every
/// member is dear. Once the store itself fails, the rest do not each wait for it anew.
fn write_singly(open: &mut Open, members: Vec<Box<dyn Task>>) {
    let mut ended = Ok(());
    for mut task in members {
        let write = |()| open.transaction(|open| task.run(open).then_some(())).map(drop);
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
        Arc::new(Writer::new(Open::in_memory().unwrap(), None))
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
        let rows = writer.file.open.lock().rows("SELECT name + 0 FROM settings ORDER BY 1", &[]).unwrap();
        rows.into_iter().map(|mut row| row.count()).collect()
    }

    #[tokio::test]
    async fn a_member_that_fails_or_panics_takes_no_other_with_it() {
        let (writer, mut told) = (writer(), Vec::new());
        let mut all: JoinSet<_> = (1..300).map(|id| insert(writer.clone(), id)).collect();
        while let Some(outcome) = all.join_next().await {
            told.extend(outcome.ok().and_then(Result::ok));
        }
        told.sort_unstable();
        assert_eq!(told, (1..300).filter(|id| id % 5 != 0 && id % 97 != 0).collect::<Vec<_>>());
        assert_eq!(stored(&writer), told);
    }

    #[tokio::test]
    async fn what_was_given_up_behind_a_long_chore_is_never_written() {
        let writer = writer();
        let ((began, has_begun), (end, may_end)) = (mpsc::channel(), mpsc::channel());
        let chore = writer.clone();
        thread::spawn(move || chore.transact(Access::Chore, &mut |_| began.send(()).ok().and(may_end.recv().ok()?)));
        has_begun.recv().unwrap();
        let direct = writer.clone();
        let direct = thread::spawn(move || direct.transact(Access::Step, &mut |_| unreachable!()).is_err());
        assert!(insert(writer.clone(), 1).await.unwrap_err().to_string().contains("busy"));
        assert!(direct.join().unwrap());
        end.send(None).unwrap();
        insert(writer.clone(), 2).await.unwrap();
        assert_eq!(stored(&writer), [2]);
    }
}
