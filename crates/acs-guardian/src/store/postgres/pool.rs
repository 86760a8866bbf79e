//! A few connections, each lent for one transaction.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use super::connect::Connector;
use super::link::Link;
use crate::store::StoreError;
use crate::store::backend::TxKind;
use crate::store::sql::STORE_TIMEOUT;

const POOL_SIZE: usize = 16;

/// The server drops a step that its client has given up, and the locks of a frozen replica.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '3s';
    SET LOCAL idle_in_transaction_session_timeout = '10s'";
pub(super) const BEGIN_LONG_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'";
pub(super) const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(super) struct Pool {
    pub(super) connector: Connector,
    /// One slot for each connection that is not in use; `None` if it is not connected.
    free: Mutex<Vec<Option<Link>>>,
    freed: Condvar,
}

/// A slot that returns to the pool, even on a panic.
struct Lease<'a> {
    pool: &'a Pool,
    /// Set only when the connection is known to be sound and outside a transaction.
    reusable: Option<Link>,
}

impl Pool {
    pub(super) fn new(connector: Connector) -> Self {
        let free = Mutex::new(std::iter::repeat_with(|| None).take(POOL_SIZE).collect());
        Self { connector, free, freed: Condvar::new() }
    }

    /// Runs `work` in a transaction, and commits if it says so.
    pub(super) fn transact(
        &self,
        kind: TxKind,
        deadline: Instant,
        work: impl FnOnce(&mut Link) -> bool,
    ) -> Result<(), StoreError> {
        let begin = match kind {
            TxKind::Write => BEGIN_WRITE,
            TxKind::LongWrite => BEGIN_LONG_WRITE,
            TxKind::Read | TxKind::LongRead => BEGIN_READ,
        };
        let begun = |mut link: Link| {
            link.set_deadline(Some(deadline));
            link.script(begin).map(|()| link)
        };
        let mut lease = self.lease()?;
        // A pooled connection may have died with a restart of the server.
        let mut link = match lease.reusable.take().map(begun) {
            Some(Ok(link)) => link,
            Some(Err(_)) => {
                self.close_idle();
                Link::connect(&self.connector, Some(deadline)).and_then(begun)?
            }
            None => Link::connect(&self.connector, Some(deadline)).and_then(begun)?,
        };
        // Every commit is as durable as the server's `synchronous_commit` makes it. After a failure
        // the connection is dropped, which rolls back, and finds the new primary after a failover.
        link.set_deadline(kind.has_deadline().then_some(deadline));
        if work(&mut link) {
            link.script("COMMIT")?;
            lease.reusable = Some(link);
        }
        Ok(())
    }

    /// Closes the connections that are not in use. When a server hangs, each would cost one more step its time.
    fn close_idle(&self) {
        self.free.lock().unwrap_or_else(PoisonError::into_inner).fill_with(|| None);
    }

    fn lease(&self) -> Result<Lease<'_>, StoreError> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.freed.wait_timeout_while(free, STORE_TIMEOUT, |free| free.is_empty());
        let slot = waited.unwrap_or_else(PoisonError::into_inner).0.pop();
        let reusable = slot.ok_or_else(|| StoreError::Unavailable("all its connections are busy".into()))?;
        Ok(Lease { pool: self, reusable })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.free.lock().unwrap_or_else(PoisonError::into_inner).push(self.reusable.take());
        self.pool.freed.notify_one();
    }
}
