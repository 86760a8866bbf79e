//! Turns a step into a verdict: built-in rules, users' rules, Rego and AGT manifests.

pub mod agt;
mod builtin;
mod call;
pub mod cases;
mod custom;
mod document;
mod explain;
mod finding;
mod place;
pub mod rego;
mod rules;
mod search_filter;
pub mod secrets;
mod verdict;
mod yaml;

pub use custom::rules_schema;
pub use finding::Finding;
pub use rules::{Keeper, Listed, LoadError, Rules, Sources, reference};
pub use verdict::{Effect, Policy, Principal, Relief, RuleRef, Ruling, SessionFacts, Step, Verdict};
