//! What a `rules.toml` may hold.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::Spanned;

use super::condition::Condition;
use super::effect::Template;
use super::patterns::Patterns;
use crate::Ruling;
use crate::builtin::catalog;
use crate::rego::Fault;

pub(super) const FORMAT: u32 = 1;

/// Rules that add to the built-in ones.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "rules.toml")]
pub(crate) struct RulesFile {
    /// The version of this format.
    #[schemars(range(max = 1))]
    pub(super) format: Option<u32>,
    /// `observe` lifts the asks and this file's own rules, and records what they would have stopped.
    pub(crate) mode: Option<Mode>,
    /// Built-in rules to turn off, by id.
    #[serde(default)]
    #[schemars(schema_with = "built_in_ids")]
    pub(crate) disable: Vec<Spanned<String>>,
    /// Built-in rules that are off by default, to turn on, by id.
    #[serde(default)]
    #[schemars(schema_with = "built_in_ids")]
    pub(super) enable: Vec<Spanned<String>>,
    /// `false` forbids `acs approve ID --for TIME`.
    pub(crate) allow_waivers: Option<bool>,
    /// `false` forbids `acs pause`.
    pub(crate) allow_pause: Option<bool>,
    /// The rules. The first that matches counts: for the tool, and for each command, file and host.
    #[serde(default)]
    #[schemars(with = "Vec<Rule>")]
    pub(crate) rule: Vec<Spanned<Rule>>,
    /// The file's name, for messages.
    #[serde(skip)]
    pub(super) name: String,
    /// The offset of each line's end.
    #[serde(skip)]
    pub(super) line_ends: Vec<usize>,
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
    #[schemars(schema_with = "built_in_ids")]
    pub(crate) lifts: Vec<String>,
    /// `observe` records what this rule would have stopped, and stops nothing. `enforce` holds in a file that observes.
    pub(crate) mode: Option<Mode>,
    /// A program and the words that follow it, such as `git push --force`.
    pub(super) command: Option<Patterns>,
    /// A file or folder that the call touches, as a glob.
    #[serde(default, deserialize_with = "Patterns::of_paths")]
    pub(super) path: Option<Patterns>,
    /// Limits `path` to reading or to changing.
    pub(super) access: Option<Use>,
    /// A host that the call contacts: a glob, which may have a scheme or a port, or a range such as `10.0.0.0/8`.
    pub(super) host: Option<Patterns>,
    /// The tool's name, as a glob. `Bash` and `mcp__SERVER__TOOL` match on every agent.
    pub(super) tool: Option<Patterns>,
    /// The MCP server that provides the tool, as a glob.
    pub(super) mcp_server: Option<Patterns>,
    /// The kind of tool: `process.execute`, `filesystem.read`, `filesystem.write`, `filesystem.delete`,
    /// `network.egress` or `subagent.spawn`.
    pub(super) capability: Option<Patterns>,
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
    /// The project's folder, such as `~/work/shop`, or just that folder's name. It may be a glob.
    pub(super) project: Option<Patterns>,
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

/// So that an editor completes and checks the ids.
fn built_in_ids(_: &mut SchemaGenerator) -> Schema {
    let ids: Vec<&str> = catalog::ALL.iter().map(|rule| rule.id).collect();
    json_schema!({"type": "array", "items": {"type": "string", "enum": ids}})
}

impl RulesFile {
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
        self.rules().flat_map(|rule| &rule.path).map(Patterns::count).fold(0, usize::saturating_add)
    }

    pub(crate) fn disables(&self, id: &str) -> bool {
        self.disable.iter().any(|disabled| disabled.get_ref() == id)
    }

    pub(crate) fn enables(&self, id: &str) -> bool {
        self.enable.iter().any(|enabled| enabled.get_ref() == id)
    }

    /// `message`, about these bytes of the file or else about all of it.
    pub(crate) fn fault(&self, bytes: Option<Range<usize>>, message: impl ToString) -> Fault {
        let line = bytes.map(|bytes| 1 + self.line_ends.partition_point(|&end| end < bytes.start));
        Fault::new(&self.name, line.and_then(|line| line.try_into().ok()), message)
    }
}

impl Rule {
    /// Each key that says what the rule matches, with its patterns.
    pub(super) fn matchers(&self) -> impl Iterator<Item = (&'static str, &Patterns)> {
        let keys = [
            ("tool", &self.tool),
            ("mcp_server", &self.mcp_server),
            ("capability", &self.capability),
            ("operation", &self.operation),
            ("command", &self.command),
            ("path", &self.path),
            ("host", &self.host),
            ("principal", &self.principal),
            ("group", &self.group),
            ("environment", &self.environment),
            ("project", &self.project),
        ];
        keys.into_iter().filter_map(|(key, patterns)| Some((key, patterns.as_ref()?)))
    }

    /// Whether it is only being tried, and so changes no answer.
    pub(crate) fn is_observed(&self) -> bool {
        self.mode == Some(Mode::Observe)
    }

    pub(crate) fn stops(&self) -> bool {
        self.decision != Decision::Allow
    }
}
