//! One blocking connection, on which every wait has a limit. The server's own timeouts do not help
//! when it is the server that hangs.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use tokio::runtime::{self, Runtime};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error};

use super::connect::{Connector, describe};
use crate::store::StoreError;
use crate::store::sql::{Cell, Connection, Param, Row};

/// The limit of one statement for which no client waits.
const LONG_STATEMENT_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) struct Link {
    client: Client,
    driver: Driver,
}

/// A statement whose `$1`, `$2` and so on are the columns of `rows`, each as an array.
pub(super) struct OverColumns<'a> {
    pub(super) statement: Cow<'static, str>,
    pub(super) rows: &'a [Vec<Param<'a>>],
}

/// Drives the connection on the thread that waits for it.
struct Driver {
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    deadline: Option<Instant>,
}

impl Link {
    /// Connects to the first server that will do. With no deadline, only `connect_timeout` limits each.
    pub(super) fn connect(connector: &Connector, deadline: Option<Instant>) -> Result<Self, StoreError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let connected = runtime.block_on(connector.connect(deadline));
        let driver = Driver { runtime: Some(runtime), deadline };
        Ok(Self { client: connected.map_err(StoreError::Unavailable)?, driver })
    }

    /// Sets when all that follows must be over.
    pub(super) fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.driver.deadline = deadline;
    }

    /// Sends three statements in one round trip, and gives the rows of each. The server runs them in order.
    pub(super) fn pipeline(&mut self, statements: [OverColumns<'_>; 3]) -> Result<[Vec<Row>; 3], StoreError> {
        let [first, second, third] = statements.map(|statement| statement.run(&self.client));
        // Each is sent when it is first polled, and `biased` keeps that order.
        let rows = self.driver.wait(async { tokio::try_join!(biased; first, second, third) })?;
        Ok(rows.into())
    }

    /// Runs statements that have no parameters.
    pub(super) fn script(&mut self, statements: &str) -> Result<(), StoreError> {
        self.driver.wait(self.client.batch_execute(statements))
    }
}

impl Connection for Link {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        let values = params.iter().map(|param| match param {
            Param::Int(number) => (number as &(dyn ToSql + Sync), Type::INT8),
            Param::Text(text) => (text as &(dyn ToSql + Sync), Type::TEXT),
        });
        let values: Vec<_> = values.collect();
        // No statement is prepared under a name: behind a pooler, the next transaction has another server connection.
        let rows = self.driver.wait(self.client.query_typed(&statement.replace('?', "$"), &values))?;
        rows.iter().map(read_row).collect::<Result<_, _>>().map_err(|error| unavailable(&error))
    }

    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        self.rows(&format!("{statement} RETURNING ''::text"), params).map(|rows| !rows.is_empty())
    }

    /// One statement takes them all, with an array for each column.
    fn insert_all(&mut self, target: &str, rows: &[Vec<Param<'_>>], ending: &str) -> Result<(), StoreError> {
        self.driver.wait(OverColumns::inserting(target, rows, ending).run(&self.client)).map(drop)
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        self.run("SELECT pg_advisory_xact_lock(hashtextextended(?1, 0))::text", &[name.into()])
    }
}

impl<'a> OverColumns<'a> {
    /// Takes the same arguments as [`Connection::insert_all`].
    pub(super) fn inserting(target: &str, rows: &'a [Vec<Param<'a>>], ending: &str) -> Self {
        let places: Vec<String> = (1..=rows.first().map_or(0, Vec::len)).map(|number| format!("${number}")).collect();
        let statement = format!("INSERT INTO {target} SELECT * FROM unnest({}) {ending}", places.join(", "));
        Self { statement: statement.into(), rows }
    }

    /// With no rows, nothing is sent.
    async fn run(self, client: &Client) -> Result<Vec<Row>, Error> {
        let Some(first) = self.rows.first() else { return Ok(Vec::new()) };
        let columns: Vec<_> = (0..first.len()).map(|index| column(self.rows, index)).collect();
        let values: Vec<_> = columns.iter().map(|(array, kind)| (&**array, kind.clone())).collect();
        client.query_typed(&self.statement, &values).await?.iter().map(read_row).collect()
    }
}

impl Driver {
    fn wait<T>(&self, exchange: impl Future<Output = Result<T, Error>>) -> Result<T, StoreError> {
        let limit =
            self.deadline.map_or(LONG_STATEMENT_TIMEOUT, |deadline| deadline.saturating_duration_since(Instant::now()));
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

/// The cell at `index` of each row, as an array.
fn column<'a>(rows: &[Vec<Param<'a>>], index: usize) -> (Box<dyn ToSql + Sync + 'a>, Type) {
    let mut numbers = Vec::new();
    let mut texts = Vec::new();
    for row in rows {
        match row[index] {
            Param::Int(number) => numbers.push(number),
            Param::Text(text) => texts.push(text),
        }
    }
    if texts.is_empty() { (Box::new(numbers), Type::INT8_ARRAY) } else { (Box::new(texts), Type::TEXT_ARRAY) }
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
    StoreError::Unavailable(describe(error))
}
