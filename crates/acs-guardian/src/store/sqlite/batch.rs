//! Group commit. Transactions that queue for the one writer share a commit, and none returns before it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use super::open::Open;
use crate::store::StoreError;
use crate::store::sql::{Access, Connection, Durability, PATIENCE, Work};

/// Bounds how long the first of a batch waits for the last.
const MAX_MEMBERS: usize = 64;

pub(super) struct Writer {
    turn: Mutex<Turn>,
    /// How many threads wait for the turn. Whoever finds none behind them commits.
    queued: AtomicUsize,
}

struct Turn {
    open: Open,
    /// Set exactly while a transaction is open.
    batch: Option<Batch>,
    members: usize,
}

/// How a shared commit went, once it is over.
type Batch = Arc<OnceLock<Result<(), String>>>;

impl Writer {
    pub(super) fn new(open: Open) -> Self {
        Self { turn: Mutex::new(Turn { open, batch: None, members: 0 }), queued: AtomicUsize::new(0) }
    }

    /// Runs `work`, and waits until it is committed. `None` means that it rolled itself back.
    pub(super) fn transact(&self, access: Access, work: Work<'_>) -> Result<Option<Durability>, StoreError> {
        let began = Instant::now();
        self.queued.fetch_add(1, Ordering::SeqCst);
        let mut turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let is_last = || self.queued.load(Ordering::SeqCst) == 0;
        self.queued.fetch_sub(1, Ordering::SeqCst);

        // Whatever becomes of `work`, those ahead of it rely on this turn to commit or to hand on.
        let joined = panic::catch_unwind(AssertUnwindSafe(|| {
            if access.is_hurried() && began.elapsed() > PATIENCE {
                return Err(StoreError::Unavailable("it is busy".into()));
            }
            turn.join(work)
        }));
        if joined.is_err() {
            turn.fail("a transaction in the same commit failed");
        } else if is_last() || turn.members >= MAX_MEMBERS || !access.is_hurried() {
            turn.commit();
        }
        drop(turn);

        let Some((durability, batch)) = joined.unwrap_or_else(|cause| panic::resume_unwind(cause))? else {
            return Ok(None);
        };
        batch.wait().clone().map(|()| Some(durability)).map_err(StoreError::Unavailable)
    }
}

impl Turn {
    fn join(&mut self, work: Work<'_>) -> Result<Option<(Durability, Batch)>, StoreError> {
        let is_first = self.batch.is_none();
        self.open.run(if is_first { "BEGIN IMMEDIATE" } else { "SAVEPOINT member" }, &[])?;
        let batch = self.batch.get_or_insert_default().clone();
        self.members += 1;
        let durability = work(&mut self.open);
        let ended = match (durability, is_first) {
            (Some(_), true) => self.open.is_in_transaction(),
            (Some(_), false) => self.open.run("RELEASE member", &[]).is_ok(),
            (None, true) => false,
            (None, false) => self.open.run("ROLLBACK TO member", &[]).and(self.open.run("RELEASE member", &[])).is_ok(),
        };
        if !ended {
            self.fail("a transaction in the same commit failed");
        }
        Ok(durability.map(|durability| (durability, batch)))
    }

    fn commit(&mut self) {
        if self.batch.is_none() {
            return;
        }
        match self.open.run("COMMIT", &[]) {
            Ok(()) => self.finish(Ok(())),
            Err(error) => {
                self.fail(&error.cause());
                // Lets a log that has filled the disk start over. It may well fail too.
                let _ = self.open.run("PRAGMA wal_checkpoint(PASSIVE)", &[]);
            }
        }
    }

    fn fail(&mut self, cause: &str) {
        self.open.roll_back();
        self.finish(Err(cause.into()));
    }

    fn finish(&mut self, outcome: Result<(), String>) {
        self.members = 0;
        if let Some(batch) = self.batch.take() {
            batch.get_or_init(|| outcome);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn exactly_the_transactions_that_were_told_so_are_committed() {
        let writer = Writer::new(Open::in_memory().unwrap());
        let attempt = |id: u64| {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                writer.transact(Access::Step, &mut |sql| {
                    sql.run("INSERT INTO settings VALUES (?1, '')", &[id.into()]).unwrap();
                    thread::yield_now();
                    if id.is_multiple_of(97) {
                        panic::resume_unwind(Box::new(()));
                    }
                    (!id.is_multiple_of(5)).then_some(Durability::Process)
                })
            }));
            matches!(outcome, Ok(Ok(Some(_)))).then_some(id)
        };
        let told: Vec<u64> = thread::scope(|scope| {
            let run = |from| scope.spawn(move || (from..from + 50).filter_map(attempt).collect::<Vec<_>>());
            let threads: Vec<_> = (0..16).map(|index| run(index * 50)).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        let rows = writer.turn.lock().unwrap().open.rows("SELECT name + 0 FROM settings ORDER BY 1", &[]).unwrap();
        assert_eq!(rows.into_iter().map(|mut row| row.count()).collect::<Vec<_>>(), told);
        assert!(told.len() > 100 && !told.contains(&5));
    }
}
