//! The seam behind which all SQL lives. One set of statements serves SQLite and PostgreSQL; a backend
//! adds only connections, transactions and locks.

mod approvals;
mod backend;
mod backlog;
pub(crate) mod chain_entries;
mod documents;
mod effects;
mod error;
mod files;
mod index;
mod listing;
mod lock;
mod open;
mod positions;
mod postgres;
mod query;
mod queued;
mod records;
mod repair;
mod schema;
mod sessions;
mod settings;
mod shared_marks;
mod sql;
mod sqlite;
mod tx;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use acs_core::Key;
pub(crate) use backend::Footprint;
use backend::{Backend, Durability, Member, Queue, TxKind};
pub use backend::{IfMissing, Thoroughness};
pub(crate) use documents::Document;
pub use error::StoreError;
pub(crate) use index::{Tally, tallies_of};
pub use listing::Count;
use lock::Lock;
pub use query::Query;
pub(crate) use records::StoredRecord;
pub use repair::Repair;
pub(crate) use sessions::{Loaded, Session, SessionState};
pub(crate) use shared_marks::Group;
use sql::Connection;
use sqlite::files::Scratch;
use tokio::task::block_in_place;
pub(crate) use tx::Tx;

/// What a store keeps hold of for as long as it is open.
enum Held {
    Nothing,
    Lock {
        _lock: Lock,
    },
    /// It is a copy, since `machine` has the real one open. Writing to it would change nothing.
    Copy {
        machine: String,
        _folder: Scratch,
    },
}

/// Everything that a Guardian remembers.
pub struct Store {
    backend: Box<dyn Backend>,
    /// `None` lets a reader list records that it can neither verify nor add to.
    receipt_key: Option<Key>,
    name: String,
    holds_own_key: bool,
    held: Held,
    /// Many clients share it, so that a request should always share its commit.
    expects_load: bool,
}

impl Store {
    fn new(
        backend: Box<dyn Backend>,
        name: String,
        key_file: Option<&Path>,
        missing: IfMissing,
    ) -> Result<Self, StoreError> {
        let mut store =
            Self { backend, receipt_key: None, name, holds_own_key: false, held: Held::Nothing, expects_load: false };
        store.receipt_key = match missing {
            IfMissing::Create => Some(store.write(|tx| tx.adopt_receipt_key(key_file))?),
            IfMissing::Fail => store.read(|tx| tx.find_receipt_key(key_file))?,
        };
        Ok(store)
    }

    /// Looks for damage in a SQLite file, also where no step has met it yet.
    ///
    /// # Errors
    /// [`StoreError::Damaged`], or the store cannot be read.
    pub fn check(&self, thoroughness: Thoroughness) -> Result<(), StoreError> {
        self.backend.check(thoroughness)
    }

    /// Gives the room that pruning has freed back to the disk.
    pub(crate) fn shrink(&self) -> Result<(), StoreError> {
        self.backend.shrink()
    }

    /// A secret that only the holders of the receipt key can make, and that is the same on every replica.
    pub(crate) fn derive_secret(&self, purpose: &str) -> Result<String, StoreError> {
        let key = self.receipt_key.as_ref().ok_or(StoreError::WrongKey)?;
        Ok(key.for_session("+secrets").seal_record(purpose.as_bytes()))
    }

    /// Whether the receipt key lies in the store, where anyone who can edit records can read it.
    pub(crate) fn holds_own_key(&self) -> bool {
        self.holds_own_key
    }

    /// False once the store's file was moved away or replaced. Every write then fails.
    pub(crate) fn is_current(&self) -> bool {
        self.backend.is_current()
    }

    /// Tunes it for a Guardian that many share.
    pub(crate) fn expect_load(&mut self) -> Result<(), StoreError> {
        self.expects_load = true;
        self.backend.queue().map_or(Ok(()), Queue::expect_load)
    }

    /// Whether a thread of its own does its writing.
    pub(crate) fn has_writer(&self) -> bool {
        self.backend.queue().is_some()
    }

    /// Whether a step's [`Footprint`] is of any use to it.
    pub(crate) fn has_batches(&self) -> bool {
        self.backend.batches().is_some()
    }

    /// Tidies up when the Guardian stops.
    pub(crate) fn on_shutdown(&self) {
        self.backend.on_shutdown();
    }

    /// Runs `work` in a transaction that is committed when it returns `Ok`.
    pub(crate) fn write<T, E: From<StoreError>>(&self, work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>) -> Result<T, E> {
        self.transact(TxKind::Write, work)
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T, E: From<StoreError>>(&self, work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>) -> Result<T, E> {
        self.transact(TxKind::LongRead, work)
    }

    /// [`write`](Self::write) for a request, which may share its commit with others. If one of those fails,
    /// `work` is rolled back and runs again.
    pub(crate) async fn write_for_request<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(TxKind::Write, work).await
    }

    /// The same for a step. With a `footprint`, it may share its statements too. One that reads more is only slower.
    pub(crate) async fn write_step<T: Send + 'static>(
        &self,
        footprint: Option<Footprint>,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        let Some((batches, footprint)) = self.backend.batches().zip(footprint) else {
            return self.write_for_request(work).await;
        };
        let work = Arc::new(work);
        let must_run_alone = Arc::new(AtomicBool::new(false));
        let enqueue = |job| {
            batches.enqueue(Member { job, footprint, since: Instant::now(), must_run_alone: must_run_alone.clone() });
        };
        let in_batch = work.clone();
        let key = self.receipt_key.clone();
        let format = self.backend.format();
        match queued::submit(enqueue, move |sql| in_batch(&mut Tx::new(sql, key.as_ref(), format))).await {
            _ if must_run_alone.load(Ordering::SeqCst) => self.write_for_request(move |tx| work(tx)).await,
            outcome => outcome,
        }
    }

    /// [`read`](Self::read) for a request. It fails rather than wait long.
    pub(crate) async fn read_for_request<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(TxKind::Read, work).await
    }

    /// [`write`](Self::write) with no client waiting, so that it may take long.
    pub(crate) fn long_write<T>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.transact(TxKind::LongWrite, work)
    }

    async fn submit<T: Send + 'static>(
        &self,
        kind: TxKind,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        // In the local Guardian a lone request does its own writing, which spares its hook two switches of thread.
        let queue = match self.backend.queue() {
            Some(queue) if self.expects_load || !queue.is_idle() => queue,
            _ => return block_in_place(|| self.transact(kind, work)),
        };
        let key = self.receipt_key.clone();
        let format = self.backend.format();
        let work = move |sql: &mut dyn Connection| {
            let mut tx = Tx::new(sql, key.as_ref(), format);
            work(&mut tx).map(|done| (done, tx.durability))
        };
        let (done, durability) = queued::submit(|job| queue.enqueue(job), work).await?;
        if durability == Durability::Disk {
            block_in_place(|| queue.sync())?;
        }
        Ok(done)
    }

    fn transact<T, E: From<StoreError>>(
        &self,
        kind: TxKind,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        if kind.writes()
            && let Held::Copy { machine, .. } = &self.held
        {
            return Err(StoreError::Unavailable(format!("the machine {machine} has it open; do this there")).into());
        }
        let mut work = Some(work);
        let mut outcome = None;
        let ended = self.backend.transact(kind, &mut |sql| {
            let mut tx = Tx::new(sql, self.receipt_key.as_ref(), self.backend.format());
            let result = work.take()?(&mut tx);
            let commits = result.is_ok();
            outcome = Some(result);
            commits.then_some(tx.durability)
        });
        match (outcome, ended) {
            (Some(Err(error)), _) => Err(error),
            (_, Err(error)) => Err(error.into()),
            (Some(done), Ok(())) => done,
            (None, Ok(())) => Err(StoreError::not_run().into()),
        }
    }
}

/// The store's path or URL, without any password.
impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
