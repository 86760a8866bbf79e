//! Waits until no record can appear below a position any more.
//!
//! A transaction takes its position when it inserts, and may commit after one that took a later position. A reader who
//! went on from the later one would never see it. Every `INSERT` locks the table first, so whoever could do that is in
//! `pg_locks`. Writers are not held up.

use std::thread;
use std::time::{Duration, Instant};

use crate::store::StoreError;
use crate::store::backend::Writers;
use crate::store::sql::Connection;

const PATIENCE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(2);
const WRITERS: &str = "SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'records'::regclass AND mode = 'RowExclusiveLock' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

pub(super) fn wait(sql: &mut dyn Connection) -> Result<Writers, StoreError> {
    let newest = sql.rows("SELECT coalesce(max(n), 0) FROM records", &[])?.pop().map_or(0, |mut row| row.int());
    let began = Instant::now();
    let mut awaited = writers(sql)?;
    while !awaited.is_empty() {
        if began.elapsed() > PATIENCE {
            return Ok(Writers::Stuck);
        }
        thread::sleep(POLL.max(began.elapsed() / 4));
        let still_writing = writers(sql)?;
        awaited.retain(|writer| still_writing.contains(writer));
    }
    Ok(Writers::DoneUpTo(newest))
}

fn writers(sql: &mut dyn Connection) -> Result<Vec<String>, StoreError> {
    Ok(sql.rows(WRITERS, &[])?.into_iter().map(|mut row| row.text()).collect())
}
