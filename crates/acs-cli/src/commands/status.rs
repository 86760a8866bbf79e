//! `acs status`.

use std::io::{self, Write};

use acs_config::{Config, Size};
use acs_core::text::{printable, shorten};
use acs_guardian::local_time;
use acs_guardian::operator::CallCounts;
use acs_guardian::status::{Mode, Status};
use acs_install::AgentStatus;
use serde::Serialize;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::{enrolment, hosts, output, show};

/// The most waivers, and the most open approvals, that are shown.
const MOST_SHOWN: usize = 5;
const MAX_LINE_CHARS: usize = 200;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print it as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

#[derive(Serialize)]
struct Screen {
    /// Whether the gate is on and enforcing.
    ok: bool,
    agents: Vec<AgentStatus>,
    /// The remote Guardian, if its record is out of reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    record_at: Option<String>,
    #[serde(flatten)]
    guardian: Status,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let agents = acs_install::agents(&hosts::all())?;
    let mut screen = Screen { ok: false, agents, record_at: None, guardian: Status::default() };
    match args.records.local.config() {
        Ok(config) => screen.add_guardian(&config, &args.records),
        Err(error) => screen.guardian.problems.push(format!("{error:#}")),
    }
    screen.ok = screen.is_on() && screen.guardian.is_enforcing();
    let mut out = output::stdout();
    if args.json {
        show::json_line(&mut out, &screen)?;
    } else {
        screen.print(&mut out)?;
    }
    Ok(Exit::finding_if(!screen.ok))
}

impl Screen {
    fn add_guardian(&mut self, config: &Config, records: &RecordArgs) {
        self.record_at = records.unreached_remote(config);
        let opened = if self.record_at.is_some() { Ok(None) } else { records.open_own_if_any() };
        self.guardian = Status::of(config, opened.as_ref().ok().and_then(Option::as_ref), local_time::midnight(0));
        match opened {
            Ok(None) if self.record_at.is_none() => self.guardian.today = Some(CallCounts::default()),
            Ok(_) => {}
            Err(error) => self.guardian.problems.push(format!("{error:#}")),
        }
    }

    fn is_on(&self) -> bool {
        self.agents.iter().any(|agent| agent.gated) && self.agents.iter().all(|agent| agent.problem.is_none())
    }

    fn headline(&self) -> String {
        let guardian = &self.guardian;
        if self.agents.iter().all(|agent| !agent.gated && agent.problem.is_none()) {
            return "The gate is off: no agent is gated. Run `acs install`.".into();
        }
        if !self.is_on() || !guardian.problems.is_empty() {
            return "The gate needs mending. `acs doctor` says how.".into();
        }
        match guardian.mode {
            Mode::Enforcing => "The gate is on and enforcing.".into(),
            Mode::Observing => "The gate is only observing, since its rules say `mode = \"observe\"`.".into(),
            Mode::Paused => "The gate is paused. `acs pause off` ends that.".into(),
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let guardian = &self.guardian;
        writeln!(out, "{}\n", self.headline())?;
        section(out, "Problems", guardian.problems.clone())?;
        section(out, "Agents", or_none(self.agents.iter().map(agent).collect()))?;
        if let Some(company) = &guardian.company {
            section(
                out,
                "Company",
                [format!("enrolled {}", enrolment::identity(company)), enrolment::contact(company)],
            )?;
        }
        section(out, "Paused", guardian.paused_until.map(|until| format!("until {}", local_time::full(until))))?;
        section(out, "Record", self.record_at.as_ref().map(|url| format!("at {url}; --token-file reads it")))?;
        if let Some(counts) = &guardian.today {
            section(out, "Today", [today(counts)])?;
            let waiting = guardian.waiting.iter().map(show::asked_call).collect();
            section(out, "Waiting", latest(waiting, "acs approvals"))?;
            let mut allowed: Vec<String> = guardian.waivers.iter().map(show::waiver).collect();
            if allowed.is_empty() && counts.asked > 0 {
                allowed.push("none; `acs allow last` ends a needless question".to_owned());
            }
            section(out, "Allowed", latest(allowed, "acs allow --list"))?;
        }
        section(out, "Store", guardian.store_bytes.map(|bytes| Size(bytes).to_string()))?;
        section(out, "Saves", [format!("{}, which take {}", guardian.saves, Size(guardian.saves_bytes))])
    }
}

/// Lines with a label before the first.
fn section(out: &mut impl Write, mut label: &str, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    for line in lines {
        writeln!(out, "{label:<9} {}", printable(&line))?;
        label = "";
    }
    Ok(())
}

fn or_none(lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() { vec!["none".to_owned()] } else { lines }
}

/// The last few of `lines`, and the command that shows them all.
fn latest(lines: Vec<String>, command: &str) -> Vec<String> {
    let others = lines.len().saturating_sub(MOST_SHOWN);
    let mut shown: Vec<String> = lines[others..].iter().map(|line| shorten(line, MAX_LINE_CHARS).into()).collect();
    if others > 0 {
        shown.push(format!("and {others} more: see `{command}`"));
    }
    or_none(shown)
}

fn agent(agent: &AgentStatus) -> String {
    let state = match (&agent.problem, agent.last_gated) {
        (Some(problem), _) => problem.clone(),
        (None, _) if !agent.gated => format!("not gated; `acs install {}` gates it", agent.id),
        (None, Some(at)) => format!("gated, last on {}", local_time::full(at)),
        (None, None) => "gated, no call yet".to_owned(),
    };
    format!("{}: {state}", agent.name)
}

fn today(CallCounts { passed, asked, denied, saved, would_stop, .. }: &CallCounts) -> String {
    let counts = format!("{passed} passed, {asked} asked, {denied} denied, {saved} saved");
    if *would_stop > 0 { format!("{counts}; {would_stop} would have been stopped") } else { counts }
}
