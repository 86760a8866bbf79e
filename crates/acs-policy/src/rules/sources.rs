//! Where the rules come from.

use std::path::PathBuf;

use crate::policy::PolicyTexts;
use crate::rego::Fault;

/// Who keeps a file of rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keeper {
    /// The person whose calls it gates. While it is broken, every call asks.
    #[default]
    User,
    /// Those who run a shared Guardian. If it is emptied or removed, its last good version stays in force.
    Team,
    /// IT, on a managed machine. As a team's, and no pause or waiver reaches its rules.
    It,
}

/// What an enrolled device has of its company's rules.
#[derive(Clone, Debug)]
pub enum CompanyRules {
    /// Those of the last good bundle.
    InForce {
        /// The rules and the Rego.
        texts: PolicyTexts,
        /// Whether IT's own config names this company. If a user of a managed machine chose it, they only tighten.
        is_chosen_by_it: bool,
    },
    /// None have come yet, for this reason. Every call asks.
    Awaited(String),
    /// Their bundle is gone or altered, as this says. Every call is denied.
    Lost(String),
}

/// Where the rules come from. A file or folder that has never existed counts as empty.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The company's rules, on an enrolled device. With them, the user's can only tighten.
    pub company: Option<CompanyRules>,
    /// The user's `rules.toml`, or the one that a setting names in its place.
    pub rules: Option<PathBuf>,
    /// Whose that is.
    pub rules_keeper: Keeper,
    /// A folder of `*.rego` files.
    pub rego_dir: Option<PathBuf>,
    /// Whose that is.
    pub rego_keeper: Keeper,
    /// IT's `rules.toml`. While it exists, the user's rules can only tighten.
    pub managed: Option<PathBuf>,
    /// IT's folder of `*.rego` files.
    pub managed_rego_dir: Option<PathBuf>,
    /// IT's `config.toml`. The same holds while that exists.
    pub managed_config: Option<PathBuf>,
    /// Whether these settings come from that file.
    pub is_managed_config: bool,
    /// Whether to read a project's `.acs/rules.toml`, which makes sense only on the agent's machine.
    pub project_rules: bool,
    /// The copy of the last rules that loaded.
    pub last_good: Option<PathBuf>,
    /// Whether to keep that copy up to date. Only then does a user's broken file not fail [`Rules::open`](crate::Rules::open).
    pub saves_last_good: bool,
    /// Turns off the built-in rules, except those that protect the gate.
    pub gate_only: bool,
    /// Leaves the built-in rules and the effects to a remote Guardian.
    pub is_beside_remote: bool,
    /// The fields of a principal that the identity provider can name: `id`, `groups`.
    pub principal_fields: Vec<String>,
}

/// A file of rules that cannot be used. It names the file, the line and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct LoadError(#[from] pub Fault);
