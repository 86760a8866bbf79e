//! The shared store: a small pool of PostgreSQL connections, with one advisory lock a session.

mod link;
mod settings;
mod tls;

use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use link::Link;
use settings::Settings;

use super::schema::{self, Dialect};
use super::sql::{Access, Backend, Connection, PATIENCE, Work};
use super::{IfMissing, StoreError};

const DIALECT: Dialect = Dialect { serial: "BIGSERIAL", id: r#"TEXT COLLATE "C""#, clustered: "" };
const POOL_SIZE: usize = 16;
/// The server drops a step that its client has given up, and the locks of a frozen replica.
const BEGIN_STEP: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '3s';
    SET LOCAL idle_in_transaction_session_timeout = '10s'";
const BEGIN_CHORE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(super) struct Postgres {
    settings: Settings,
    /// One slot for each connection that is not in use; `None` if it is not connected.
    free: Mutex<Vec<Option<Link>>>,
    freed: Condvar,
}

/// A slot that returns to the pool, even on a panic.
struct Lease<'a> {
    pool: &'a Postgres,
    /// Set only when the connection is known to be sound and outside a transaction.
    reusable: Option<Link>,
}

impl Postgres {
    pub(super) fn open(url: &str, password_file: Option<&Path>, missing: IfMissing) -> Result<Self, StoreError> {
        let settings = Settings::new(url, password_file).map_err(StoreError::Unavailable)?;
        let mut link = Link::connect(&settings, Instant::now() + 5 * PATIENCE)?;
        migrate(link.until(None), missing)?;
        let free = Mutex::new(std::iter::repeat_with(|| None).take(POOL_SIZE).collect());
        Ok(Self { settings, free, freed: Condvar::new() })
    }

    pub(super) fn name(&self) -> String {
        self.settings.name()
    }

    fn lease(&self) -> Result<Lease<'_>, StoreError> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.freed.wait_timeout_while(free, PATIENCE, |free| free.is_empty());
        let slot = waited.unwrap_or_else(PoisonError::into_inner).0.pop();
        let reusable = slot.ok_or_else(|| StoreError::Unavailable("all its connections are busy".into()))?;
        Ok(Lease { pool: self, reusable })
    }
}

impl Backend for Postgres {
    fn transact(&self, access: Access, work: Work<'_>) -> Result<(), StoreError> {
        let begin = match access {
            Access::Step => BEGIN_STEP,
            Access::Chore => BEGIN_CHORE,
            Access::Glance | Access::Survey => BEGIN_READ,
        };
        let deadline = Instant::now() + PATIENCE;
        let begun = |mut link: Link| link.until(Some(deadline)).script(begin).map(|()| link);
        let mut lease = self.lease()?;
        // A pooled connection may have died with a restart of the server.
        let mut link = match lease.reusable.take().map(begun) {
            Some(Ok(link)) => link,
            Some(Err(_)) | None => Link::connect(&self.settings, deadline).and_then(begun)?,
        };
        // Every commit is as durable as the server's `synchronous_commit` makes it. After a failure
        // the connection is dropped, which rolls back, and finds the new primary after a failover.
        if work(link.until(access.is_hurried().then_some(deadline))).is_some() {
            link.script("COMMIT")?;
            lease.reusable = Some(link);
        }
        Ok(())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.free.lock().unwrap_or_else(PoisonError::into_inner).push(self.reusable.take());
        self.pool.freed.notify_one();
    }
}

/// Brings the tables up to date. Replicas that start together take turns.
fn migrate(link: &mut Link, missing: IfMissing) -> Result<(), StoreError> {
    link.script(BEGIN_CHORE)?;
    link.lock("migration")?;
    let exists = "SELECT FROM pg_tables WHERE tablename = 'store_format' AND schemaname = current_schema()";
    if link.rows(exists, &[])?.is_empty() {
        if missing == IfMissing::Fail {
            return Err(StoreError::Unavailable("no Guardian has used this database yet".into()));
        }
        link.script("CREATE TABLE store_format (format BIGINT NOT NULL); INSERT INTO store_format VALUES (0)")?;
    }
    let found = link.rows("SELECT format FROM store_format", &[])?.pop().ok_or(StoreError::Altered("format"))?.int();
    let pending = schema::migration(found, &DIALECT)?;
    if !pending.is_empty() {
        link.script(&format!("{pending} UPDATE store_format SET format = {}", schema::FORMAT))?;
    }
    link.script("COMMIT")
}
