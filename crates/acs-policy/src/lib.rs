//! Turns a step into a verdict: built-in rules, users' rules, Rego and AGT manifests.

mod document;
pub mod rego;
