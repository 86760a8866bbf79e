//! Calls by day, the rules that fire most, and ungated windows.

use acs_core::receipt::Kind;
use acs_guardian::operator::{CallCounts, LogEntry, ReadOverview};
use acs_guardian::{Query, local_time};
use askama::Template;

use super::entry::Row;
use crate::failure::Failure;
use crate::request::query_of;
use crate::response::{self, Response};
use crate::text::grouped;
use crate::visit::{Frame, Visit};

const RANGES: [i8; 3] = [7, 30, 90];
const MOST_RULES: usize = 10;
const MOST_WINDOWS: u64 = 10;
/// A day with any call at all gets this much of a chart's height, in percent.
const LEAST_HEIGHT: f64 = 3.0;

#[derive(Template)]
#[template(path = "overview.html")]
struct Page<'a> {
    frame: Frame<'a>,
    days: i8,
    dates: Vec<String>,
    charts: [Chart; 4],
    would_stop: u64,
    rules: Vec<RuleBar>,
    window_count: u64,
    windows: Vec<Row>,
    is_partial: bool,
}

/// Each kind has its own scale, since passed calls would dwarf the rest.
struct Chart {
    name: &'static str,
    class: &'static str,
    total: String,
    peak: String,
    bars: Vec<Bar>,
}

/// Its place and size are in percent.
struct Bar {
    left: f64,
    width: f64,
    height: f64,
    count: String,
}

struct RuleBar {
    id: String,
    count: String,
    width: f64,
    filter: String,
}

pub(crate) fn show(visit: &Visit<'_>) -> Result<Response, Failure> {
    let days = visit.request.query("days").parse().ok().filter(|days| RANGES.contains(days)).unwrap_or(RANGES[1]);
    let bounds: Vec<_> = (-1..days).rev().map(local_time::midnight).collect();
    let dates: Vec<String> = bounds[..bounds.len() - 1].iter().map(|start| local_time::date(*start)).collect();
    let mut query = Query::default();
    query.since = Some(bounds[0]);
    let overview = visit.operator.perform(ReadOverview { bounds })?;

    query.kind = Some(Kind::UngatedWindow);
    query.latest = true;
    query.snapshot = true;
    // With the number known, the search ends at the last one.
    query.limit = Some(overview.ungated_windows.min(MOST_WINDOWS));
    let windows = if overview.ungated_windows > 0 { visit.operator.perform(query)? } else { Vec::new() };

    let chart = |name, class, count: fn(&CallCounts) -> u64| {
        Chart::of(name, class, &overview.periods.iter().map(count).collect::<Vec<_>>())
    };
    let most = overview.rules.first().map_or(1, |(_, count)| *count);
    let rule = |(id, count): &(String, u64)| RuleBar {
        id: id.clone(),
        count: grouped(*count),
        width: percent(*count, most),
        filter: query_of([("rule", id.as_str()), ("since", &dates[0])]),
    };
    Ok(response::page(&Page {
        frame: visit.frame("Overview"),
        days,
        charts: [
            chart("Passed", "passed", |day| day.passed),
            chart("Asked", "asked", |day| day.asked),
            chart("Denied", "stopped", |day| day.denied),
            chart("Saved first", "neutral", |day| day.saved),
        ],
        would_stop: overview.periods.iter().map(|day| day.would_stop).sum(),
        rules: overview.rules.iter().take(MOST_RULES).map(rule).collect(),
        window_count: overview.ungated_windows,
        windows: windows
            .into_iter()
            .rev()
            .map(|window| Row::of(&LogEntry::new(window.position, window.receipt)))
            .collect(),
        is_partial: overview.is_partial,
        dates,
    }))
}

impl Chart {
    fn of(name: &'static str, class: &'static str, counts: &[u64]) -> Self {
        let peak = counts.iter().copied().max().unwrap_or(0);
        let place = 100.0 / counts.len() as f64;
        let bar = |(index, &count): (usize, &u64)| Bar {
            left: place * (index as f64 + 0.12),
            width: place * 0.76,
            height: if count == 0 { 0.0 } else { percent(count, peak).max(LEAST_HEIGHT) },
            count: grouped(count),
        };
        Self {
            name,
            class,
            total: grouped(counts.iter().sum()),
            peak: grouped(peak),
            bars: counts.iter().enumerate().map(bar).collect(),
        }
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
