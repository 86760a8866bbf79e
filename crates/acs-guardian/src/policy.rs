//! Loads the policy that the settings name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use acs_config::{Config, GuardianConfig, Span, os};
use acs_policy::agt::{Manifest, Options};
use acs_policy::{Keeper, LoadError, Policy, Rules, Sources, Strictest};

use crate::StartError;
use crate::beside_remote::BesideRemote;
use crate::fleet::device::{EnrolledPolicy, Membership};

/// Whom a Guardian runs for. That decides whose rules it reads besides those that its settings name.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    /// A program that embeds it. No other rules are read.
    Program,
    /// Someone who started it by hand, with this config. Their own rules stand in for any that are not named.
    Operator(&'a Config),
    /// The user whose local Guardian it is. IT's rules and the projects' apply too.
    User(&'a Config),
}

/// Where the rules of a Guardian with these `settings` come from.
pub(crate) fn sources(settings: &GuardianConfig, owner: Owner<'_>) -> Sources {
    let keeper = |named: &Option<PathBuf>| named.as_deref().map_or(Keeper::User, |path| owner.keeper_of(path));
    let mut sources = Sources {
        rules: settings.rules.clone(),
        rules_keeper: keeper(&settings.rules),
        rego_dir: settings.policy_dir.clone(),
        rego_keeper: keeper(&settings.policy_dir),
        gate_only: settings.manifest.is_some() && settings.builtin_rules == Some(false),
        ..Sources::default()
    };
    let (Owner::Operator(config) | Owner::User(config)) = owner else { return sources };
    let layout = config.layout();
    sources.rules.get_or_insert_with(|| layout.rules_file());
    sources.rego_dir.get_or_insert_with(|| layout.policy_dir());
    if let Owner::User(_) = owner {
        sources.managed = Some(os::managed_dir().join("rules.toml"));
        sources.managed_rego_dir = Some(os::managed_dir().join("policy"));
        // IT's config may name that very folder.
        sources.managed_rego_dir.take_if(|folder| settings.policy_dir.as_ref() == Some(folder));
        sources.is_beside_remote = config.is_beside_remote();
        sources.managed_config = Some(Config::managed_path());
        sources.is_managed_config = config.is_managed();
        sources.project_rules = true;
        sources.company = Membership::of(config).map(|membership| membership.standing().rules);
        // The copy of a user's own file must never stand in for one of IT's.
        let has_managed_files = sources.rules_keeper == Keeper::It || sources.rego_keeper == Keeper::It;
        sources.last_good = Some(layout.last_good_policy(has_managed_files));
        sources.saves_last_good = true;
    }
    sources
}

/// A policy, and if it is that of an enrolled device, the part of it that knows the company's Guardian.
pub(crate) type Loaded = (Arc<dyn Policy>, Option<Arc<EnrolledPolicy>>);

/// `principal_fields` are what the identity provider can name. A manifest sets the default of `approval_ttl`.
pub(crate) fn load(
    config: &mut GuardianConfig,
    owner: Owner<'_>,
    principal_fields: Vec<String>,
) -> Result<Loaded, StartError> {
    let mut sources = Sources { principal_fields, ..sources(config, owner) };
    if sources.is_beside_remote {
        return Ok((Arc::new(BesideRemote::open(sources)?), None));
    }
    let unusable = |error: LoadError| StartError::Policy(error.to_string());
    if let Owner::User(user) = owner
        && let Some(membership) = Membership::of(user)
    {
        sources.principal_fields = vec!["id".to_owned(), "groups".to_owned()];
        let enrolled = Arc::new(EnrolledPolicy::open(membership, sources).map_err(unusable)?);
        return Ok((with_manifest(enrolled.clone(), config, owner)?, Some(enrolled)));
    }
    Ok((with_manifest(Arc::new(Rules::open(sources).map_err(unusable)?), config, owner)?, None))
}

fn with_manifest(
    rules: Arc<dyn Policy>,
    config: &mut GuardianConfig,
    owner: Owner<'_>,
) -> Result<Arc<dyn Policy>, StartError> {
    let Some(path) = &config.manifest else { return Ok(rules) };
    let mut options = Options::default();
    options.targets.extend(config.policy_target.iter().map(|target| (target.name.clone(), target.value.clone())));
    let manifest = Manifest::load(path, options).map_err(|error| StartError::Policy(error.to_string()))?;
    let is_managed = owner.keeper_of(path) == Keeper::It;
    config.approval_ttl.get_or_insert(Span(manifest.ask_timeout()));
    let files = manifest.sources().iter().map(|path| os::real_path(path).to_string_lossy().into_owned()).collect();
    Ok(Arc::new(Strictest { manifest, is_managed, files, rules }))
}

impl Owner<'_> {
    /// Who keeps a file that the settings name.
    fn keeper_of(self, path: &Path) -> Keeper {
        match self {
            Self::Program | Self::Operator(_) => Keeper::Team,
            Self::User(config) if config.is_managed() && !path.starts_with(config.layout().home) => Keeper::It,
            Self::User(_) => Keeper::User,
        }
    }
}
