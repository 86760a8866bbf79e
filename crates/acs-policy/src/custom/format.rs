//! What a `rules.toml` may hold, and the checks that it must pass.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;

use acs_config::file;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::braces::{self, MOST_BRACES};
use super::condition::Condition;
use super::effect::Template;
use super::{host_pattern, path_pattern};
use crate::Ruling;
use crate::builtin::catalog::{self, Builtin};
use crate::rego::Fault;

const FORMAT: u32 = 1;

/// Rules that add to the built-in ones.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "rules.toml")]
pub(crate) struct RulesFile {
    /// The version of this format.
    #[schemars(range(max = 1))]
    format: Option<u32>,
    /// `observe` lifts the asks and this file's own rules, and records what they would have stopped.
    pub(crate) mode: Option<Mode>,
    /// Built-in rules to turn off, by id.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    disable: Vec<Spanned<String>>,
    /// Built-in rules that are off by default, to turn on, by id.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    enable: Vec<Spanned<String>>,
    /// `false` forbids `acs approve ID --for TIME`.
    pub(crate) allow_waivers: Option<bool>,
    /// `false` forbids `acs pause`.
    pub(crate) allow_pause: Option<bool>,
    /// The rules. The first that matches counts: for the tool, and for each command, file and host.
    #[serde(default)]
    #[schemars(with = "Vec<Rule>")]
    rule: Vec<Spanned<Rule>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Enforce,
    Observe,
}

/// One rule. Everything that it names must match.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// Names the rule in verdicts and records.
    pub(crate) id: String,
    /// What happens to a call that matches.
    pub(crate) decision: Decision,
    /// What the agent and the person are told.
    pub(crate) reason: Option<String>,
    /// The built-in rules, by id, that do not apply to what this rule matches.
    #[serde(default)]
    pub(crate) lifts: Vec<String>,
    /// The words that a command starts with.
    pub(super) command: Option<Patterns>,
    /// A file or folder that the call touches, as a glob.
    pub(super) path: Option<Patterns>,
    /// Limits `path` to reading or to changing.
    pub(super) access: Option<Use>,
    /// A host that the call contacts: a glob, which may have a scheme or a port, or a range such as `10.0.0.0/8`.
    pub(super) host: Option<Patterns>,
    /// The tool's name, as a glob.
    pub(super) tool: Option<Patterns>,
    /// The tool's operation, as a glob.
    pub(super) operation: Option<Patterns>,
    /// Conditions on the tool's arguments, by name.
    #[serde(default)]
    pub(super) when: BTreeMap<String, Condition>,
    /// Who is acting, as a glob on the identity provider's name for them.
    pub(super) principal: Option<Patterns>,
    /// A group that they are in, as a glob.
    pub(super) group: Option<Patterns>,
    /// The Guardian's environment, as a glob.
    pub(super) environment: Option<Patterns>,
    /// Names what the call does, such as `refund:{payment_id}`, so that it happens at most once.
    #[schemars(with = "Option<String>")]
    pub(crate) effect: Option<Template>,
    /// How often the effect may be tried.
    pub(crate) max_attempts: Option<NonZeroU32>,
    /// A failed call proves that the effect did not happen, so it may be tried again.
    #[serde(default)]
    pub(crate) error_means_not_run: bool,
    /// The one who asked may also approve: on a team's Guardian, and under IT's rules.
    #[serde(default)]
    pub(crate) self_approval: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decision {
    Allow,
    Ask,
    Approve,
    Deny,
}

impl From<Decision> for Ruling {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Ask => Self::Ask,
            Decision::Approve => Self::Approve,
            Decision::Deny => Self::Deny,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Use {
    Read,
    Write,
}

/// One pattern, or a list of which any may match.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub(super) enum Patterns {
    One(String),
    Any(Vec<String>),
}

impl Patterns {
    pub(super) fn all(&self) -> &[String] {
        match self {
            Self::One(pattern) => std::slice::from_ref(pattern),
            Self::Any(patterns) => patterns,
        }
    }
}

impl RulesFile {
    /// Reads the text of the file called `name`. `principal_fields` are what the identity provider can name.
    pub(crate) fn parse(name: &str, text: &str, principal_fields: &[String]) -> Result<Self, Fault> {
        Self::parse_with(name, text, |rule| rule.check(principal_fields).and_then(|()| rule.check_spelling()))
    }

    /// Reads a last good copy. An earlier release may have accepted patterns in it that match nothing.
    pub(crate) fn parse_saved(name: &str, text: &str, principal_fields: &[String]) -> Result<Self, Fault> {
        Self::parse_with(name, text, |rule| rule.check(principal_fields))
    }

    fn parse_with(name: &str, text: &str, check: impl Fn(&Rule) -> Result<(), String>) -> Result<Self, Fault> {
        let fault =
            |line: usize, message: String| Fault { file: name.to_owned(), line: u32::try_from(line).ok(), message };
        let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let newer = |format: u32| {
            fault(1, format!("it has format {format}, and this version reads format {FORMAT}: upgrade acs"))
        };
        let parsed: Self = file::parse_toml(text).map_err(|error| match file::toml_format(text) {
            Some(format) if format > FORMAT => newer(format),
            _ => fault(error.line, error.message),
        })?;
        if let Some(format) = parsed.format.filter(|&format| format > FORMAT) {
            return Err(newer(format));
        }
        for id in &parsed.disable {
            check_disabled(id.get_ref()).map_err(|message| fault(line_at(id.span().start), message))?;
        }
        for id in &parsed.enable {
            parsed.check_enabled(id.get_ref()).map_err(|message| fault(line_at(id.span().start), message))?;
        }
        let mut ids = HashSet::new();
        for spanned in &parsed.rule {
            let rule = spanned.get_ref();
            let checked =
                if ids.insert(&rule.id) { check(rule) } else { Err("an earlier rule has the same id".to_owned()) };
            checked
                .map_err(|message| fault(line_at(spanned.span().start), format!("rule {:?}: {message}", rule.id)))?;
        }
        Ok(parsed)
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rule.iter().map(Spanned::get_ref)
    }

    /// Whether it says nothing at all, as a file that was emptied or holds only comments.
    pub(crate) fn is_blank(&self) -> bool {
        let has_setting =
            self.format.is_some() || self.mode.is_some() || self.allow_waivers.or(self.allow_pause).is_some();
        !has_setting && self.disable.is_empty() && self.enable.is_empty() && self.rule.is_empty()
    }

    /// How many plain patterns its `path` keys stand for, each of which is tried on every file of a call.
    pub(crate) fn path_patterns(&self) -> usize {
        let patterns = self.rules().flat_map(|rule| &rule.path).flat_map(Patterns::all);
        patterns.map(|pattern| braces::alternatives(pattern)).fold(0, usize::saturating_add)
    }

    pub(crate) fn disables(&self, id: &str) -> bool {
        self.disable.iter().any(|disabled| disabled.get_ref() == id)
    }

    pub(crate) fn enables(&self, id: &str) -> bool {
        self.enable.iter().any(|enabled| enabled.get_ref() == id)
    }

    fn check_enabled(&self, id: &str) -> Result<(), String> {
        match Builtin::by_id(id) {
            None => Err(format!("no built-in rule has the id {id:?}: `acs policy list` shows them")),
            Some(_) if self.disables(id) => Err(format!("{id} is in both `enable` and `disable`")),
            Some(_) => Ok(()),
        }
    }
}

fn check_disabled(id: &str) -> Result<(), String> {
    match Builtin::by_id(id) {
        None => Err(format!("no built-in rule has the id {id:?}: `acs policy list` shows them")),
        Some(rule) if rule.protects_gate() => Err(format!("{id} protects the gate itself and cannot be disabled")),
        Some(_) => Ok(()),
    }
}

fn check_lifted(id: &str) -> Result<(), String> {
    match Builtin::by_id(id) {
        None => Err(format!("`lifts` names {id:?}, which is no built-in rule: `acs policy list` shows them")),
        Some(rule) if rule.protects_gate() => Err(format!("{id} protects the gate itself and cannot be lifted")),
        Some(rule) if *rule == catalog::SECRETS_REDACT => {
            Err(format!("{id} is about results, and only `disable` ends it"))
        }
        Some(_) => Ok(()),
    }
}

impl Rule {
    /// Refuses the patterns that would load and then match nothing.
    fn check_spelling(&self) -> Result<(), String> {
        self.host.iter().flat_map(Patterns::all).try_for_each(|pattern| host_pattern::check(pattern))?;
        self.path.iter().flat_map(Patterns::all).try_for_each(|pattern| path_pattern::check(pattern))
    }

    /// Each key that says what the rule matches, with its patterns.
    pub(super) fn matchers(&self) -> impl Iterator<Item = (&'static str, &Patterns)> {
        let keys = [
            ("tool", &self.tool),
            ("operation", &self.operation),
            ("command", &self.command),
            ("path", &self.path),
            ("host", &self.host),
            ("principal", &self.principal),
            ("group", &self.group),
            ("environment", &self.environment),
        ];
        keys.into_iter().filter_map(|(key, patterns)| Some((key, patterns.as_ref()?)))
    }

    fn check(&self, principal_fields: &[String]) -> Result<(), String> {
        let unnamed =
            |key: &Option<Patterns>, field| key.is_some() && !principal_fields.iter().any(|known| known == field);
        let is_blank = |patterns: &Patterns| {
            patterns.all().is_empty() || patterns.all().iter().any(|pattern| pattern.trim().is_empty())
        };
        if let Some((key, _)) = self.matchers().find(|(_, patterns)| is_blank(patterns)) {
            return Err(format!("`{key}` is empty"));
        }
        if self.path.iter().flat_map(Patterns::all).any(|pattern| pattern.matches('{').count() > MOST_BRACES) {
            return Err(format!("a `path` has over {MOST_BRACES} opening braces: write it as a list"));
        }
        self.lifts.iter().try_for_each(|id| check_lifted(id))?;
        let faults = [
            (self.id.trim().is_empty() || self.id.contains(char::is_control), "its id must be one line of text"),
            (Builtin::by_id(&self.id).is_some(), "a built-in rule has this id: choose another"),
            (
                self.matchers().next().is_none() && self.when.is_empty(),
                "it would match everything: give it a command, path, host or tool",
            ),
            (self.decision == Decision::Deny && !self.lifts.is_empty(), "a rule that denies has nothing to lift"),
            (self.access.is_some() && self.path.is_none(), "`access` needs a `path`"),
            (
                self.when.values().any(Condition::is_empty),
                "a condition in `when` is empty: use eq, neq, in, lt, lte, gt or gte",
            ),
            (
                self.effect.is_none() && (self.max_attempts.is_some() || self.error_means_not_run),
                "`max_attempts` and `error_means_not_run` need an `effect`",
            ),
            (
                unnamed(&self.principal, "id"),
                "it matches on the principal, but no identity provider is set that can name one",
            ),
            (
                unnamed(&self.group, "groups"),
                "it matches on the principal's group, but no identity provider is set that can name groups",
            ),
        ];
        faults.into_iter().find(|(found, _)| *found).map_or(Ok(()), |(_, message)| Err(message.to_owned()))
    }
}
