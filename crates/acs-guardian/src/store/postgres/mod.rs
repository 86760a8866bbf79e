//! The shared store: a small pool of PostgreSQL connections, with one advisory lock a session.

mod address;
mod batch;
mod connect;
mod conninfo;
mod link;
mod options;
mod passfile;
mod pool;
mod settings;
mod snapshot;
mod tls;
mod writers;

use std::sync::Arc;
use std::time::Instant;

use acs_config::GuardianConfig;
use batch::Batcher;
use connect::Connector;
use link::Link;
use options::Environment;
use pool::{BEGIN_LONG_WRITE, BEGIN_READ, Pool};
use settings::Settings;

use super::backend::{Backend, Batches, Durability, TxKind, Work, Writers};
use super::schema::{self, Dialect};
use super::sql::{Connection, STORE_TIMEOUT};
use super::{IfMissing, StoreError};

const DIALECT: Dialect = Dialect { serial: "BIGSERIAL", id: r#"TEXT COLLATE "C""#, clustered: "" };

pub(super) struct Postgres {
    pool: Arc<Pool>,
    format: i64,
    batcher: Batcher,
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
        let pool = Arc::new(Pool::new(connector));
        Ok(Self { batcher: Batcher::new(pool.clone()), pool, format })
    }

    pub(super) fn name(&self) -> String {
        self.pool.connector.settings.name()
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
        self.pool.transact(kind, Instant::now() + STORE_TIMEOUT, |link| work(link).is_some())
    }

    fn batches(&self) -> Option<&dyn Batches> {
        Some(&self.batcher)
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
