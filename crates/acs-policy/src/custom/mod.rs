//! The rules that people write: the format of `rules.toml`, and how a rule matches.
//!
//! A rule that stops is read broadly, so that it holds however a call is spelled. One that allows is read narrowly.

pub(crate) mod braces;
mod command_pattern;
mod condition;
mod effect;
mod format;
mod hiding;
mod host_pattern;
mod matching;
mod named_hosts;
mod path_pattern;
mod patterns;
mod project_pattern;
mod push;
mod spelling;
mod tool_pattern;
mod validity;
mod walks;
mod words;

pub(crate) use effect::LONGEST_VALUE;
pub(crate) use format::{Decision, Mode, Rule, RulesFile};
pub(crate) use matching::{Matcher, Topic};
pub(crate) use named_hosts::named_hosts;
pub(crate) use walks::walks;
pub(crate) use words::Words;

/// The JSON Schema of `rules.toml`.
#[must_use]
pub fn rules_schema() -> serde_json::Value {
    schemars::schema_for!(RulesFile).into()
}
