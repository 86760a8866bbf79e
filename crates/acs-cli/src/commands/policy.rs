//! `acs policy`: lists the rules in force, and runs test cases against them.

use std::io::Write;
use std::path::PathBuf;

use acs_config::Config;
use acs_core::{CallContext, text};
use acs_policy::{Policy, Rules, cases};
use anyhow::{Context, bail};
use serde_json::json;

use crate::call;
use crate::exit::Exit;
use crate::rule_source::{self, RuleSource};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    source: RuleSource,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the rules in force
    List,
    /// Run cases such as {"command": "rm -rf ~", "expect": "stop"}, one a line
    Test {
        /// The files of cases. They assume the project /home/dev/project and the home /home/dev
        #[arg(required = true, value_name = "FILE.jsonl")]
        files: Vec<PathBuf>,
    },
    /// Print the JSON Schema of rules.toml or config.toml, for an editor
    Schema {
        #[arg(value_parser = ["rules", "config"], default_value = "rules")]
        file: String,
    },
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    match args.action {
        Action::Schema { file } => print_schema(&file),
        Action::List => {
            let (rules, config) = args.source.open()?;
            list(&rules, &call::context(&config)?, args.json)
        }
        Action::Test { files } => {
            let (rules, config) = args.source.open()?;
            report_on_files(&args.source, &rules, &config)?;
            test(&rules, &files, &rule_source::environment(&config), args.json)
        }
    }
}

fn print_schema(file: &str) -> anyhow::Result<Exit> {
    let mut schemas = acs_guardian::schemas::all().into_iter();
    let (_, schema) = schemas.find(|(name, _)| *name == format!("{file}.json")).context("there is no such schema")?;
    writeln!(crate::output::stdout(), "{schema:#}")?;
    Ok(Exit::Success)
}

/// Fails for rules that the Guardian would refuse, and warns of those that it would load to no effect.
fn report_on_files(source: &RuleSource, rules: &Rules, config: &Config) -> anyhow::Result<()> {
    let mut warnings = Vec::new();
    match source.refusal(config) {
        Some(refusal) if source.may_be_for_another(config) => {
            warnings.push(format!(
                "this machine's Guardian would refuse {refusal}. To check for another, pass its --config"
            ));
        }
        Some(refusal) => bail!("the Guardian would refuse {refusal}"),
        None => {}
    }
    let idle = rules.warnings(&call::context(config)?, &rule_source::environment(config));
    warnings.extend(idle.iter().map(ToString::to_string));
    for warning in warnings {
        writeln!(crate::output::stderr(), "warning: {}", text::printable(&warning))?;
    }
    Ok(())
}

fn list(rules: &Rules, context: &CallContext, as_json: bool) -> anyhow::Result<Exit> {
    let listed = rules.list(context)?;
    let width = listed.iter().map(|rule| rule.id.chars().count()).max().unwrap_or(0);
    let mut out = crate::output::stdout();
    for rule in listed {
        if as_json {
            crate::show::json_line(&mut out, &rule)?;
        } else {
            let decision = if rule.enabled { rule.decision } else { "off" };
            let id = text::printable(&rule.id);
            let description = text::printable(&rule.description);
            writeln!(out, "{id:<width$}  {decision:<7}  {:<7}  {description}", rule.source)?;
        }
    }
    if rules.observes() && !as_json {
        writeln!(out, "\nObserve mode is on: it lifts the asks, and the rules of the file that sets it.")?;
    }
    Ok(Exit::Success)
}

fn test(rules: &Rules, files: &[PathBuf], environment: &str, as_json: bool) -> anyhow::Result<Exit> {
    let mut out = crate::output::stdout();
    let mut passed = 0;
    let mut failed = 0;
    for file in files {
        for mut case in cases::read(file)? {
            case.environment.get_or_insert_with(|| environment.to_owned());
            let verdict = case.run(rules);
            let ok = case.accepts(&verdict);
            if ok {
                passed += 1;
            } else {
                failed += 1;
            }
            if as_json {
                let mut report = super::check::as_json(&verdict);
                report["file"] = json!(file.to_string_lossy());
                report["line"] = json!(case.line);
                report["expect"] = json!(case.expect);
                report["ok"] = json!(ok);
                crate::show::json_line(&mut out, &report)?;
            } else if !ok {
                let by = |id: Option<&String>| id.map(|id| format!(" ({id})")).unwrap_or_default();
                let got = verdict.set_aside.as_ref().unwrap_or(&verdict.ruling).as_str();
                let wanted_rule = by(case.rule.as_ref());
                let rule = by(verdict.rule.as_ref().map(|rule| &rule.rule_id));
                let line = format!(
                    "{}:{}: expected {}{wanted_rule}, got {got}{rule}: {}",
                    file.display(),
                    case.line,
                    case.expect,
                    case.call()
                );
                writeln!(out, "{}", text::printable(&text::shorten(&line, 400)))?;
            }
        }
    }
    if !as_json {
        writeln!(out, "{passed} passed, {failed} failed.")?;
    }
    Ok(Exit::finding_if(failed > 0))
}
