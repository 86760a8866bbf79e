//! How records look on a terminal. Whatever a client wrote is escaped first.
//!
//! The text always has colour. Write it to [`stdout`], which takes that out where it is not wanted.

use std::io::{self, Write};

use acs_core::receipt::Kind;
use acs_core::text::printable;
use acs_core::{Decision, Method, Receipt, Timestamp};
use acs_guardian::{Approval, AskedFinding};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::Value;

const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();
const DIM: Style = Style::new().dimmed();

/// Standard output, which loses its colours in a pipe or under `NO_COLOR`. JSON has none, and so goes out untouched.
pub(crate) fn stdout(has_colour: bool) -> Box<dyn Write> {
    if has_colour { Box::new(anstream::stdout()) } else { Box::new(io::stdout()) }
}

fn styled(style: Style, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}

/// The decision, or for other receipts what happened, in one coloured column.
fn word(receipt: &Receipt) -> String {
    let (style, word) = match (receipt.decision, receipt.kind) {
        _ if receipt.alerts().next().is_some() => (RED, "ALERT"),
        (Some(Decision::Allow), _) => (GREEN, "allow"),
        (Some(Decision::Deny), _) => (RED, "deny"),
        (Some(other @ (Decision::Ask | Decision::Defer | Decision::Modify)), _) => (YELLOW, other.as_str()),
        (None, Kind::UngatedWindow) => (RED, "UNGATED"),
        (None, Kind::PolicyProblem) => (RED, "POLICY"),
        (None, Kind::StoreProblem) => (RED, "STORE"),
        (None, Kind::Step) => (RED, "invalid"),
        (None, Kind::Pruning) => (CYAN, "pruned"),
        (None, Kind::Approval | Kind::Resolution | Kind::Pause | Kind::Undo) => {
            (CYAN, receipt.outcome.as_deref().unwrap_or_default())
        }
    };
    styled(style, &format!("{:<9}", printable(word)))
}

/// One entry of the timeline: a line, and for a stop the reason below it.
pub(crate) fn timeline(out: &mut impl Write, receipt: &Receipt) -> io::Result<()> {
    let mut notes: Vec<String> = receipt.rule.iter().cloned().collect();
    notes.extend(receipt.would_be.map(|decision| format!("would be {decision}")));
    notes.extend(receipt.approver.iter().map(|approver| format!("by {approver}")));
    if receipt.repeat_of.is_some() {
        notes.push("delivered again".into());
    }
    if receipt.late.is_some() {
        notes.push("decided too late".into());
    }
    notes.extend(receipt.findings.iter().flatten().cloned());
    let notes = if notes.is_empty() { String::new() } else { format!("  [{}]", printable(&notes.join(", "))) };
    writeln!(out, "{}  {}{}{}", lead(receipt), word(receipt), printable(&what(receipt)), styled(DIM, &notes))?;
    let reason = if receipt.decision == Some(Decision::Allow) { None } else { receipt.reason.as_deref() };
    for alert in receipt.alerts().filter(|alert| Some(alert.explain()) != reason) {
        writeln!(out, "    {}", alert.explain())?;
    }
    match reason {
        Some(reason) => writeln!(out, "    {}", styled(DIM, &printable(reason))),
        None => Ok(()),
    }
}

/// One receipt with everything that it binds: who, what, and under which policy.
pub(crate) fn receipt(out: &mut impl Write, receipt: &Receipt) -> io::Result<()> {
    writeln!(out, "{} #{:<4} {}{}", lead(receipt), receipt.seq, word(receipt), printable(&what(receipt)))?;
    let policy = receipt.policy_hash.as_ref().map(|hash| hash.trim_start_matches("sha256:").chars().take(12).collect());
    let facts = [
        ("principal", &receipt.principal),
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

fn lead(receipt: &Receipt) -> String {
    let session: String = receipt.session_id.chars().take(8).collect();
    styled(DIM, &format!("{}  {}", clock(receipt.at), printable(&session)))
}

/// `2026-12-25 09:05:57Z`.
pub(crate) fn clock(at: Timestamp) -> String {
    format!("{}Z", at.to_string()[..19].replace('T', " "))
}

/// Writes `value` as one line of JSON.
pub(crate) fn json_line(out: &mut impl Write, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string(value)?)?)
}

/// The exact action that an approval is about.
pub(crate) fn action(out: &mut impl Write, approval: &Approval) -> io::Result<()> {
    let mut row = |name: &str, value: &str| writeln!(out, "  {:<12} {}", printable(name), printable(value));
    row("tool", &approval.tool)?;
    if let Some(operation) = &approval.operation {
        row("operation", operation)?;
    }
    // Quoted, and marked as arguments, so that none can pass for one of the other rows.
    for (name, value) in approval.arguments.as_object().into_iter().flatten() {
        row("argument", &format!("{} = {value}", Value::from(name.as_str())))?;
    }
    if let Some(cwd) = &approval.cwd {
        row("in", cwd)?;
    }
    row("asked by", &format!("{}, in {}", approval.principal, approval.environment))?;
    if let Some(account) = &approval.account
        && !account.is_empty()
    {
        row("account", account)?;
    }
    if let Some(effect) = &approval.effect {
        row("effect", effect)?;
    }
    if approval.findings.is_empty() {
        row("rule", approval.rule.as_deref().unwrap_or("none"))?;
    }
    for AskedFinding { rule, subject, .. } in &approval.findings {
        row("rule", &if subject.is_empty() { rule.clone() } else { format!("{rule}: {subject}") })?;
    }
    row("reason", &approval.reason)
}

fn what(receipt: &Receipt) -> String {
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let tool = text(&receipt.tool);
    let summary = text(&receipt.summary);
    let until = receipt.until.map(|until| format!(" until {}", clock(until))).unwrap_or_default();
    match (receipt.kind, receipt.method.as_deref().and_then(Method::parse)) {
        (Kind::Step, Some(Method::ToolCallRequest)) => format!("{tool}  {summary}"),
        (Kind::Step, Some(Method::ToolCallResult)) => {
            let status = receipt.exit_status.map_or("result", |status| status.as_str());
            let outcome = receipt.outcome.as_ref().map(|outcome| format!(", {outcome}")).unwrap_or_default();
            format!("{tool} result: {status}{outcome}")
        }
        (Kind::Step, _) => {
            format!("{} {summary}", text(&receipt.method).trim_start_matches("steps/")).trim_end().into()
        }
        (Kind::Approval, _) => format!("{}{until}  {tool}  {summary}", text(&receipt.approval)),
        (Kind::Resolution, _) => format!("effect {}", text(&receipt.effect)),
        (Kind::Pause, _) => format!("enforcement{until}"),
        (Kind::UngatedWindow, _) => receipt.window.as_ref().map_or(summary, |window| {
            format!(
                "{} step(s) ran with no decision, {} to {}: {}",
                window.steps,
                clock(window.from),
                clock(window.to),
                window.cause
            )
        }),
        (Kind::Undo | Kind::Pruning | Kind::PolicyProblem | Kind::StoreProblem, _) => summary,
    }
}
