//! Turns a step into a verdict: built-in rules, users' rules, Rego and AGT manifests.

pub mod agt;
mod document;
pub mod rego;
mod verdict;

pub use verdict::{Effect, Policy, Principal, Relief, RuleRef, Ruling, SessionFacts, Step, Verdict};
