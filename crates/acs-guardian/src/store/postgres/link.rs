//! One blocking connection, on which every wait has a limit. The server's own timeouts do not help
//! when it is the server that hangs.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::runtime::{self, Runtime};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Statement};

use super::Settings;
use crate::store::StoreError;
use crate::store::sql::{Cell, Connection, Param, Row};

/// The limit of one statement for which no client waits.
const LONGEST: Duration = Duration::from_secs(600);

pub(super) struct Link {
    client: Client,
    prepared: HashMap<String, Statement>,
    driver: Driver,
}

/// Drives the connection on the thread that waits for it.
struct Driver {
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    deadline: Option<Instant>,
}

impl Link {
    pub(super) fn connect(settings: &Settings, deadline: Instant) -> Result<Self, StoreError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let driver = Driver { runtime: Some(runtime), deadline: Some(deadline) };
        let client = driver.wait(async {
            let (client, connection) = settings.config.connect(settings.tls.clone()).await?;
            tokio::spawn(connection);
            Ok(client)
        })?;
        Ok(Self { client, prepared: HashMap::new(), driver })
    }

    /// Sets when all that follows must be over.
    pub(super) fn until(&mut self, deadline: Option<Instant>) -> &mut Self {
        self.driver.deadline = deadline;
        self
    }

    /// Runs statements that have no parameters.
    pub(super) fn script(&mut self, statements: &str) -> Result<(), StoreError> {
        self.driver.wait(self.client.batch_execute(statements))
    }
}

impl Connection for Link {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        if !self.prepared.contains_key(statement) {
            let prepared = self.driver.wait(self.client.prepare(&statement.replace('?', "$")))?;
            self.prepared.insert(statement.into(), prepared);
        }
        let values = params.iter().map(|param| match param {
            Param::Int(number) => number as &(dyn ToSql + Sync),
            Param::Text(text) => text,
        });
        let rows = self.driver.wait(self.client.query(&self.prepared[statement], &values.collect::<Vec<_>>()))?;
        rows.iter().map(read_row).collect::<Result<_, _>>().map_err(|error| unavailable(&error))
    }

    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        self.rows(&format!("{statement} RETURNING ''::text"), params).map(|rows| !rows.is_empty())
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        self.run("SELECT pg_advisory_xact_lock(hashtextextended(?1, 0))::text", &[name.into()])
    }
}

impl Driver {
    fn wait<T>(&self, exchange: impl Future<Output = Result<T, Error>>) -> Result<T, StoreError> {
        let limit = self.deadline.map_or(LONGEST, |deadline| deadline.saturating_duration_since(Instant::now()));
        let finish = |runtime: &Runtime| runtime.block_on(async { tokio::time::timeout(limit, exchange).await.ok() });
        match self.runtime.as_ref().and_then(finish) {
            Some(outcome) => outcome.map_err(|error| unavailable(&error)),
            None => Err(StoreError::Unavailable("it did not answer in time".into())),
        }
    }
}

impl Drop for Driver {
    /// A plain drop would wait for a name lookup that hangs, and panic inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn read_row(row: &tokio_postgres::Row) -> Result<Row, Error> {
    let cells = row.columns().iter().enumerate().map(|(index, column)| {
        Ok(if *column.type_() == Type::INT8 {
            row.try_get::<_, Option<i64>>(index)?.map_or(Cell::Null, Cell::Int)
        } else {
            row.try_get::<_, Option<String>>(index)?.map_or(Cell::Null, Cell::Text)
        })
    });
    cells.collect::<Result<_, _>>().map(Row::new)
}

fn unavailable(error: &Error) -> StoreError {
    // A server error's detail can quote a row, so only its message is kept.
    StoreError::Unavailable(match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}
