//! The seam behind which all SQL lives. One set of statements serves SQLite and PostgreSQL; a backend
//! adds only connections, transactions and locks.

mod approvals;
mod effects;
mod files;
mod lock;
mod postgres;
mod queued;
mod records;
mod repair;
mod schema;
mod sessions;
mod settings;
mod sql;
mod sqlite;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use acs_config::secret::SecretError;
use acs_config::{GuardianConfig, StoreAddress};
use acs_core::Key;
use files::{Held, StoreFile};
pub(crate) use records::StoredRecord;
pub use records::{Count, Query};
pub use repair::Repair;
pub(crate) use sessions::{Loaded, Session, SessionState};
use sql::{Access, Backend, Connection, Durability};
use tokio::task::block_in_place;

/// Why the store could not do something.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is none yet, and this command does not make one.
    #[error("there is no store at {}: no call has been gated yet, or --store is wrong", .0.display())]
    Missing(PathBuf),
    /// There was one, and it is gone.
    #[error("the store {} was removed. Put it back, or the next call starts a new one and records the loss", .0.display())]
    Removed(PathBuf),
    /// A later release wrote it.
    #[error("the store has format {0}, and this release reads format {format}: upgrade acs", format = schema::FORMAT)]
    Newer(i64),
    /// Its file is no usable store.
    #[error(
        "the store {path:?} is damaged ({cause}). Run `acs store repair --store {path:?}` in a terminal, which keeps \
         the damaged file and copies all that can be read to a new store. Move it away only to start with an empty one"
    )]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A row does not hold what it should.
    #[error("the store holds an unreadable or altered {0}; run `acs verify`")]
    Altered(&'static str),
    /// The receipt key is not the one that sealed this store.
    #[error(
        "the receipt key is missing or is not this store's. Restore it, name it with --receipt-key-file, or move the store aside to start a new one"
    )]
    WrongKey,
    /// The receipt key cannot be read or made.
    #[error(transparent)]
    Key(#[from] SecretError),
    /// The `store` setting names neither a file nor a database. It is not quoted, since it may hold a password.
    #[error(
        "the store must be a file, a postgres:// URL or `host=… dbname=…`; write a file with an unusual name as ./NAME"
    )]
    UnclearAddress,
    /// A new PostgreSQL store has nowhere to keep its receipt key.
    #[error(
        "a new PostgreSQL store needs receipt_key_file (--receipt-key-file), the same for every replica: a key that \
         lay beside the records would let whoever can edit them forge them. A file that does not exist yet is made"
    )]
    NoKeyFile,
    /// Its disk has no room.
    #[error("the disk of the store {} is full; free some space", .0.display())]
    Full(PathBuf),
    /// The database is unreachable, read-only or busy.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}

impl StoreError {
    fn busy() -> Self {
        Self::Unavailable("it is busy".into())
    }

    fn not_run() -> Self {
        Self::Unavailable("the transaction did not run".into())
    }

    fn emptied(path: &Path) -> Self {
        Self::Damaged { path: path.into(), cause: "it was emptied".into() }
    }

    fn of_file(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full(path.into()),
            _ => Self::Unavailable(format!("{}: {error}", path.display())),
        }
    }

    /// The same failure, for another of the transactions that shared a commit.
    fn duplicate(&self) -> Self {
        match self {
            Self::Damaged { path, cause } => Self::Damaged { path: path.clone(), cause: cause.clone() },
            Self::Full(path) => Self::Full(path.clone()),
            Self::Unavailable(cause) => Self::Unavailable(cause.clone()),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

/// How much of a store [`Store::check`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thoroughness {
    /// Every page.
    Quick,
    /// Also whether each index fits its table.
    Full,
}

/// Whether opening a store may create it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfMissing {
    /// Make it, as a Guardian does.
    Create,
    /// Fail, as a reader does.
    Fail,
}

/// What a request's own thread may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Thread {
    /// It serves other connections too, so it must not wait.
    Shared,
    /// It has handed them on.
    Own,
}

/// Everything that a Guardian remembers.
pub struct Store {
    backend: Box<dyn Backend>,
    /// `None` lets a reader list records that it can neither verify nor add to.
    receipt_key: Option<Key>,
    name: String,
    holds_own_key: bool,
    held: Held,
}

/// One transaction. Locks are taken in the order session, action, effect, so none can deadlock.
pub(crate) struct Tx<'a> {
    sql: &'a mut dyn Connection,
    receipt_key: Option<&'a Key>,
    durability: Durability,
}

impl Store {
    /// Opens the store that `config.store` names; with none, one in memory.
    ///
    /// # Errors
    /// It is missing, unreachable, damaged or of a newer format, or its receipt key is unusable.
    pub fn open(config: &GuardianConfig, missing: IfMissing) -> Result<Self, StoreError> {
        let key_file = config.receipt_key_file.as_deref();
        let Some(store) = config.store.as_deref() else {
            return Self::on(Box::new(sqlite::Sqlite::in_memory()?), "memory".into(), key_file, missing);
        };
        match StoreAddress::of(store) {
            StoreAddress::File(_) => StoreFile::new(store, config).open(missing),
            StoreAddress::Postgres(connection_string) => {
                let pool = postgres::Postgres::open(connection_string, config, missing)?;
                let name = pool.name();
                let store = Self::on(Box::new(pool), name, key_file, missing)?;
                Ok(Self { holds_own_key: key_file.is_none(), ..store })
            }
            StoreAddress::Unclear => Err(StoreError::UnclearAddress),
        }
    }

    fn on(
        backend: Box<dyn Backend>,
        name: String,
        key_file: Option<&Path>,
        missing: IfMissing,
    ) -> Result<Self, StoreError> {
        let mut store = Self { backend, receipt_key: None, name, holds_own_key: false, held: Held::Nothing };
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

    /// Whether the receipt key lies in the store, where anyone who can edit records can read it.
    #[must_use]
    pub fn holds_own_key(&self) -> bool {
        self.holds_own_key
    }

    /// False once the store's file was moved away or replaced. Every write then fails.
    pub(crate) fn is_current(&self) -> bool {
        self.backend.is_current()
    }

    /// Tunes it for a Guardian that many share.
    pub(crate) fn expect_load(&self) -> Result<(), StoreError> {
        self.backend.queue().map_or(Ok(()), sql::Queue::expect_load)
    }

    /// Whether a thread of its own does its writing.
    pub(crate) fn has_writer(&self) -> bool {
        self.backend.queue().is_some()
    }

    pub(crate) fn settle(&self) {
        self.backend.settle();
    }

    /// Runs `work` in a transaction that is committed when it returns `Ok`.
    pub(crate) fn write<T, E: From<StoreError>>(&self, work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>) -> Result<T, E> {
        self.transact(Access::Step, work)
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T, E: From<StoreError>>(&self, work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>) -> Result<T, E> {
        self.transact(Access::Survey, work)
    }

    /// [`write`](Self::write) for a request, which may share its commit with others. If one of those fails,
    /// `work` is rolled back and runs again.
    pub(crate) async fn record<T: Send + 'static>(
        &self,
        thread: Thread,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(Access::Step, thread, work).await
    }

    /// [`read`](Self::read) for a request, within its patience.
    pub(crate) async fn glance<T: Send + 'static>(
        &self,
        thread: Thread,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(Access::Glance, thread, work).await
    }

    /// [`write`](Self::write) with no client waiting, so that it may take long.
    pub(crate) fn chore<T>(&self, work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.transact(Access::Chore, work)
    }

    async fn submit<T: Send + 'static>(
        &self,
        access: Access,
        thread: Thread,
        work: impl Fn(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        // A lone request does its own writing, which spares its hook two hand-overs between threads.
        let Some(queue) = self.backend.queue().filter(|queue| thread == Thread::Shared || !queue.is_idle()) else {
            return block_in_place(|| self.transact(access, work));
        };
        let key = self.receipt_key.clone();
        let work = move |sql: &mut dyn Connection| {
            let mut tx = Tx { sql, receipt_key: key.as_ref(), durability: Durability::Process };
            work(&mut tx).map(|done| (done, tx.durability))
        };
        match queued::submit(|job| queue.enqueue(job), work).await? {
            (done, Durability::Process) => Ok(done),
            (done, Durability::Disk) => block_in_place(|| queue.sync()).map(|()| done),
        }
    }

    fn transact<T, E: From<StoreError>>(
        &self,
        access: Access,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(machine) = self.copied_from().filter(|_| matches!(access, Access::Step | Access::Chore)) {
            return Err(StoreError::Unavailable(format!("the machine {machine} has it open; do this there")).into());
        }
        let (mut work, mut outcome) = (Some(work), None);
        let ended = self.backend.transact(access, &mut |sql| {
            let mut tx = Tx { sql, receipt_key: self.receipt_key.as_ref(), durability: Durability::Process };
            let result = work.take()?(&mut tx);
            outcome.insert(result).is_ok().then_some(tx.durability)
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

impl Tx<'_> {
    /// Makes this transaction survive a power cut, and not only a killed process.
    pub(crate) fn sync_to_disk(&mut self) {
        self.durability = Durability::Disk;
    }

    pub(crate) fn receipt_key(&self) -> Result<&Key, StoreError> {
        self.receipt_key.ok_or(StoreError::WrongKey)
    }

    /// Fails unless a write would work now.
    pub(crate) fn probe(&mut self) -> Result<(), StoreError> {
        self.sql.run("DELETE FROM marks WHERE session_id = '' AND name = ''", &[])
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys")
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str, what: &'static str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|_| StoreError::Altered(what))
}
