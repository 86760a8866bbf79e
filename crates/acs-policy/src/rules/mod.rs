//! The default policy: the built-in rules together with IT's, the user's and the project's.

mod decide;
mod listing;
mod load;
mod projects;
mod rego_rules;

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use acs_core::{CallContext, Method};
pub use listing::{Listed, reference};
use load::Loaded;
use serde_json::{Value, json};

use crate::call::Call;
use crate::rego::Fault;
use crate::{Policy, Relief, Step, Verdict};

/// Where the rules come from. A file or folder that does not exist counts as empty.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The user's `rules.toml`.
    pub rules: Option<PathBuf>,
    /// A folder of `*.rego` files.
    pub rego_dir: Option<PathBuf>,
    /// IT's `rules.toml`. While it exists, the user's rules can only tighten.
    pub managed: Option<PathBuf>,
    /// Whether to read a project's `.acs/rules.toml`, which makes sense only on the agent's machine.
    pub project_rules: bool,
    /// Where to keep a copy of the last rules that loaded. With it, a broken file does not fail [`Rules::open`].
    pub last_good: Option<PathBuf>,
    /// Turns off the built-in rules, except those that protect the gate.
    pub gate_only: bool,
    /// The fields of a principal that the identity provider can name: `id`, `groups`.
    pub nameable: Vec<String>,
}

/// A file of rules that cannot be used. It names the file, the line and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct LoadError(#[from] pub Fault);

/// The rules in force. Edits to their files apply from the next decision on.
pub struct Rules {
    sources: Sources,
    loaded: RwLock<Arc<Loaded>>,
    projects: projects::Cache,
}

impl Rules {
    /// Loads the rules.
    ///
    /// # Errors
    /// A file is broken, and there is no last good policy to stand in for it.
    pub fn open(sources: Sources) -> Result<Self, LoadError> {
        let loaded = RwLock::new(Arc::new(Loaded::first(&sources)?));
        Ok(Self { sources, loaded, projects: projects::Cache::default() })
    }

    /// What a `toolCallRequest` would do, as the rules see it.
    #[must_use]
    pub fn facts(payload: &Value, context: &CallContext) -> Value {
        json!(Call::read(payload, context).facts)
    }

    fn last_loaded(&self) -> Arc<Loaded> {
        Arc::clone(&self.loaded.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn current(&self) -> Arc<Loaded> {
        let loaded = self.last_loaded();
        if loaded.is_fresh() {
            return loaded;
        }
        let mut slot = self.loaded.write().unwrap_or_else(PoisonError::into_inner);
        if !slot.is_fresh() {
            *slot = Arc::new(slot.reload(&self.sources));
        }
        Arc::clone(&slot)
    }

    fn project_files(&self, call: &Call<'_>) -> Vec<projects::ProjectRules> {
        if self.sources.project_rules { self.projects.for_call(call, &self.sources.nameable) } else { Vec::new() }
    }
}

impl Policy for Rules {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        match step.method {
            Method::ToolCallRequest => {
                let call = Call::read(step.payload, step.context);
                decide::request(&self.current(), &self.project_files(&call), &call, step)
            }
            Method::ToolCallResult => decide::result(&self.current(), step),
            _ => Verdict::default(),
        }
    }

    fn hash(&self) -> Arc<str> {
        Arc::clone(&self.current().hash)
    }

    fn decide_quickly(&self, step: &Step<'_>) -> Option<(Verdict, Arc<str>)> {
        let loaded = Arc::clone(&*self.loaded.try_read().ok()?);
        // Rego may use all of its time limit, and a project may lie on a network drive.
        if loaded.rego.is_some() || self.sources.project_rules || !loaded.is_fresh() {
            return None;
        }
        let verdict = match step.method {
            Method::ToolCallRequest => {
                decide::quick_request(&loaded, &Call::read_briefly(step.payload, step.context)?, step)?
            }
            Method::ToolCallResult => decide::result(&loaded, step),
            _ => Verdict::default(),
        };
        Some((verdict, Arc::clone(&loaded.hash)))
    }

    fn problem(&self) -> Option<String> {
        self.current().problem.clone()
    }

    fn observes(&self) -> bool {
        self.current().observes()
    }

    fn relief(&self) -> Relief {
        self.current().relief()
    }
}
