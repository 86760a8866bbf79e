//! What SQLite and PostgreSQL each add to the shared statements: connections and transactions.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::StoreError;
use super::queued::Job;
use super::sql::Connection;

/// How much of a store [`Store::check`](crate::Store::check) reads.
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TxKind {
    /// Writes, while a client waits.
    Write,
    /// Reads, while a client waits.
    Read,
    /// Writes, and may take long, as pruning does.
    LongWrite,
    /// Reads one snapshot, and may take long, as `acs verify` does.
    LongRead,
}

impl TxKind {
    /// Whether it gives up after [`STORE_TIMEOUT`](super::sql::STORE_TIMEOUT).
    pub(super) fn has_deadline(self) -> bool {
        matches!(self, Self::Write | Self::Read)
    }

    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::LongWrite)
    }
}

/// What a commit must survive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Durability {
    /// A Guardian that is killed.
    Process,
    /// A power cut.
    Disk,
}

/// What became of the transactions that were adding records.
pub(super) enum Writers {
    /// There is one at a time, so no record is ever seen before an earlier one.
    InOrder,
    /// All have ended that may have taken a position up to this one.
    DoneUpTo(i64),
    /// One of them has not ended in time.
    Stuck,
}

/// The body of a transaction. `None` rolls it back.
pub(super) type Work<'a> = &'a mut dyn FnMut(&mut dyn Connection) -> Option<Durability>;

pub(super) trait Backend: Send + Sync {
    /// Runs `work` at most once, inside a transaction.
    fn transact(&self, kind: TxKind, work: Work<'_>) -> Result<(), StoreError>;

    /// The store's format when it was opened.
    fn format(&self) -> i64;

    /// Waits for the records that are being written, where those can commit out of order.
    fn await_writers(&self) -> Result<Writers, StoreError> {
        Ok(Writers::InOrder)
    }

    /// Its queue, if it has one writer that transactions must share.
    fn queue(&self) -> Option<&dyn Queue> {
        None
    }

    /// Its way to record many plain steps with one set of statements, if each statement is a round trip.
    fn batches(&self) -> Option<&dyn Batches> {
        None
    }

    /// False once the store's name stands for another database than the one that was opened.
    fn is_current(&self) -> bool {
        true
    }

    /// Looks for damage, where the database does not do that by itself.
    fn check(&self, _: Thoroughness) -> Result<(), StoreError> {
        Ok(())
    }

    /// Gives the room of deleted rows back to the disk, where the database does not do that by itself.
    fn shrink(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Tidies up when the Guardian stops. Nothing is lost if it is never called.
    fn on_shutdown(&self) {}
}

/// The way to a backend's only writer.
pub(super) trait Queue: Sync {
    /// Trades disk space for steps a second.
    fn expect_load(&self) -> Result<(), StoreError>;

    /// Whether no transaction is running now.
    fn is_idle(&self) -> bool;

    fn enqueue(&self, job: Job);

    /// Makes all that is committed survive a power cut.
    fn sync(&self) -> Result<(), StoreError>;
}

/// All that a plain step reads: its session, and these marks of it.
pub(crate) struct Footprint {
    pub(crate) session: String,
    pub(crate) marks: Vec<String>,
}

/// A step that waits for its batch.
pub(super) struct Member {
    pub(super) job: Job,
    pub(super) footprint: Footprint,
    pub(super) since: Instant,
    /// Set if nothing of it was written, and it should now have a transaction of its own.
    pub(super) must_run_alone: Arc<AtomicBool>,
}

pub(super) trait Batches: Sync {
    fn enqueue(&self, member: Member);
}
