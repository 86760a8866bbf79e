//! The settings that the program which loads a manifest supplies.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::annotator::Annotator;
use crate::rego;

/// What a manifest leaves to its host.
#[derive(Debug, Clone)]
pub struct Options {
    /// For a tool's name, the argument that becomes `acs_policy_target`. A name may end in `*`,
    /// and the argument `*` stands for all of them as JSON text.
    pub targets: BTreeMap<String, String>,
    /// Implementations of the manifest's annotators, by name. `egress` is built in.
    pub annotators: BTreeMap<String, Arc<dyn Annotator>>,
    /// How long the policy, and each annotator, may take.
    pub time_limit: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { targets: BTreeMap::new(), annotators: BTreeMap::new(), time_limit: rego::DEFAULT_TIME_LIMIT }
    }
}

impl Options {
    /// Supplies the annotator that the manifest calls `name`.
    #[must_use]
    pub fn with_annotator(mut self, name: &str, annotator: impl Annotator) -> Self {
        self.annotators.insert(name.to_owned(), Arc::new(annotator));
        self
    }
}
