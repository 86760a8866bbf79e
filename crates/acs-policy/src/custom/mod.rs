//! The rules that people write: the format of `rules.toml`, and how a rule matches.

pub(crate) mod braces;
mod condition;
mod effect;
mod format;
mod host_pattern;
mod matching;
mod path_pattern;
mod words;

pub(crate) use effect::LONGEST_VALUE;
pub(crate) use format::{Decision, Mode, Rule, RulesFile};
pub(crate) use matching::{Matcher, Topic};
pub(crate) use words::Words;

/// The JSON Schema of `rules.toml`.
#[must_use]
pub fn rules_schema() -> serde_json::Value {
    schemars::schema_for!(RulesFile).into()
}
