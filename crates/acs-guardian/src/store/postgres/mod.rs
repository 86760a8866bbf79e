//! The shared store: a small pool of PostgreSQL connections, with one advisory lock a session.

mod address;
mod connect;
mod conninfo;
mod link;
mod options;
mod passfile;
mod settings;
mod tls;
mod writers;

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use acs_config::GuardianConfig;
use connect::Connector;
use link::Link;
use options::Environment;
use settings::Settings;

use super::backend::{Backend, Durability, TxKind, Work, Writers};
use super::schema::{self, Dialect};
use super::sql::{Connection, STORE_TIMEOUT};
use super::{IfMissing, StoreError};

const DIALECT: Dialect = Dialect { serial: "BIGSERIAL", id: r#"TEXT COLLATE "C""#, clustered: "" };
const POOL_SIZE: usize = 16;
/// The server drops a step that its client has given up, and the locks of a frozen replica.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '3s';
    SET LOCAL idle_in_transaction_session_timeout = '10s'";
const BEGIN_LONG_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(super) struct Postgres {
    connector: Connector,
    format: i64,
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
    pub(super) fn open(
        connection_string: &str,
        config: &GuardianConfig,
        missing: IfMissing,
    ) -> Result<Self, StoreError> {
        let password_file = config.store_password_file.as_deref();
        let settings = Settings::new(connection_string, password_file, &Environment::of_process());
        let connector = Connector::new(settings.map_err(StoreError::Unavailable)?);
        let mut link = Link::connect(&connector, None)?;
        let format = match missing {
            IfMissing::Create => migrate(&mut link, config).map(|()| schema::FORMAT)?,
            IfMissing::Fail => readable_format(&mut link)?,
        };
        let free = Mutex::new(std::iter::repeat_with(|| None).take(POOL_SIZE).collect());
        Ok(Self { connector, format, free, freed: Condvar::new() })
    }

    pub(super) fn name(&self) -> String {
        self.connector.settings.name()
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

impl Backend for Postgres {
    fn format(&self) -> i64 {
        self.format
    }

    fn await_writers(&self) -> Result<Writers, StoreError> {
        let mut outcome = Err(StoreError::not_run());
        self.transact(TxKind::LongRead, &mut |sql| {
            outcome = writers::wait(sql);
            outcome.is_ok().then_some(Durability::Process)
        })?;
        outcome
    }

    fn transact(&self, kind: TxKind, work: Work<'_>) -> Result<(), StoreError> {
        let begin = match kind {
            TxKind::Write => BEGIN_WRITE,
            TxKind::LongWrite => BEGIN_LONG_WRITE,
            TxKind::Read | TxKind::LongRead => BEGIN_READ,
        };
        let deadline = Instant::now() + STORE_TIMEOUT;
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
        if work(&mut link).is_some() {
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

/// Makes the tables, or brings them up to date. Replicas that start together take turns.
fn migrate(link: &mut Link, config: &GuardianConfig) -> Result<(), StoreError> {
    link.script(BEGIN_LONG_WRITE)?;
    link.lock("migration")?;
    let found = stored_format(link)?;
    check_encoding(link, found.is_some())?;
    if found.is_none() {
        if config.receipt_key_file.is_none() {
            return Err(StoreError::NoKeyFile);
        }
        link.script("CREATE TABLE store_format (format BIGINT NOT NULL); INSERT INTO store_format VALUES (0)")?;
    }
    let pending = schema::migration(found.unwrap_or(0), &DIALECT)?;
    if !pending.is_empty() {
        link.script(&format!("{pending} UPDATE store_format SET format = {}", schema::FORMAT))?;
    }
    link.script("COMMIT")
}

/// Checks that the tables can be read as they are. It writes nothing, so a standby or a read-only role will do.
fn readable_format(link: &mut Link) -> Result<i64, StoreError> {
    link.script(BEGIN_READ)?;
    let found = stored_format(link)?;
    link.script("COMMIT")?;
    let format = found.ok_or_else(|| StoreError::Unavailable("no Guardian has used this database yet".into()))?;
    schema::check_readable(format)?;
    Ok(format)
}

/// `None` if the database holds no store.
fn stored_format(link: &mut Link) -> Result<Option<i64>, StoreError> {
    let exists = "SELECT FROM pg_tables WHERE tablename = 'store_format' AND schemaname = current_schema()";
    if link.rows(exists, &[])?.is_empty() {
        return Ok(None);
    }
    let mut row = link.rows("SELECT format FROM store_format", &[])?.pop().ok_or(StoreError::Altered("format"))?;
    Ok(Some(row.int()))
}

/// A database that cannot hold `✓` would have every step with one denied.
fn check_encoding(link: &mut Link, holds_store: bool) -> Result<(), StoreError> {
    let encoding = link.text("SELECT current_setting('server_encoding')", &[])?.unwrap_or_default();
    // SQL_ASCII keeps any bytes as they came, so a store that is already there loses nothing.
    if encoding == "UTF8" || (encoding == "SQL_ASCII" && holds_store) {
        return Ok(());
    }
    Err(StoreError::Unavailable(format!(
        "the database's encoding is {encoding}, and must be UTF8. Make one with `createdb -E UTF8 -T template0`, and \
         move any records there with pg_dump"
    )))
}
