//! The shared store: a small pool of PostgreSQL connections, with one advisory lock a session.

mod settings;
mod tls;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};

use postgres::types::{ToSql, Type};
use postgres::{Client, Statement};
use settings::Settings;

use super::schema::{self, Dialect};
use super::sql::{Access, Backend, Cell, Connection, PATIENCE, Param, Row, Work};
use super::{IfMissing, StoreError};

const DIALECT: Dialect = Dialect { serial: "BIGSERIAL", id: r#"TEXT COLLATE "C""#, clustered: "" };
const POOL_SIZE: usize = 16;
/// A frozen replica must not keep its locks, and a step must not wait on them for ever.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '3s';
    SET LOCAL idle_in_transaction_session_timeout = '10s'";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(super) struct Postgres {
    settings: Settings,
    /// One slot for each connection that is not in use; `None` if it is not connected.
    free: Mutex<Vec<Option<Link>>>,
    freed: Condvar,
}

struct Link {
    client: Client,
    prepared: HashMap<String, Statement>,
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
        migrate(&mut settings.connect().map_err(unavailable)?, missing)?;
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
        let begin = if access == Access::Write { BEGIN_WRITE } else { BEGIN_READ };
        let begun = |mut link: Link| link.client.batch_execute(begin).map(|()| link);
        let mut lease = self.lease()?;
        // A pooled connection may have died with a restart of the server.
        let mut link = match lease.reusable.take().map(begun) {
            Some(Ok(link)) => link,
            Some(Err(_)) | None => {
                let fresh = self.settings.connect().map(|client| Link { client, prepared: HashMap::new() });
                fresh.and_then(begun).map_err(unavailable)?
            }
        };
        // Every commit is as durable as the server's `synchronous_commit` makes it. After a failure
        // the connection is dropped, which rolls back, and finds the new primary after a failover.
        if work(&mut link).is_some() {
            link.client.batch_execute("COMMIT").map_err(unavailable)?;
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

impl Connection for Link {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        if !self.prepared.contains_key(statement) {
            let prepared = self.client.prepare(&statement.replace('?', "$")).map_err(unavailable)?;
            self.prepared.insert(statement.into(), prepared);
        }
        let values = params.iter().map(|param| match param {
            Param::Int(number) => number as &(dyn ToSql + Sync),
            Param::Text(text) => text,
        });
        let rows = self.client.query(&self.prepared[statement], &values.collect::<Vec<_>>()).map_err(unavailable)?;
        rows.iter().map(read_row).collect::<Result<_, _>>().map_err(unavailable)
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        self.run("SELECT pg_advisory_xact_lock(hashtextextended(?1, 0))::text", &[name.into()])
    }
}

fn read_row(row: &postgres::Row) -> Result<Row, postgres::Error> {
    let cells = row.columns().iter().enumerate().map(|(index, column)| {
        Ok(if *column.type_() == Type::INT8 {
            row.try_get::<_, Option<i64>>(index)?.map_or(Cell::Null, Cell::Int)
        } else {
            row.try_get::<_, Option<String>>(index)?.map_or(Cell::Null, Cell::Text)
        })
    });
    cells.collect::<Result<_, _>>().map(Row::new)
}

/// Brings the tables up to date. Replicas that start together take turns.
fn migrate(client: &mut Client, missing: IfMissing) -> Result<(), StoreError> {
    let mut tx = client.transaction().map_err(unavailable)?;
    tx.batch_execute("SELECT pg_advisory_xact_lock(hashtextextended('migration', 0))").map_err(unavailable)?;
    let exists = "SELECT FROM pg_tables WHERE tablename = 'store_format' AND schemaname = current_schema()";
    let found = if tx.query(exists, &[]).map_err(unavailable)?.is_empty() {
        if missing == IfMissing::Fail {
            return Err(StoreError::Unavailable("no Guardian has used this database yet".into()));
        }
        let create = "CREATE TABLE store_format (format BIGINT NOT NULL); INSERT INTO store_format VALUES (0)";
        tx.batch_execute(create).map(|()| 0)
    } else {
        tx.query_one("SELECT format FROM store_format", &[]).and_then(|row| row.try_get(0))
    };
    let pending = schema::migration(found.map_err(unavailable)?, &DIALECT)?;
    if !pending.is_empty() {
        let script = format!("{pending} UPDATE store_format SET format = {}", schema::FORMAT);
        tx.batch_execute(&script).map_err(unavailable)?;
    }
    tx.commit().map_err(unavailable)
}

fn unavailable(error: postgres::Error) -> StoreError {
    // A server error's detail can quote a row, so only its message is kept.
    StoreError::Unavailable(match (error.as_db_error(), std::error::Error::source(&error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}
