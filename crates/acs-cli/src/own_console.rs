//! This machine, as `acs ui` shows it.

use std::path::Path;

use acs_config::Config;
use acs_console::{Judgement, Machine, RuleBook, RulesInForce};
use acs_core::Method;
use acs_disk::saves::Saves;
use acs_guardian::IfMissing;
use acs_guardian::fleet::Membership;
use acs_guardian::operator::{OperatorClient, OperatorError};
use acs_policy::{Policy, Rules, Sources, Step};
use anyhow::ensure;
use serde_json::json;

use crate::call;
use crate::records::{self, StoreArgs};
use crate::rule_source::RuleSource;
use crate::trial::Trial;

/// Files, with any extension, that an agent may read although they often hold credentials.
const CREDENTIAL_NAMES: [&str; 5] = [".envrc", ".htpasswd", "credentials", "secret", "secrets"];

pub(crate) struct ThisMachine {
    pub(crate) config: Config,
    pub(crate) store: StoreArgs,
}

impl Machine for ThisMachine {
    /// Opened anew each time, since `acs store repair` or a Guardian may have replaced the file.
    fn operator(&self) -> Result<OperatorClient, OperatorError> {
        Ok(OperatorClient::Store(self.store.open(&self.config, IfMissing::Fail)?, records::local_actor()))
    }

    fn saves(&self) -> Saves {
        Saves::of(&self.config)
    }

    fn shared_guardian(&self) -> Option<String> {
        self.store.remote_instead(&self.config).or_else(|| Some(Membership::of(&self.config)?.status().url))
    }

    /// They are the files that the built-in rules, or those in force, stop an agent from reading.
    fn credential_files(&self, paths: &[&Path]) -> Vec<bool> {
        let built_in = Rules::open(Sources::default()).ok();
        let in_force = RuleSource::of(&self.config).open().ok().map(|(rules, _)| rules);
        let is_stopped = |path: &Path, rules: Option<&Rules>| -> Option<bool> {
            let call = call::tool(&self.config, None, "Read", json!({ "file_path": path.to_string_lossy() })).ok()?;
            let verdict = rules?.decide(&Step::new(Method::ToolCallRequest, &call.payload, &call.context));
            Some(verdict.ruling.stops())
        };
        let holds_credentials = |path: &&Path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            CREDENTIAL_NAMES.contains(&name.as_str())
                || [&built_in, &in_force].iter().any(|rules| is_stopped(path, rules.as_ref()).unwrap_or(true))
        };
        paths.iter().map(holds_credentials).collect()
    }
}

impl RuleBook for ThisMachine {
    fn in_force(&self) -> Result<RulesInForce, String> {
        let read = || -> anyhow::Result<RulesInForce> {
            let (rules, config) = RuleSource::of(&self.config).open()?;
            Ok(RulesInForce {
                rules: rules.list(&call::context(&config)?)?,
                is_observing: rules.observes(),
                problem: rules.problem(),
            })
        };
        read().map_err(|error| format!("{error:#}"))
    }

    fn usual_folder(&self) -> String {
        call::working_directory().unwrap_or_else(|_| self.config.home().into()).to_string_lossy().into_owned()
    }

    fn judge(&self, command: &str, folder: &str) -> Result<Judgement, String> {
        let judge = || -> anyhow::Result<Judgement> {
            let folder = Path::new(folder);
            ensure!(folder.is_absolute() && folder.is_dir(), "{} is not the whole path of a folder", folder.display());
            let source = RuleSource::of(&self.config);
            let (rules, config) = source.open()?;
            let call = call::shell_in(&config, folder, command)?;
            let Trial { verdict, saved, mut notes, .. } =
                Trial::run(&config, &rules, &call, true, source.is_beside_remote(&config))?;
            if !saved.is_empty() {
                notes.push(format!("This would be saved first: {}.", acs_core::text::shorten(&saved.join(", "), 500)));
            }
            Ok(Judgement { verdict, notes })
        };
        judge().map_err(|error| format!("{error:#}"))
    }
}
