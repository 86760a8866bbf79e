//! The flags by which `acs check` and `acs policy` choose their rules.

use std::io::Write;
use std::path::PathBuf;

use acs_config::{Config, os};
use acs_core::text;
use acs_guardian::fleet::Membership;
use acs_guardian::local;
use acs_policy::{Keeper, LoadError, Policy, Rules, Sources};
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
    /// The rules in force under `config`.
    pub(crate) fn of(config: &Config) -> Self {
        Self { config: config.path().map(PathBuf::from), rules: None, policy_dir: None }
    }

    /// Why the configured Guardian would refuse the rules that [`open`](Self::open) takes, if it would.
    pub(crate) fn refusal(&self, config: &Config) -> Option<LoadError> {
        // Whether a remote Guardian can name groups is not known here.
        if !config.hook.url.is_empty() && config.guardian.rules.is_none() {
            return None;
        }
        let principal_fields = local::principal_fields(&config.guardian);
        Rules::open(Sources { principal_fields, last_good: None, ..self.sources(config) }).err()
    }

    /// Whether the rules in force are meant, and the hooks use a Guardian that does not read them itself.
    pub(crate) fn is_beside_remote(&self, config: &Config) -> bool {
        let is_remote = config.hook.url.first().is_some_and(|url| !crate::served::has_own_store(config, url));
        is_remote && self.rules.is_none() && self.policy_dir.is_none()
    }

    /// Whether `--rules` names a file that may be meant for another Guardian than the config's.
    pub(crate) fn may_be_for_another(&self, config: &Config) -> bool {
        let configured = local::rule_sources(config);
        let is_in_force = |file: &PathBuf| {
            configured.rules.iter().chain(&configured.managed).any(|own| os::real_path(own) == os::real_path(file))
        };
        let has_identity = config.guardian.identity.is_some() || config.guardian.identity_header.is_some();
        self.config.is_none() && !has_identity && self.rules.as_ref().is_some_and(|file| !is_in_force(file))
    }

    /// The rules, and the config that names them.
    pub(crate) fn open(&self) -> anyhow::Result<(Rules, Config)> {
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
        let rules = Rules::open(self.sources(&config))?;
        if let Some(problem) = rules.problem() {
            writeln!(crate::output::stderr(), "note: the last good rules apply: {}", text::printable(&problem))?;
        }
        Ok((rules, config))
    }

    fn sources(&self, config: &Config) -> Sources {
        let mut sources = local::rule_sources(config);
        sources.saves_last_good = false;
        sources.gate_only = false;
        // A case can name a principal, so no provider is needed.
        sources.principal_fields = vec!["id".to_owned(), "groups".to_owned()];
        if self.rules.is_some() || self.policy_dir.is_some() {
            sources.last_good = None;
        }
        if self.rules.is_some() {
            sources.rules.clone_from(&self.rules);
            sources.rules_keeper = Keeper::User;
        }
        if self.policy_dir.is_some() {
            sources.rego_dir.clone_from(&self.policy_dir);
            sources.rego_keeper = Keeper::User;
        }
        sources
    }
}

/// The `environment` of the Guardian that `config`'s hooks use, or that it sets up.
pub(crate) fn environment(config: &Config) -> String {
    let of_remote = acs_client::local_rules::last_actor(config).map(|actor| actor.environment);
    let of_company = || Membership::of(config)?.actor().1;
    of_remote
        .or_else(of_company)
        .or_else(|| config.guardian.environment.clone())
        .unwrap_or_else(|| "production".to_owned())
}
