//! How records look on a terminal. Whatever a client wrote is escaped first.

use std::io::{self, IsTerminal, Write};

use acs_core::receipt::Kind;
use acs_core::text::printable;
use acs_core::{Decision, Method, Receipt, Timestamp};
use acs_guardian::{Approval, AskedFinding};
use serde::Serialize;
use serde_json::Value;

/// Whether standard output takes colour.
#[derive(Clone, Copy)]
pub(crate) struct Paint(bool);

impl Paint {
    pub(crate) fn detect() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        Self(io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb")
    }

    fn with(self, code: u8, text: &str) -> String {
        if self.0 && !text.is_empty() { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }

    fn dim(self, text: &str) -> String {
        self.with(2, text)
    }

    /// The decision, or for other receipts what happened, in one coloured column.
    fn word(self, receipt: &Receipt) -> String {
        let (code, word) = match (receipt.decision, receipt.kind) {
            _ if receipt.alerts().next().is_some() => (31, "ALERT"),
            (Some(Decision::Allow), _) => (32, "allow"),
            (Some(Decision::Deny), _) => (31, "deny"),
            (Some(other @ (Decision::Ask | Decision::Defer | Decision::Modify)), _) => (33, other.as_str()),
            (None, Kind::UngatedWindow) => (31, "UNGATED"),
            (None, Kind::PolicyProblem) => (31, "POLICY"),
            (None, Kind::StoreProblem) => (31, "STORE"),
            (None, Kind::Step) => (31, "invalid"),
            (None, Kind::Pruning) => (36, "pruned"),
            (None, Kind::Approval | Kind::Resolution | Kind::Pause) => {
                (36, receipt.outcome.as_deref().unwrap_or_default())
            }
        };
        self.with(code, &format!("{:<9}", printable(word)))
    }

    /// One entry of the timeline: a line, and for a stop the reason below it.
    pub(crate) fn timeline(self, out: &mut impl Write, receipt: &Receipt) -> io::Result<()> {
        let mut notes: Vec<String> = receipt.rule.iter().cloned().collect();
        notes.extend(receipt.would_be.map(|decision| format!("would be {decision}")));
        notes.extend(receipt.approver.iter().map(|approver| format!("by {approver}")));
        notes.extend(receipt.repeat_of.as_ref().map(|_| "delivered again".into()));
        notes.extend(receipt.late.as_ref().map(|_| "decided too late".into()));
        notes.extend(receipt.findings.iter().flatten().cloned());
        let notes = if notes.is_empty() { String::new() } else { format!("  [{}]", printable(&notes.join(", "))) };
        writeln!(
            out,
            "{}  {}{}{}",
            self.lead(receipt),
            self.word(receipt),
            printable(&what(receipt)),
            self.dim(&notes)
        )?;
        let reason = receipt.reason.as_deref().filter(|_| receipt.decision != Some(Decision::Allow));
        for alert in receipt.alerts().filter(|alert| Some(alert.explain()) != reason) {
            writeln!(out, "    {}", alert.explain())?;
        }
        match reason {
            Some(reason) => writeln!(out, "    {}", self.dim(&printable(reason))),
            None => Ok(()),
        }
    }

    /// One receipt with everything that it binds: who, what, and under which policy.
    pub(crate) fn receipt(self, out: &mut impl Write, receipt: &Receipt) -> io::Result<()> {
        writeln!(
            out,
            "{} #{:<4} {}{}",
            self.lead(receipt),
            receipt.seq,
            self.word(receipt),
            printable(&what(receipt))
        )?;
        let policy =
            receipt.policy_hash.as_ref().map(|hash| hash.trim_start_matches("sha256:").chars().take(12).collect());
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
        writeln!(out, "    {}", self.dim(&printable(&named.collect::<Vec<_>>().join(" "))))
    }

    fn lead(self, receipt: &Receipt) -> String {
        let session: String = receipt.session_id.chars().take(8).collect();
        self.dim(&format!("{}  {}", clock(receipt.at), printable(&session)))
    }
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
    approval.operation.iter().try_for_each(|operation| row("operation", operation))?;
    // Quoted, and marked as arguments, so that none can pass for one of the other rows.
    for (name, value) in approval.arguments.as_object().into_iter().flatten() {
        row("argument", &format!("{} = {value}", Value::from(name.as_str())))?;
    }
    approval.cwd.iter().try_for_each(|cwd| row("in", cwd))?;
    row("asked by", &format!("{}, in {}", approval.principal, approval.environment))?;
    approval.account.iter().filter(|account| !account.is_empty()).try_for_each(|account| row("account", account))?;
    approval.effect.iter().try_for_each(|effect| row("effect", effect))?;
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
    let (tool, summary) = (text(&receipt.tool), text(&receipt.summary));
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
        (Kind::Pruning | Kind::PolicyProblem | Kind::StoreProblem, _) => summary,
    }
}
