//! What several commands print. Whatever a client wrote is escaped first.

use std::io::{self, Write};

use acs_config::secret::LOCAL_KEY_ID;
use acs_core::text::{printable, printable_json};
use acs_guardian::local_time;
use acs_guardian::operator::Waiver;
use acs_guardian::{Approval, AskedFinding};
use serde::Serialize;
use serde_json::Value;

/// Standard output, which loses its colours in a pipe or under `NO_COLOR`. JSON has none, and so goes out untouched.
pub(crate) fn stdout(has_colour: bool) -> Box<dyn Write> {
    if has_colour { Box::new(anstream::stdout()) } else { Box::new(io::stdout()) }
}

/// Writes `value` as one line of JSON.
pub(crate) fn json_line(out: &mut impl Write, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(out, "{}", printable_json(&serde_json::to_string(value)?))?)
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
    // On a laptop, `production` is only the setting's default, and the one who asked is the one who reads.
    if approval.key_owner != LOCAL_KEY_ID || approval.environment != "production" {
        row("asked by", &format!("{}, in {}", approval.principal, approval.environment))?;
    } else if approval.principal != LOCAL_KEY_ID {
        row("asked by", &approval.principal)?;
    }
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
    for finding in &approval.findings {
        row("rule", &rule_and_subject(finding))?;
    }
    row("reason", &approval.reason)
}

/// `git.drop-stash: git stash drop`.
pub(crate) fn rule_and_subject(AskedFinding { rule, subject, .. }: &AskedFinding) -> String {
    if subject.is_empty() { rule.clone() } else { format!("{rule}: {subject}") }
}

/// An approval's call and project, in a line.
pub(crate) fn asked_call(approval: &Approval) -> String {
    let Approval { id, tool, summary, project, .. } = approval;
    printable(&format!("{id}  {tool}  {summary}  (in {project})")).into_owned()
}

/// A waiver in a line.
pub(crate) fn waiver(waiver: &Waiver) -> String {
    let Waiver { id, tool, summary, project, until, .. } = waiver;
    let end = until.map_or("no end".to_owned(), |until| format!("until {}", local_time::full(until)));
    printable(&format!("{id}  {tool}  {summary}  (in {project}, {end})")).into_owned()
}
