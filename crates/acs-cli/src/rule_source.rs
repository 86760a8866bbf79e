//! The flags by which `acs check` and `acs policy` choose their rules.

use std::io::Write;
use std::path::PathBuf;

use acs_config::Config;
use acs_core::text;
use acs_guardian::local;
use acs_policy::{Keeper, Policy, Rules};
use anyhow::ensure;

/// Which rules to use: by default, those of this user's local Guardian.
#[derive(clap::Args)]
pub(crate) struct RuleSource {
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

impl RuleSource {
    /// The rules, and the config that names them.
    pub(crate) fn open(self) -> anyhow::Result<(Rules, Config)> {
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
        Ok((rules, config))
    }
}
