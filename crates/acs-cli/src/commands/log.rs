//! `acs log`.

use std::io::{self, BufWriter, Write};
use std::thread;
use std::time::Duration;

use acs_core::Receipt;
use acs_core::text::printable;
use acs_guardian::Query;
use acs_guardian::operator::{CountRecords, OperatorClient};

use crate::exit::Exit;
use crate::filter::{self, Filter};
use crate::records::RecordArgs;
use crate::show;

/// How many entries the timeline shows unless it is told where to begin.
const SCREENFUL: u64 = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// In the timeline, also show results, prompts and the other steps that simply passed
    #[arg(long, short)]
    all: bool,
    /// Keep showing new entries
    #[arg(long, short)]
    follow: bool,
    /// Show the rules that fire most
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
    let mut query = args.filter.query();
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
    let is_cut =
        (format == Format::Text || args.follow) && !query.latest && query.since.is_none() && query.session.is_none();
    if is_cut {
        query.latest = true;
        query.limit = Some(SCREENFUL);
    }
    let show = |out: &mut BufWriter<_>, receipt: &Receipt| match format {
        Format::Text => Ok(show::timeline(out, receipt)?),
        Format::Json => show::json_line(out, receipt),
        Format::Ocsf => acs_trace::ocsf::events(receipt).iter().try_for_each(|event| show::json_line(out, event)),
    };
    let (count, last) = filter::each(&operator, query.clone(), |listed| show(&mut out, &listed.receipt))?;
    out.flush()?;
    match count {
        _ if args.follow => filter::follow(&operator, query, last, &mut out, show).map(|()| Exit::Success),
        0 => say(format, "Nothing in the record fits."),
        SCREENFUL if is_cut => say(format, "These are the latest entries; --since, --session or -n shows more."),
        _ => Ok(Exit::Success),
    }
}

fn summary(operator: &OperatorClient, query: Query, format: Format, out: &mut impl Write) -> anyhow::Result<Exit> {
    let mut counts = operator.perform(CountRecords { query, ruled: true })?;
    counts.retain(|count| count.decision.is_some());
    for count in &counts {
        if format == Format::Json {
            show::json_line(out, count)?;
        } else {
            let [decision, rule] =
                [&count.decision, &count.rule].map(|text| printable(text.as_deref().unwrap_or_default()));
            writeln!(out, "{:>8}  {decision:<6}  {rule}", count.count)?;
        }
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
