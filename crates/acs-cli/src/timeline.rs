//! How the record looks on a terminal. Whatever a client wrote is escaped first.
//!
//! The text always has colour. Write it to [`crate::show::stdout`], which takes that out where it is not wanted.

use std::collections::HashMap;
use std::io::{self, Write};

use acs_core::receipt::Kind;
use acs_core::text::printable;
use acs_core::{Decision, Method, Receipt};
use acs_guardian::local_time;
use acs_guardian::operator::{CallOutcome, LogEntry};
use acs_guardian::record::OWN_SESSION;
use acs_guardian::wording::{self, Tone, agent, notes, project, what};
use anstyle::{AnsiColor, Style};

const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();
const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
/// The most programs, and the most hosts, that are named below a call which was cut.
const MOST_NAMED: usize = 30;

/// Writes entries, with a heading wherever the day or the agent's session changes.
#[derive(Default)]
pub(crate) struct Timeline {
    day: Option<String>,
    session: Option<String>,
    /// Whether its entries are bare receipts, which do not say what became of a call.
    lacks_outcomes: bool,
}

impl Timeline {
    /// The same timeline, for entries that are bare receipts.
    pub(crate) fn without_outcomes(self) -> Self {
        Self { lacks_outcomes: true, ..self }
    }

    /// Writes `entries`, which are oldest first, with those of each day put together by session.
    pub(crate) fn write_grouped(&mut self, out: &mut impl Write, entries: &[LogEntry]) -> io::Result<()> {
        let mut groups: Vec<Vec<&LogEntry>> = Vec::new();
        let mut places = HashMap::new();
        for entry in entries {
            let place =
                *places.entry((local_time::day(entry.receipt.at), &entry.agent_session)).or_insert(groups.len());
            if place == groups.len() {
                groups.push(Vec::new());
            }
            groups[place].push(entry);
        }
        groups.into_iter().flatten().try_for_each(|entry| self.write(out, entry))
    }

    /// One line, and for a stop the reason below it.
    pub(crate) fn write(&mut self, out: &mut impl Write, entry: &LogEntry) -> io::Result<()> {
        self.write_headings(out, entry)?;
        let receipt = &entry.receipt;
        let time = local_time::time_of_day(receipt.at);
        let project = project(receipt).and_then(|project| project.rsplit('/').find(|name| !name.is_empty()));
        let lead: Vec<&str> = [Some(time.as_str()), agent(receipt), project].into_iter().flatten().collect();
        let lead = styled(DIM, &printable(&lead.join("  ")));
        let mut what = what(receipt);
        if receipt.is_step(Method::ToolCallRequest) && !self.lacks_outcomes {
            what = format!("{:<8}  {what}", entry.outcome.map_or("-", CallOutcome::as_str));
        }
        let notes = notes(entry);
        let notes = if notes.is_empty() { String::new() } else { format!("  [{}]", printable(&notes.join(", "))) };
        writeln!(out, "  {lead}  {}{}{}", word(receipt), printable(&what), styled(DIM, &notes))?;

        let was_approved = receipt.decision == Some(Decision::Ask) && entry.outcome.is_some_and(CallOutcome::has_run);
        let is_stop = receipt.decision != Some(Decision::Allow) && receipt.kind != Kind::Approval && !was_approved;
        let reason = receipt.reason.as_deref().filter(|_| is_stop);
        for alert in receipt.alerts().filter(|alert| Some(alert.explain()) != reason) {
            writeln!(out, "      {}", alert.explain())?;
        }
        for line in names_cut_off(receipt).as_deref().into_iter().chain(reason) {
            writeln!(out, "      {}", styled(DIM, &printable(line)))?;
        }
        Ok(())
    }

    fn write_headings(&mut self, out: &mut impl Write, entry: &LogEntry) -> io::Result<()> {
        let receipt = &entry.receipt;
        let day = local_time::day(receipt.at);
        let is_new_day = self.day.as_ref() != Some(&day);
        if !is_new_day && self.session.as_ref() == Some(&entry.agent_session) {
            return Ok(());
        }
        if self.day.is_some() {
            writeln!(out)?;
        }
        if is_new_day {
            writeln!(out, "{}", styled(BOLD, &format!("{day} ({})", local_time::zone(receipt.at))))?;
        }
        self.day = Some(day);
        self.session = Some(entry.agent_session.clone());

        if entry.agent_session == OWN_SESSION {
            return writeln!(out, "The gate itself");
        }
        if entry.agent_session.starts_with(OWN_SESSION) {
            return writeln!(out, "The gate itself{}", printable(&whose(receipt)));
        }
        let of_agent = agent(receipt).map(|agent| format!(" of {agent}")).unwrap_or_default();
        let in_project = project(receipt).map(|project| format!(" in {project}")).unwrap_or_default();
        writeln!(
            out,
            "Session {}{}",
            short_id(&entry.agent_session),
            printable(&(of_agent + &in_project + &whose(receipt)))
        )
    }
}

/// One receipt with everything that it binds: who, what, and under which policy.
pub(crate) fn receipt(out: &mut impl Write, receipt: &Receipt) -> io::Result<()> {
    let utc = receipt.at.to_string()[..19].replace('T', " ");
    let lead = styled(DIM, &format!("{utc}Z  {}", short_id(&receipt.session_id)));
    writeln!(out, "{lead} #{:<4} {}{}", receipt.seq, word(receipt), printable(&what(receipt)))?;
    let policy = receipt.policy_hash.as_ref().map(|hash| hash.trim_start_matches("sha256:").chars().take(12).collect());
    let facts = [
        ("principal", &receipt.principal),
        ("device", &receipt.device),
        ("approver", &receipt.approver),
        ("rule", &receipt.rule),
        ("approval", &receipt.approval),
        ("effect", &receipt.effect),
        ("outcome", &receipt.outcome),
        ("policy", &policy),
    ];
    let named = facts.iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
    writeln!(out, "    {}", styled(DIM, &printable(&named.collect::<Vec<_>>().join(" "))))
}

/// `, by ann on dev_3f9a1c0b7e225d41`, for what an enrolled device did.
fn whose(receipt: &Receipt) -> String {
    let (Some(person), Some(device)) = (&receipt.principal, &receipt.device) else { return String::new() };
    if !device.starts_with("dev_") {
        return String::new();
    }
    let unverified = if receipt.unverified.is_some() { " (unverified)" } else { "" };
    format!(", by {person}{unverified} on {device}")
}

fn styled(style: Style, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}

fn short_id(session_id: &str) -> String {
    printable(&session_id.chars().take(8).collect::<String>()).into_owned()
}

/// `Also runs scp. Contacts db.example.com.`, for what a call's summary has lost to its cut.
fn names_cut_off(receipt: &Receipt) -> Option<String> {
    let summary = receipt.summary.as_deref().filter(|summary| summary.contains('…'))?;
    let mut sentences = Vec::new();
    for (start, names) in [("Also runs", &receipt.programs), ("Contacts", &receipt.hosts)] {
        let mut lost: Vec<String> = names.iter().flatten().filter(|name| !summary.contains(*name)).cloned().collect();
        if lost.len() > MOST_NAMED {
            let others = lost.drain(MOST_NAMED..).count();
            lost.push(format!("and {others} more"));
        }
        if !lost.is_empty() {
            sentences.push(format!("{start} {}.", lost.join(", ")));
        }
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// The decision, or for other receipts what happened, in one coloured column.
fn word(receipt: &Receipt) -> String {
    let (tone, word) = wording::headline(receipt);
    let style = match tone {
        Tone::Passed => GREEN,
        Tone::Asked => YELLOW,
        Tone::Stopped => RED,
        Tone::Neutral => CYAN,
    };
    styled(style, &format!("{:<9}", printable(word)))
}
