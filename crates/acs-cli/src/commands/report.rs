//! `acs report`: a headless agent exits 0 even when it was blocked, so this gives a run its exit code.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use acs_core::receipt::Kind;
use acs_core::{Decision, Method, Timestamp};
use acs_guardian::operator::CountRecords;
use acs_guardian::{Count, Query};
use acs_hook::TEST_SESSION_PREFIX;
use anyhow::Context;
use serde::Serialize;
use serde_json::Value;

use crate::desk::DeskArgs;
use crate::show::{self, Paint};
use crate::{Exit, filter};

/// How many entries of each kind of finding are listed below the totals.
const LISTED: u64 = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// When the run began: an age such as 2h, a UTC date, an RFC 3339 time or Unix seconds
    #[arg(long, value_name = "TIME", value_parser = filter::time)]
    since: Timestamp,
    /// Only this session and those that resume it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print the totals as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    desk: DeskArgs,
}

#[derive(Default, Serialize)]
struct Totals {
    since: Timestamp,
    calls: u64,
    stops: u64,
    ungated_windows: u64,
    /// From the adapters' audit log: a Guardian that never came back has no record of these.
    undecided_steps: u64,
    ok: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let mut query = Query::default();
    (query.since, query.session) = (Some(args.since), args.session);
    query.except_session = Some(TEST_SESSION_PREFIX.into());
    let desk = args.desk.open_if_any()?;
    let counts = desk.as_ref().map(|desk| desk.perform(CountRecords { query: query.clone(), ruled: false }));
    let mut totals = Totals::of(&counts.transpose()?.unwrap_or_default());
    let audit_log = args.desk.local.config()?.layout().audit_log();
    totals.undecided_steps =
        undecided(&audit_log, &query).with_context(|| format!("cannot read {}", audit_log.display()))?;
    totals.since = args.since;
    totals.ok = totals.calls > 0 && totals.stops + totals.ungated_windows + totals.undecided_steps == 0;

    let mut out = io::stdout().lock();
    if args.json {
        return show::json_line(&mut out, &totals).map(|()| Exit::finding_if(!totals.ok));
    }
    totals.print(&mut out)?;
    (query.latest, query.limit) = (true, Some(LISTED));
    for (decision, kind) in
        [(Some(Decision::Deny), None), (Some(Decision::Ask), None), (None, Some(Kind::UngatedWindow))]
    {
        (query.decision, query.kind) = (decision, kind);
        let listed = desk.as_ref().filter(|_| !totals.ok).map(|desk| desk.perform(query.clone())).transpose()?;
        listed.iter().flatten().try_for_each(|listed| Paint::detect().timeline(&mut out, &listed.receipt))?;
    }
    Ok(Exit::finding_if(!totals.ok))
}

impl Totals {
    fn of(counts: &[Count]) -> Self {
        let sum = |fits: fn(&Count) -> bool| counts.iter().filter(|count| fits(count)).map(|count| count.count).sum();
        Self {
            calls: sum(|count| count.method.as_deref() == Some(Method::ToolCallRequest.as_str())),
            stops: sum(|count| matches!(count.decision.as_deref(), Some("deny" | "ask" | "defer"))),
            ungated_windows: sum(|count| count.kind == Kind::UngatedWindow.as_str()),
            ..Self::default()
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { since, calls, stops, ungated_windows, undecided_steps, .. } = self;
        let since = show::clock(*since);
        writeln!(out, "Since {since}: {calls} gated call(s), {stops} stopped, {ungated_windows} ungated window(s).")?;
        if *undecided_steps > 0 {
            writeln!(
                out,
                "{undecided_steps} step(s) got no decision, and were blocked or ran ungated; see `acs doctor`."
            )?;
        }
        if *calls == 0 {
            writeln!(out, "No call was gated. If the agent used a tool, its hooks did not run; see `acs doctor`.")?;
        }
        Ok(())
    }
}

/// Counts the steps in the audit log of which the Guardian has no record.
fn undecided(audit_log: &Path, query: &Query) -> io::Result<u64> {
    let file = match File::open(audit_log) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        opened => opened?,
    };
    BufReader::new(file).split(b'\n').try_fold(0, |count, line| {
        let event: Value = serde_json::from_slice(&line?).unwrap_or_default();
        let in_session = |prefix: &String| event["session_id"].as_str().is_none_or(|id| id.starts_with(prefix));
        let fits = matches!(event["acs_audit_event"].as_str(), Some("decision_failure" | "deny_unrecorded"))
            && event["at"].as_str().and_then(Timestamp::parse) >= query.since
            && !event["session_id"].as_str().is_some_and(|id| id.starts_with(TEST_SESSION_PREFIX))
            && query.session.as_ref().is_none_or(in_session);
        Ok(count + u64::from(fits))
    })
}
