//! How far the record can be read with no fear that an earlier record is still to come.

use super::backend::Writers;
use super::{Query, Store, StoreError, Tx};

impl Store {
    /// Narrows `query`, so that a reader who goes on from its last record misses none.
    pub(crate) fn settle(&self, query: &mut Query) -> Result<(), StoreError> {
        if query.snapshot {
            return Ok(());
        }
        let settled = match self.backend.await_writers()? {
            Writers::InOrder => return Ok(()),
            Writers::DoneUpTo(position) => position,
            Writers::Stuck if query.latest => return Err(StoreError::busy()),
            // Whatever the stuck writer holds shows as a hole among the positions.
            Writers::Stuck => self.read(|tx| tx.last_before_hole(query.after.unwrap_or(0)))?,
        };
        query.before = Some(query.before.unwrap_or(i64::MAX).min(settled.saturating_add(1)));
        Ok(())
    }
}

impl Tx<'_> {
    /// The position of the newest record, or 0.
    pub(crate) fn newest_position(&mut self) -> Result<i64, StoreError> {
        Ok(self.sql.rows("SELECT coalesce(max(n), 0) FROM records", &[])?.pop().map_or(0, |mut row| row.int()))
    }

    /// The end of the unbroken row of positions that follows `after`.
    fn last_before_hole(&mut self, after: i64) -> Result<i64, StoreError> {
        let statement = "SELECT n FROM records AS this
            WHERE n > ?1 AND EXISTS (SELECT 1 FROM records WHERE n = ?1 + 1)
            AND NOT EXISTS (SELECT 1 FROM records WHERE n = this.n + 1) ORDER BY n LIMIT 1";
        Ok(self.sql.rows(statement, &[after.into()])?.pop().map_or(after, |mut row| row.int()))
    }
}
