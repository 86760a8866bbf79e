//! `acs report`: a headless agent exits 0 even when it was blocked, so this gives a run its exit code.

use std::collections::{HashSet, VecDeque};
use std::io::{self, BufRead, Write};
use std::path::Path;

use acs_client::probe::TEST_SESSION_PREFIX;
use acs_config::audit_log;
use acs_core::receipt::{Alert, Kind};
use acs_core::{Decision, Method, Receipt, Timestamp};
use acs_guardian::local_time;
use acs_guardian::operator::{CountRecords, Listed, LogEntry, OperatorClient};
use acs_guardian::{ApprovalState, Query};
use anyhow::{Context, ensure};
use serde::Serialize;

use crate::exit::Exit;
use crate::output::Output;
use crate::records::RecordArgs;
use crate::timeline::Timeline;
use crate::{filter, output, show};

/// How many entries of each kind of finding are listed below the totals.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// When the run began: today, yesterday, an age such as 2h, a UTC date, an RFC 3339 time or Unix seconds
    #[arg(long, value_name = "TIME", value_parser = local_time::parse)]
    since: Timestamp,
    /// Only this session and those that resume it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print the totals as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

#[derive(Default, Serialize)]
struct Totals {
    since: Timestamp,
    calls: u64,
    stops: u64,
    /// Asks that the host's own prompt let run. They are no stops.
    ran_after_ask: u64,
    /// Calls that a rule would have stopped, but for observe mode or a pause. They do not fail the run.
    would_stop: u64,
    /// Decisions that did not take effect, and losses of the store.
    alerts: u64,
    ungated_windows: u64,
    /// From the adapters' audit log: a Guardian that never came back has no record of these.
    undecided_steps: u64,
    ok: bool,
}

/// The totals, and the latest receipts of each kind of finding.
#[derive(Default)]
struct Report {
    totals: Totals,
    alerts: Latest,
    stops: Latest,
    windows: Latest,
    observed: Latest,
}

/// How many receipts there were, and the last [`LISTED`] of them.
#[derive(Default)]
struct Latest {
    count: u64,
    entries: VecDeque<LogEntry>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.records.local.config()?;
    let mut query = Query::default();
    query.since = Some(args.since);
    query.session = args.session;
    query.without_tests = true;
    query.snapshot = true;
    let audit_log = config.layout().audit_log();
    let undecided_steps =
        undecided(&audit_log, &query).with_context(|| format!("cannot read {}", audit_log.display()))?;

    let mut report = Report::default();
    if let Some(url) = args.records.unreached_remote(&config) {
        let problem = format!(
            "your hooks use the remote Guardian {url}, so the run's record is not on this machine. Pass --guardian \
             and --token-file, or name a store with --store"
        );
        // A step that got no decision fails the run, whatever that record holds.
        ensure!(undecided_steps > 0, problem);
        writeln!(output::stderr(), "note: {problem}")?;
    } else if let Some(operator) = args.records.open_own_if_any()? {
        report.read(&operator, &query)?;
    }
    let totals = &mut report.totals;
    totals.since = args.since;
    totals.undecided_steps = undecided_steps;
    totals.ok = totals.calls > 0 && totals.stops + totals.alerts + totals.ungated_windows + undecided_steps == 0;

    let mut out = Output(show::stdout(!args.json));
    if args.json {
        show::json_line(&mut out, &report.totals)?;
    } else {
        report.print(&mut out)?;
    }
    Ok(Exit::finding_if(!report.totals.ok))
}

impl Report {
    fn read(&mut self, operator: &OperatorClient, run: &Query) -> anyhow::Result<()> {
        // The store can count these without reading each.
        let mut query = run.clone();
        query.without_tests = false;
        query.except_session = Some(TEST_SESSION_PREFIX.into());
        let counts = operator.perform(CountRecords { query, ruled: false })?;
        let calls = counts.iter().filter(|count| count.method.as_deref() == Some(Method::ToolCallRequest.as_str()));
        self.totals.calls = calls.map(|count| count.count).sum();

        let ran = self.read_what_ran_anyway(operator, run)?;
        let mut observed = HashSet::new();
        for decision in [Decision::Deny, Decision::Ask, Decision::Defer] {
            let mut query = run.clone();
            query.decision = Some(decision);
            query.observed = true;
            filter::each(operator, query, |listed| {
                let receipt = &listed.receipt;
                let request = receipt.repeat_of.as_ref().or(receipt.request_id.as_ref());
                let has_run = request.is_some_and(|id| ran.contains(&call_name(receipt, id)));
                if receipt.decision == Some(decision) && !has_run && receipt.alerts().next().is_none() {
                    self.stops.add(listed);
                }
                let is_observed = receipt.repeat_of.is_none() && !receipt.observed_stops().is_empty();
                if is_observed && observed.insert(listed.position) {
                    self.observed.add(listed);
                }
                Ok(())
            })?;
        }
        for (kind, latest) in [(Kind::UngatedWindow, &mut self.windows), (Kind::StoreProblem, &mut self.alerts)] {
            let mut query = run.clone();
            query.kind = Some(kind);
            filter::each(operator, query, |listed| {
                latest.add(listed);
                Ok(())
            })?;
        }
        self.totals.stops = self.stops.count;
        self.totals.would_stop = self.observed.count;
        self.totals.alerts = self.alerts.count;
        self.totals.ungated_windows = self.windows.count;
        Ok(())
    }

    /// Notes the results with an alert, and returns the calls that ran after an ask or a deny.
    fn read_what_ran_anyway(&mut self, operator: &OperatorClient, run: &Query) -> anyhow::Result<HashSet<String>> {
        let mut query = run.clone();
        query.ran_anyway = true;
        let mut ran = HashSet::new();
        filter::each(operator, query, |listed| {
            let receipt = &listed.receipt;
            let after_ask = receipt.outcome.as_deref() == Some(ApprovalState::RanAfterAsk.as_str());
            if after_ask || receipt.alerts().any(|alert| alert == Alert::RanAfterDeny) {
                ran.extend(receipt.request_id_ref.as_ref().map(|id| call_name(receipt, id)));
            }
            self.totals.ran_after_ask += u64::from(after_ask);
            if receipt.alerts().next().is_some() {
                self.alerts.add(listed);
            }
            Ok(())
        })?;
        Ok(ran)
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Totals { since, calls, stops, ran_after_ask, alerts, ungated_windows, undecided_steps, .. } = self.totals;
        writeln!(
            out,
            "Since {}: {calls} gated call(s), {stops} stopped, {ungated_windows} ungated window(s), {alerts} alert(s).",
            local_time::full(since)
        )?;
        if ran_after_ask > 0 {
            writeln!(out, "{ran_after_ask} call(s) ran after the agent's own prompt had asked.")?;
        }
        if self.observed.count > 0 {
            writeln!(out, "{} call(s) would have been stopped, but for observe mode or a pause.", self.observed.count)?;
        }
        if undecided_steps > 0 {
            writeln!(
                out,
                "{undecided_steps} step(s) got no decision, and were blocked or ran ungated; see `acs doctor`."
            )?;
        }
        if calls == 0 {
            writeln!(out, "No call was gated. If the agent used a tool, its hooks did not run; see `acs doctor`.")?;
        }
        let kinds = [&self.alerts, &self.stops, &self.windows, &self.observed];
        let mut entries: Vec<LogEntry> = kinds.iter().flat_map(|latest| &latest.entries).cloned().collect();
        entries.sort_by_key(|entry| entry.position);
        entries.dedup_by_key(|entry| entry.position);
        Timeline::default().without_outcomes().write_grouped(out, &entries)?;
        let left_out: u64 = kinds.iter().map(|latest| latest.count - latest.entries.len() as u64).sum();
        if left_out > 0 {
            writeln!(out, "{left_out} more are left out; `acs log --since {since}` shows them all.")?;
        }
        Ok(())
    }
}

impl Latest {
    fn add(&mut self, listed: &Listed) {
        self.count += 1;
        if self.entries.len() == LISTED {
            self.entries.pop_front();
        }
        self.entries.push_back(LogEntry::new(listed.position, listed.receipt.clone()));
    }
}

/// A request's id is unique only in its session, and is the same in either letter case.
fn call_name(receipt: &Receipt, request_id: &str) -> String {
    format!("{} {}", receipt.session_id, request_id.to_lowercase())
}

/// Counts the steps in the audit log of which the Guardian has no record.
fn undecided(path: &Path, query: &Query) -> io::Result<u64> {
    let lines = match audit_log::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        opened => opened?,
    };
    let mut count = 0_u64;
    for line in lines.split(b'\n') {
        let line = audit_log::Line::parse(&line?);
        if is_about_run(&line, query) {
            count = count.saturating_add(line.undecided_steps());
        }
    }
    Ok(count)
}

/// A line that names no session may be about any.
fn is_about_run(line: &audit_log::Line, run: &Query) -> bool {
    if Some(line.at) < run.since {
        return false;
    }
    let Some(id) = &line.session_id else { return true };
    !id.starts_with(TEST_SESSION_PREFIX) && run.session.as_ref().is_none_or(|prefix| id.starts_with(prefix))
}
