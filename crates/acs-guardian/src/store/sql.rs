//! What a database must offer. Statements number their parameters `?1`, `?2` and so on.

use std::time::Duration;

use acs_core::Timestamp;

use super::queued::Job;
use super::{StoreError, Thoroughness};

/// How long a step waits for a connection or a lock. A signed deny must still beat the client's deadline.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Writes, while a client waits.
    Step,
    /// Reads, while a client waits.
    Glance,
    /// Writes, and may take long.
    Chore,
    /// Reads one snapshot, and may take long.
    Survey,
}

impl Access {
    pub(super) fn is_hurried(self) -> bool {
        matches!(self, Self::Step | Self::Glance)
    }
}

/// What a commit must survive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Durability {
    Process,
    Disk,
}

/// The body of a transaction. `None` rolls it back.
pub(super) type Work<'a> = &'a mut dyn FnMut(&mut dyn Connection) -> Option<Durability>;

pub(super) trait Backend: Send + Sync {
    /// Runs `work` at most once, inside a transaction.
    fn transact(&self, access: Access, work: Work<'_>) -> Result<(), StoreError>;

    /// Its queue, if it has one writer that transactions must share.
    fn queue(&self) -> Option<&dyn Queue> {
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
    fn settle(&self) {}
}

pub(super) trait Queue: Sync {
    /// Trades disk space for steps a second.
    fn expect_load(&self) -> Result<(), StoreError>;

    /// Whether no transaction is running now.
    fn is_idle(&self) -> bool;

    fn enqueue(&self, job: Job);

    /// Makes all that is committed survive a power cut.
    fn sync(&self) -> Result<(), StoreError>;
}

pub(super) trait Connection {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError>;

    /// Runs an `INSERT … ON CONFLICT DO NOTHING`, and tells whether it added its row.
    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError>;

    /// Keeps out other transactions that lock `name`, until this one ends.
    fn lock(&mut self, name: &str) -> Result<(), StoreError>;

    fn run(&mut self, statement: &str, params: &[Param<'_>]) -> Result<(), StoreError> {
        self.rows(statement, params).map(drop)
    }

    /// The first column of the first row.
    fn text(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Option<String>, StoreError> {
        Ok(self.rows(statement, params)?.into_iter().next().map(|mut row| row.text()))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Param<'a> {
    Int(i64),
    Text(Option<&'a str>),
}

impl From<i64> for Param<'_> {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<u64> for Param<'_> {
    fn from(number: u64) -> Self {
        Self::Int(i64::try_from(number).unwrap_or(i64::MAX))
    }
}

impl From<Timestamp> for Param<'_> {
    fn from(at: Timestamp) -> Self {
        Self::Int(at.millis())
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<Option<&'a str>> for Param<'a> {
    fn from(text: Option<&'a str>) -> Self {
        Self::Text(text)
    }
}

pub(super) enum Cell {
    Int(i64),
    Text(String),
    Null,
}

/// A row, read column by column. A cell of the wrong type reads as a value that no seal covers.
pub(super) struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub(super) fn new(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }

    pub(super) fn int(&mut self) -> i64 {
        match self.0.next() {
            Some(Cell::Int(number)) => number,
            _ => -1,
        }
    }

    pub(super) fn count(&mut self) -> u64 {
        self.int().cast_unsigned()
    }

    pub(super) fn optional(&mut self) -> Option<String> {
        match self.0.next()? {
            Cell::Text(text) => Some(text),
            Cell::Int(number) => Some(number.to_string()),
            Cell::Null => None,
        }
    }

    pub(super) fn text(&mut self) -> String {
        self.optional().unwrap_or_default()
    }

    /// The cells that have not been read yet.
    pub(super) fn into_texts(mut self) -> Vec<Option<String>> {
        (0..self.0.len()).map(|_| self.optional()).collect()
    }
}
