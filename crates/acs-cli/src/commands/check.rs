//! `acs check`: what the policy says to one call. Nothing is run and nothing is recorded.

use std::io::{self, Write};

use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_config::Config;
use acs_core::call::ToolCall;
use acs_core::{CallContext, Method, text};
use acs_disk::Inspector;
use acs_guardian::fleet::Membership;
use acs_guardian::local;
use acs_policy::{Finding, Policy, Rules, Ruling, Sources, Step, Verdict};
use acs_shell::Disk;
use anyhow::Context;
use serde_json::{Map, Value, json};

use crate::call::{self, Described};
use crate::exit::Exit;
use crate::hosts;
use crate::rule_source::RuleSource;

const TIME_TO_LOOK: Duration = Duration::from_secs(5);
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
    let Described { payload, context } = match args.tool {
        Some(tool) => {
            let input: Map<String, Value> = serde_json::from_str(args.input.as_deref().unwrap_or("{}"))
                .context(r#"--input must be a JSON object, such as '{"path": "notes.txt"}'"#)?;
            call::tool(&config, agent, &tool, Value::Object(input))?
        }
        None => call::shell(&config, agent, &args.command.unwrap_or_default())?,
    };
    let look = Inspector::of(&config).filter(|_| !args.text_only && config.hook.url.is_empty());
    let look = look.map(|inspector| Arc::new(inspector.look_alone(Instant::now() + TIME_TO_LOOK)));
    let disk = look.clone().map(|look| look as Arc<dyn Disk>);
    let mut step = Step::new(Method::ToolCallRequest, &payload, &context);
    step.disk = disk.as_ref();
    let environment = crate::rule_source::environment(&config);
    step.environment = &environment;
    let owner = Membership::of(&config).map(|membership| membership.actor().0);
    step.principal = owner.as_ref();
    let mut verdict = if args.source.is_beside_remote(&config) {
        beside_remote(&config, &step, !args.text_only)?
    } else {
        rules.decide(&step)
    };
    if look.as_ref().is_some_and(|look| !look.rehearse_save(Instant::now() + TIME_TO_LOOK)) {
        verdict = rules.decide(&step);
    }
    let saved = look.filter(|look| !look.leaves_work_unsaved() && config.guardian.undo != Some(false));
    let saved = saved.map(|look| look.notable_work()).unwrap_or_default();
    let facts = rules.facts(ToolCall::read(&payload, &context), step.disk);
    let notes = crate::lifted::notes(&config, rules.overrides(), ToolCall::read(&payload, &context), &verdict);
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

/// What a remote Guardian with only the built-in rules would answer, once the rules on this machine have had their say.
fn beside_remote(config: &Config, step: &Step<'_>, looks: bool) -> anyhow::Result<Verdict> {
    let context = CallContext { actor: acs_client::local_rules::last_actor(config), ..step.context.clone() };
    let look =
        Inspector::of(config).filter(|_| looks).map(|inspector| inspector.look_alone(Instant::now() + TIME_TO_LOOK));
    let disk = look.map(|look| Arc::new(look) as Arc<dyn Disk>);
    let mut local_step = *step;
    local_step.context = &context;
    local_step.disk = disk.as_ref();
    let findings = local::rules_beside_remote(config)?.decide(&local_step).to_local_findings();
    Ok(Rules::open(Sources::default())?.decide(step).with_local_findings(&findings))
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
