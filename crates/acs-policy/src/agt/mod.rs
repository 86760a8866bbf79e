//! Microsoft AGT policy, version 0.3.1: a manifest binds Rego bundles to points in an agent's work.
//!
//! ```no_run
//! use acs_policy::agt::{Manifest, Options};
//! use serde_json::{Value, json};
//!
//! let confidence = |_config: &Value, _input: &Value| Ok(json!({"score": 0.9}));
//! let options = Options::default().with_annotator("confidence", confidence);
//! let policy = Manifest::load("manifest.yaml".as_ref(), options)?;
//! # Ok::<(), acs_policy::rego::Fault>(())
//! ```

mod annotator;
mod answer;
mod call;
mod content;
mod extends;
mod failure;
mod load;
mod manifest;
mod options;
mod outcome;
mod path;
mod point;
mod section;
mod version;

pub use annotator::Annotator;
pub use manifest::Manifest;
pub use options::Options;

#[cfg(test)]
mod tests;
