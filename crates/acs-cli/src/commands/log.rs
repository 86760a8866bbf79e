//! `acs log`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use acs_core::text::printable;
use acs_guardian::Query;
use acs_guardian::feed::Feed;
use acs_guardian::local_time;
use acs_guardian::operator::{CountRecords, Listed, LogEntry, OperatorClient, ReadLog};
use anyhow::Context;

use crate::exit::Exit;
use crate::filter::{self, Filter};
use crate::follow::{Until, follow};
use crate::records::RecordArgs;
use crate::show;
use crate::timeline::Timeline;

/// How many entries the timeline shows unless it is told where to begin.
const SCREENFUL: u64 = 50;
/// About the most entries of one day that are put together by session.
const MOST_GROUPED: usize = 20_000;
const CUT: &str = "Earlier entries are left out; --since, --session or -n shows more.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// In the timeline, also show results, prompts and the other steps that simply passed
    #[arg(long, short)]
    all: bool,
    /// Keep showing new entries
    #[arg(long, short)]
    follow: bool,
    /// Go on from where the last run with this file ended; the first run begins with the oldest entry
    #[arg(long, value_name = "FILE", conflicts_with_all = ["summary", "limit"])]
    cursor: Option<PathBuf>,
    /// Show the rules that fire most, and what those in observe mode would have stopped
    #[arg(long, conflicts_with_all = ["follow", "format"])]
    summary: bool,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// A timeline; every receipt as a line of JSON; or OCSF events for a SIEM
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    records: RecordArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Ocsf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let format = if args.json { Format::Json } else { args.format };
    let mut query = args.filter.query(format == Format::Json && !args.summary);
    let mut out = BufWriter::new(show::stdout(format == Format::Text));
    let operator = loop {
        match args.records.open_if_any()? {
            Some(operator) => break operator,
            None if args.follow => thread::sleep(Duration::from_millis(250)),
            None => return say(format, "No call has been gated yet."),
        }
    };
    if args.summary {
        return summary(&operator, query, format, &mut out);
    }
    query.notable = format == Format::Text && !args.all;
    if let Some(path) = &args.cursor {
        let until = if args.follow { Until::Stopped } else { Until::CaughtUp };
        let mut timeline = Timeline::default().without_outcomes();
        let write = |out: &mut _, listed: &Listed| write_receipt(out, listed, format, &mut timeline);
        follow(&operator, Feed::resume(path).context("cannot use the cursor")?, &query, until, &mut out, write)?;
        return Ok(Exit::Success);
    }

    let feed = args.follow.then(|| Feed::from_now(&operator)).transpose()?;
    let mut past = query.clone();
    past.before = feed.as_ref().map(|feed| feed.position() + 1);
    let is_cut =
        (format == Format::Text || args.follow) && !past.latest && past.since.is_none() && past.session.is_none();
    if is_cut {
        past.latest = true;
        past.limit = Some(SCREENFUL);
    }
    let mut timeline = Timeline::default();
    if format == Format::Text {
        let has_any = write_timeline(&operator, past, &mut timeline, &mut out)?;
        if !has_any && !args.follow {
            writeln!(io::stderr(), "Nothing in the record fits.")?;
        }
    } else {
        let count = filter::each(&operator, past, |listed| write_receipt(&mut out, listed, format, &mut timeline))?;
        out.flush()?;
        if is_cut && count == SCREENFUL {
            writeln!(io::stderr(), "This begins with the latest {SCREENFUL} receipts; --since shows more.")?;
        }
    }

    if let Some(feed) = feed {
        timeline = timeline.without_outcomes();
        let write = |out: &mut _, listed: &Listed| write_receipt(out, listed, format, &mut timeline);
        follow(&operator, feed, &query, Until::Stopped, &mut out, write)?;
    }
    Ok(Exit::Success)
}

fn write_receipt(out: &mut impl Write, listed: &Listed, format: Format, timeline: &mut Timeline) -> anyhow::Result<()> {
    let Listed { position, receipt } = listed;
    match format {
        Format::Text => Ok(timeline.write(out, &LogEntry::new(*position, receipt.clone()))?),
        Format::Json => show::json_line(out, receipt),
        Format::Ocsf => acs_trace::ocsf::events(receipt).iter().try_for_each(|event| show::json_line(out, event)),
    }
}

/// Returns whether there was any entry.
fn write_timeline(
    operator: &OperatorClient,
    mut query: Query,
    timeline: &mut Timeline,
    out: &mut impl Write,
) -> anyhow::Result<bool> {
    let mut unwritten: Vec<LogEntry> = Vec::new();
    let has_earlier = loop {
        let page = operator.perform(ReadLog { query: query.clone() })?;
        query.after = page.entries.last().map(|entry| entry.position).or(query.after);
        unwritten.extend(page.entries);
        if query.latest || !page.has_more {
            break page.has_more;
        }
        // The last day may go on in the next page.
        let day = |entry: &LogEntry| local_time::day(entry.receipt.at);
        let last_day = unwritten.last().map(day);
        let whole_days = unwritten.iter().rposition(|entry| Some(day(entry)) != last_day).map_or(0, |at| at + 1);
        let ready = if unwritten.len() > MOST_GROUPED { unwritten.len() } else { whole_days };
        timeline.write_grouped(out, unwritten.drain(..ready).as_slice())?;
    };
    timeline.write_grouped(out, &unwritten)?;
    out.flush()?;
    if has_earlier {
        writeln!(io::stderr(), "{CUT}")?;
    }
    Ok(query.after.is_some())
}

fn summary(operator: &OperatorClient, mut query: Query, format: Format, out: &mut impl Write) -> anyhow::Result<Exit> {
    query.observed = true;
    // A count is of all that fits, whatever -n says.
    query.limit = None;
    let mut counts = operator.perform(CountRecords { query, ruled: true })?;
    counts.retain(|count| count.decision.is_some());
    for count in &counts {
        if format == Format::Json {
            show::json_line(out, count)?;
            continue;
        }
        let observed = count.would_be.map(|decision| format!("would {decision}"));
        let decision = observed.as_ref().or(count.decision.as_ref());
        let [decision, rule] = [decision, count.rule.as_ref()].map(|text| printable(text.map_or("", String::as_str)));
        writeln!(out, "{:>8}  {decision:<10}  {rule}", count.count)?;
    }
    out.flush()?;
    if counts.is_empty() { say(format, "No rule has fired.") } else { Ok(Exit::Success) }
}

/// Tells a person something about the listing, outside it.
fn say(format: Format, note: &str) -> anyhow::Result<Exit> {
    if format == Format::Text {
        writeln!(io::stderr(), "{note}")?;
    }
    Ok(Exit::Success)
}
