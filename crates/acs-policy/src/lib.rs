//! Turns a step into a verdict: built-in rules, users' rules, Rego and AGT manifests.
//!
//! For outside use are [`Policy`], [`Step`], [`Verdict`], [`Ruling`], and [`agt::Manifest`] with its options. The rest
//! serves the other crates of `acs`, and may change in any release.
//!
//! One tool call goes through these modules:
//!
//! 1. `call` finds where it runs, and its facts: from `acs-shell` for a command, and from `tool_facts` for other tools.
//! 2. `builtin` names the built-in rules that the facts break, and `custom` matches the rules that people write.
//! 3. `rules` holds the layers of rules in force, and gathers all their findings into one `verdict`.

pub mod agt;
mod builtin;
mod call;
pub mod cases;
mod custom;
mod document;
mod expanded_secrets;
mod explain;
mod fault;
mod file_url;
mod finding;
mod local_findings;
mod locations;
mod names;
mod place;
mod policy;
pub mod rego;
mod rules;
mod ruling;
mod search_filter;
pub mod secrets;
mod stderr;
mod step;
mod strictest;
mod system;
mod tool_facts;
mod verdict;
mod without_secrets;
mod yaml;

pub use custom::rules_schema;
pub use finding::Finding;
pub use names::CallNames;
pub use policy::{Listed, Overrides, Policy, PolicyTexts};
pub use rules::{CompanyRules, Keeper, LoadError, Rules, Sources, check_texts, reference};
pub use ruling::{RuleRef, Ruling};
pub use stderr::without_stderr_redirections;
pub use step::{Principal, SessionFacts, Step};
pub use strictest::Strictest;
pub use verdict::{Effect, Verdict};
