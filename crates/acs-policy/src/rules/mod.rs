//! The default policy: the built-in rules together with IT's, the user's and the project's.
//!
//! `load` and `projects` read the files. `compiled` makes a policy of their texts, and `decide` judges a call by it.

mod argument_order;
mod company;
mod compiled;
mod decide;
mod findings;
mod last_good;
mod layer;
mod lifting;
mod listing;
mod load;
mod matches;
mod projects;
mod reaches;
mod reading;
mod rego_rules;
mod scripts;
mod sources;
mod subject;
mod unreadable;
mod warnings;
mod weighing;

use std::ops::Deref;
use std::sync::{Arc, PoisonError, RwLock};

use crate::policy::Listed;
use acs_core::call::ToolCall;
use acs_core::{CallContext, Method};
use acs_shell::{Disk, Facts};
pub use company::check_texts;
use layer::Layer;
pub use listing::reference;
use load::Loaded;
use serde_json::Value;
pub use sources::{CompanyRules, Keeper, LoadError, Sources};

use crate::call::AnalyzedCall;
use crate::fault::Fault;
use crate::names::CallNames;
use crate::policy::{Overrides, Policy, PolicyTexts};
use crate::step::Step;
use crate::verdict::Verdict;

/// The rules in force. Edits to their files apply from the next decision on.
pub struct Rules {
    sources: Arc<Sources>,
    loaded: RwLock<Arc<Loaded>>,
    projects: projects::Cache,
}

impl Rules {
    /// Loads the rules.
    ///
    /// # Errors
    /// A file is broken, and there is no last good policy to stand in for it.
    pub fn open(sources: Sources) -> Result<Self, LoadError> {
        let sources = Arc::new(sources);
        let loaded = RwLock::new(Arc::new(Loaded::first(Arc::clone(&sources))?));
        Ok(Self { sources, loaded, projects: projects::Cache::default() })
    }

    /// What a call would do, as the rules see it.
    #[must_use]
    pub fn facts(&self, call: ToolCall<'_>, disk: Option<&Arc<dyn Disk>>) -> Facts {
        AnalyzedCall::new(call, disk).facts
    }

    /// Every rule that a call in `context` would meet.
    ///
    /// # Errors
    /// The project's own rules are broken.
    pub fn list(&self, context: &CallContext) -> Result<Vec<Listed>, LoadError> {
        let projects = self.project_layers(&AnalyzedCall::new(ToolCall::read(&Value::Null, context), None));
        match projects.iter().find_map(|layer| layer.fault.clone()) {
            Some(fault) => Err(fault.into()),
            None => Ok(listing::list(&self.current().policy, &projects)),
        }
    }

    /// What is in the files that a call in `context` would meet, and can have no effect in `environment`.
    #[must_use]
    pub fn warnings(&self, context: &CallContext, environment: &str) -> Vec<Fault> {
        let projects = self.project_layers(&AnalyzedCall::new(ToolCall::read(&Value::Null, context), None));
        warnings::of(&self.current().policy, &projects, environment)
    }

    /// [`Policy::as_of_now`], for a caller that may drop these rules meanwhile.
    #[must_use]
    pub fn into_current(self: Arc<Self>) -> impl Policy {
        Current::of(self)
    }

    fn current(&self) -> Arc<Loaded> {
        let loaded = Arc::clone(&self.loaded.read().unwrap_or_else(PoisonError::into_inner));
        if loaded.is_fresh() {
            return loaded;
        }
        let mut slot = self.loaded.write().unwrap_or_else(PoisonError::into_inner);
        if !slot.is_fresh() {
            *slot = Arc::new(slot.reload());
        }
        Arc::clone(&slot)
    }

    fn project_layers(&self, call: &AnalyzedCall<'_>) -> Vec<Layer> {
        if self.sources.project_rules { self.projects.for_call(call, &self.sources) } else { Vec::new() }
    }
}

impl Policy for Rules {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        Current::of(self).decide(step)
    }

    fn hash(&self) -> Arc<str> {
        Current::of(self).hash()
    }

    fn as_of_now(&self) -> Option<Box<dyn Policy + '_>> {
        Some(Box::new(Current::of(self)))
    }

    fn problem(&self) -> Option<String> {
        Current::of(self).problem()
    }

    fn observes(&self) -> bool {
        Current::of(self).observes()
    }

    fn overrides(&self) -> Overrides {
        Current::of(self).overrides()
    }

    fn texts(&self) -> Option<PolicyTexts> {
        Current::of(self).texts()
    }

    fn listing(&self) -> Vec<Listed> {
        // Only a project's rules can fail to load here, and this context has no project.
        self.list(&CallContext::default()).unwrap_or_default()
    }
}

/// The rules after one look at their files.
struct Current<R> {
    rules: R,
    loaded: Arc<Loaded>,
}

impl<R: Deref<Target = Rules>> Current<R> {
    fn of(rules: R) -> Self {
        Self { loaded: rules.current(), rules }
    }
}

impl<R: Deref<Target = Rules> + Send + Sync> Policy for Current<R> {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        if let Some(call) = step.call() {
            let call = AnalyzedCall::new(call, step.disk);
            let verdict = decide::request(&self.loaded.policy, &self.rules.project_layers(&call), &call, step);
            Verdict { names: CallNames::of(&call.facts, call.request.command_line), ..verdict }
                .without_assigned_secrets(&call.facts)
        } else if step.method == Method::ToolCallResult {
            decide::result(&self.loaded.policy, step.payload)
        } else if step.method == Method::Mcp {
            decide::wrapped(&self.loaded.policy, step)
        } else {
            Verdict::default()
        }
    }

    fn hash(&self) -> Arc<str> {
        Arc::clone(&self.loaded.policy.hash)
    }

    fn problem(&self) -> Option<String> {
        self.loaded.problem.clone()
    }

    fn observes(&self) -> bool {
        self.loaded.policy.observer().is_some()
    }

    fn overrides(&self) -> Overrides {
        self.loaded.policy.overrides()
    }

    fn texts(&self) -> Option<PolicyTexts> {
        let rego_dir = self.rules.sources.rego_dir.as_ref().map(|folder| folder.display().to_string());
        Some(company::texts_of(&self.loaded.policy.layers, &rego_dir.unwrap_or_default()))
    }
}
