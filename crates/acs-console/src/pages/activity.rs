//! The log, newest first.

use acs_guardian::local_time;
use acs_guardian::operator::ReadLog;
use askama::Template;

use super::entry::Row;
use super::filters::Filters;
use crate::failure::Failure;
use crate::response::{self, Response};
use crate::visit::{Frame, Visit};

const ROWS: u64 = 50;

#[derive(Template)]
#[template(path = "activity.html")]
struct Activity<'a> {
    frame: Frame<'a>,
    chosen: Filters,
    rows: Vec<Row>,
    /// The position before which the next page begins.
    older: Option<i64>,
    is_first_page: bool,
    zone: String,
}

pub(crate) fn show(visit: &Visit<'_>) -> Result<Response, Failure> {
    let chosen = Filters::of(visit.request);
    let mut query = chosen.query()?;
    query.limit = Some(ROWS);
    query.before = visit.request.query("before").parse().ok();
    let is_first_page = query.before.is_none();
    let page = visit.operator.perform(ReadLog { query })?;
    Ok(response::page(&Activity {
        frame: visit.frame("Activity"),
        chosen,
        rows: page.entries.iter().rev().map(Row::of).collect(),
        older: page.entries.first().filter(|_| page.has_more).map(|entry| entry.position),
        is_first_page,
        zone: local_time::zone(acs_config::now()),
    }))
}

impl Activity<'_> {
    fn days(&self) -> Vec<&[Row]> {
        self.rows.chunk_by(|one, next| one.day == next.day).collect()
    }
}
