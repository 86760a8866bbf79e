//! `acs policy`: lists the rules in force, and runs test cases against them.

use std::io::Write;
use std::path::{Path, PathBuf};

use acs_config::Config;
use acs_core::{CallContext, text};
use acs_guardian::local;
use acs_policy::{Keeper, Policy, Rules, cases};
use anyhow::{Context, ensure};
use serde_json::json;

use crate::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    source: Source,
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
}

/// Which rules to use: by default, those of this user's local Guardian.
#[derive(clap::Args)]
pub(super) struct Source {
    /// The config file [default: ~/.config/acs/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this rules.toml in place of your own
    #[arg(long, global = true, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Use this folder of *.rego files in place of your own
    #[arg(long, global = true, value_name = "DIR")]
    policy_dir: Option<PathBuf>,
}

impl Source {
    /// The rules, and the context of a call made from the working directory.
    pub(super) fn open(self) -> anyhow::Result<(Rules, CallContext)> {
        for path in self.rules.iter().chain(&self.policy_dir) {
            ensure!(path.exists(), "{} does not exist", path.display());
        }
        let config = Config::load(self.config.as_deref())?;
        if let Some(manifest) = &config.guardian.manifest {
            let manifest = manifest.to_string_lossy();
            let manifest = text::printable(&manifest);
            writeln!(
                crate::output::stderr(),
                "note: this ignores the manifest {manifest}, so the Guardian may decide otherwise"
            )?;
        }
        let layout = config.layout();
        let mut sources = local::rule_sources(&config);
        sources.saves_last_good = false;
        sources.gate_only = false;
        // A case can name a principal, so no provider is needed.
        sources.principal_fields = vec!["id".to_owned(), "groups".to_owned()];
        if self.rules.is_some() || self.policy_dir.is_some() {
            sources.last_good = None;
        }
        if let Some(rules) = self.rules {
            sources.rules = Some(rules);
            sources.rules_keeper = Keeper::User;
        }
        if let Some(folder) = self.policy_dir {
            sources.rego_dir = Some(folder);
            sources.rego_keeper = Keeper::User;
        }
        let rules = Rules::open(sources)?;
        if let Some(problem) = rules.problem() {
            writeln!(crate::output::stderr(), "note: the last good rules apply: {}", text::printable(&problem))?;
        }
        let cwd = std::env::current_dir().context("cannot find the working directory")?;
        let repository = cwd.ancestors().find(|folder| folder.join(".git").exists());
        let roots = std::iter::once(cwd.as_path()).chain(repository.filter(|top| *top != cwd));
        let as_text = |path: &Path| path.to_string_lossy().into_owned();
        let roots = roots.map(as_text).collect();
        let home = Some(as_text(&layout.home));
        let mut context = CallContext { cwd: Some(as_text(&cwd)), roots, home, ..CallContext::default() };
        acs_hook::locate_gate(config, &mut context);
        Ok((rules, context))
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (rules, context) = args.source.open()?;
    match args.action {
        Action::List => list(&rules, &context, args.json),
        Action::Test { files } => test(&rules, &files, args.json),
    }
}

fn list(rules: &Rules, context: &CallContext, as_json: bool) -> anyhow::Result<Exit> {
    let listed = rules.list(context)?;
    let width = listed.iter().map(|rule| rule.id.chars().count()).max().unwrap_or(0);
    let mut out = crate::output::stdout();
    for rule in listed {
        if as_json {
            writeln!(out, "{}", json!(rule))?;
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

fn test(rules: &Rules, files: &[PathBuf], as_json: bool) -> anyhow::Result<Exit> {
    let mut out = crate::output::stdout();
    let mut passed = 0;
    let mut failed = 0;
    for file in files {
        for case in cases::read(file)? {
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
                writeln!(out, "{report}")?;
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
