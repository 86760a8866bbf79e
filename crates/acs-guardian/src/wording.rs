//! A receipt in words, for the terminal and for the console. The text is a client's, and is not escaped here.

use acs_core::receipt::{Kind, Note};
use acs_core::{Decision, Method, Receipt};

use crate::local_time;
use crate::operator::{CallOutcome, LogEntry};

/// What colour a headline has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// It went through.
    Passed,
    /// It needed a person, or would have.
    Asked,
    /// It was stopped, or something is wrong.
    Stopped,
    /// It is no decision.
    Neutral,
}

/// The decision, or for other receipts what happened, in one word.
#[must_use]
pub fn headline(receipt: &Receipt) -> (Tone, &str) {
    match (receipt.decision, receipt.kind) {
        _ if receipt.alerts().next().is_some() => (Tone::Stopped, "ALERT"),
        (Some(Decision::Allow), _) if !receipt.observed_stops().is_empty() => (Tone::Asked, "observed"),
        (Some(Decision::Allow), _) => (Tone::Passed, "allow"),
        (Some(Decision::Deny), _) => (Tone::Stopped, "deny"),
        (Some(other @ (Decision::Ask | Decision::Defer | Decision::Modify)), _) => (Tone::Asked, other.as_str()),
        (None, Kind::UngatedWindow) => (Tone::Stopped, "UNGATED"),
        (None, Kind::PolicyProblem) => (Tone::Stopped, "POLICY"),
        (None, Kind::StoreProblem) => (Tone::Stopped, "STORE"),
        (None, Kind::Step) => (Tone::Stopped, "invalid"),
        (None, Kind::Pruning) => (Tone::Neutral, "pruned"),
        (None, Kind::Approval | Kind::Resolution | Kind::Pause | Kind::Undo | Kind::Change) => {
            (Tone::Neutral, receipt.outcome.as_deref().unwrap_or_default())
        }
    }
}

/// What it is about, in a line.
#[must_use]
pub fn what(receipt: &Receipt) -> String {
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let tool = text(&receipt.tool);
    let summary = text(&receipt.summary);
    let until = receipt.until.map(|until| format!(" until {}", local_time::full(until))).unwrap_or_default();
    match (receipt.kind, receipt.step()) {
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
                local_time::full(window.from),
                local_time::full(window.to),
                window.cause
            )
        }),
        (Kind::Undo | Kind::Change | Kind::Pruning | Kind::PolicyProblem | Kind::StoreProblem, _) => summary,
    }
}

/// `NAME` for `NAME:3f9a1c0b`, as our adapters name themselves.
#[must_use]
pub fn agent(receipt: &Receipt) -> Option<&str> {
    let id = receipt.agent_id.as_deref()?;
    let is_hash = |end: &str| end.len() == 8 && end.bytes().all(|digit| digit.is_ascii_hexdigit());
    Some(id.rsplit_once(':').filter(|(_, end)| is_hash(end)).map_or(id, |(name, _)| name))
}

/// The project of its step, or else the working directory.
#[must_use]
pub fn project(receipt: &Receipt) -> Option<&str> {
    receipt.project.as_deref().or(receipt.cwd.as_deref())
}

/// Its rules, who answered, and whatever else is worth a word.
#[must_use]
pub fn notes(entry: &LogEntry) -> Vec<String> {
    let receipt = &entry.receipt;
    let mut notes: Vec<String> = receipt.rule.iter().chain(receipt.other_rules.iter().flatten()).cloned().collect();
    let observed = receipt.observed_stops();
    for stop in &observed {
        let is_named = Some(&stop.rule) == receipt.rule.as_ref();
        let rule = if is_named { String::new() } else { format!("{} ", stop.rule) };
        notes.push(format!("{rule}would be {}", stop.decision));
    }
    if receipt.decision == Some(Decision::Ask) && entry.outcome.is_some_and(CallOutcome::has_run) {
        notes.push("approved at the prompt".into());
    }
    let approver = receipt.approver.as_ref().or(entry.answered_by.as_ref());
    match (approver, &receipt.approval) {
        (Some(approver), Some(id)) if receipt.would_be.is_some() => {
            notes.push(format!("approved by {approver} as {id}"))
        }
        (Some(approver), _) => notes.push(format!("by {approver}")),
        (None, _) => {}
    }
    if receipt.repeat_of.is_some() {
        notes.push("delivered again".into());
    }
    if receipt.late.is_some() {
        notes.push("decided too late".into());
    }
    // Parallel calls have it all the time.
    let is_noise = |finding: &&String| *finding == Note::ChainMismatch.as_str();
    notes.extend(receipt.findings.iter().flatten().filter(|finding| !is_noise(finding)).cloned());
    notes
}
