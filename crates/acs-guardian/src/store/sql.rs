//! Statements, their parameters and their rows. Statements number their parameters `?1`, `?2` and so on.

use std::time::Duration;

use acs_core::Timestamp;

use super::StoreError;

/// How long a step waits for a connection or a lock. A signed deny must still beat the client's deadline.
pub(super) const STORE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) trait Connection {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError>;

    /// Runs an `INSERT … ON CONFLICT DO NOTHING`, and tells whether it added its row.
    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError>;

    /// Inserts `rows` in their order. `target` is such as `marks (name, value)`, and `ending` an `ON CONFLICT` clause.
    fn insert_all(&mut self, target: &str, rows: &[Vec<Param<'_>>], ending: &str) -> Result<(), StoreError> {
        let places = "?,".repeat(rows.first().map_or(0, Vec::len));
        let statement = ["INSERT INTO ", target, " VALUES (", places.trim_end_matches(','), ") ", ending].concat();
        rows.iter().try_for_each(|row| self.run(&statement, row))
    }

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

#[derive(Clone)]
pub(super) enum Cell {
    Int(i64),
    Text(String),
    Null,
}

impl From<Param<'_>> for Cell {
    fn from(param: Param<'_>) -> Self {
        match param {
            Param::Int(number) => Self::Int(number),
            Param::Text(text) => text.map_or(Self::Null, |text| Self::Text(text.to_owned())),
        }
    }
}

impl<'a> From<&'a Cell> for Param<'a> {
    fn from(cell: &'a Cell) -> Self {
        match cell {
            Cell::Int(number) => Self::Int(*number),
            Cell::Text(text) => Self::Text(Some(text)),
            Cell::Null => Self::Text(None),
        }
    }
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
