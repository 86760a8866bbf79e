//! `acs check`: what the policy says to one call. Nothing is run and nothing is recorded.

use std::io::{self, Write};

use acs_core::text;
use acs_policy::{Finding, Ruling, Verdict};
use anyhow::Context;
use serde_json::{Map, Value, json};

use crate::exit::Exit;
use crate::rule_source::RuleSource;
use crate::trial::Trial;
use crate::{call, hosts};

const MOST_SAVED_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A shell command, in quotes
    #[arg(required_unless_present = "tool", conflicts_with = "tool")]
    command: Option<String>,
    /// Check a call to this tool instead
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments, as a JSON object
    #[arg(long, value_name = "JSON", requires = "tool", conflicts_with = "command")]
    input: Option<String>,
    /// Describe the call as this agent's hook would [default: guard every agent's settings]
    #[arg(long, value_name = "AGENT", value_parser = hosts::names())]
    agent: Option<String>,
    /// Judge by the text alone, as a shared Guardian does, and look at no file
    #[arg(long)]
    text_only: bool,
    /// Print the verdict and the facts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: RuleSource,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (rules, config) = args.source.open()?;
    let agent = args.agent.as_deref().and_then(hosts::find);
    let call = match args.tool {
        Some(tool) => {
            let input: Map<String, Value> = serde_json::from_str(args.input.as_deref().unwrap_or("{}"))
                .context(r#"--input must be a JSON object, such as '{"path": "notes.txt"}'"#)?;
            call::tool(&config, agent, &tool, Value::Object(input))?
        }
        None => call::shell(&config, agent, &args.command.unwrap_or_default())?,
    };
    let is_beside_remote = args.source.is_beside_remote(&config);
    let Trial { verdict, facts, saved, notes } = Trial::run(&config, &rules, &call, !args.text_only, is_beside_remote)?;

    let mut out = crate::output::stdout();
    if args.json {
        let mut report = as_json(&verdict);
        report["facts"] = json!(facts);
        report["saves"] = json!(saved);
        report["notes"] = json!(notes);
        crate::show::json_line(&mut out, &report)?;
    } else {
        write_verdict(&mut out, &verdict)?;
        notes.iter().try_for_each(|note| writeln!(out, "{}", text::printable(note)))?;
        write_facts(&mut out, facts.lines())?;
        write_facts(&mut out, saved_lines(saved))?;
    }
    Ok(Exit::finding_if(verdict.ruling.stops()))
}

pub(super) fn as_json(verdict: &Verdict) -> Value {
    let finding = |finding: &Finding| {
        json!({
            "decision": finding.ruling.as_str(),
            "rule": finding.rule.as_ref().map(|rule| &rule.rule_id),
            "policy": finding.rule.as_ref().map(|rule| &rule.policy_id),
            "subject": finding.subject,
            "lifted": finding.is_lifted,
        })
    };
    json!({
        "decision": verdict.ruling.as_str(),
        "rule": verdict.rule.as_ref().map(|rule| &rule.rule_id),
        "policy": verdict.rule.as_ref().map(|rule| &rule.policy_id),
        "code": verdict.code,
        "reason": verdict.reason,
        "findings": verdict.findings.iter().map(finding).collect::<Vec<_>>(),
        "effect": effect(verdict),
        "set_aside": verdict.set_aside.as_ref().map(|ruling| ruling.as_str()),
    })
}

/// A call that is denied has none.
fn effect(verdict: &Verdict) -> Option<&str> {
    let effect = verdict.effect.as_ref()?;
    (verdict.ruling != Ruling::Deny).then_some(&effect.key)
}

fn write_verdict(out: &mut impl Write, verdict: &Verdict) -> io::Result<()> {
    write!(out, "{}", verdict.ruling.as_str())?;
    if let Some(ruling) = &verdict.set_aside {
        write!(out, " (observe mode; otherwise {})", ruling.as_str())?;
    }
    if let Some(rule) = &verdict.rule {
        let code = verdict.code.as_ref().map(|code| format!(", {code}")).unwrap_or_default();
        write!(
            out,
            ": {} ({}{code})\n{}",
            text::printable(&rule.rule_id),
            rule.policy_id,
            text::printable(&verdict.reason)
        )?;
    }
    if let Some(key) = effect(verdict) {
        write!(out, "\nEffect: {}", text::printable(key))?;
    }
    writeln!(out)
}

fn saved_lines(mut names: Vec<String>) -> Vec<(String, String)> {
    if names.len() > MOST_SAVED_SHOWN {
        let others = names.drain(MOST_SAVED_SHOWN..).count();
        names.push(format!("and {others} more"));
    }
    names.into_iter().map(|name| ("save".to_owned(), name)).collect()
}

fn write_facts(out: &mut impl Write, lines: Vec<(String, String)>) -> io::Result<()> {
    for (label, fact) in lines {
        writeln!(out, "  {label:<11} {}", text::printable(&text::shorten(&fact, 200)))?;
    }
    Ok(())
}
