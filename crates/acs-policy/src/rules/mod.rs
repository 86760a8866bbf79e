//! The default policy: the built-in rules together with IT's, the user's and the project's.

mod decide;
mod findings;
mod last_good;
mod layer;
mod listing;
mod load;
mod projects;
mod reading;
mod rego_rules;
mod subject;
mod unreadable;

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use acs_core::{CallContext, Method};
pub use listing::{Listed, reference};
use load::Loaded;
use serde_json::{Value, json};

use crate::call::Call;
use crate::rego::Fault;
use crate::{Policy, Relief, Step, Verdict};

/// Who keeps a file of rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keeper {
    /// The person whose calls it gates. While it is broken, every call asks.
    #[default]
    User,
    /// Those who run a shared Guardian. If it is emptied or removed, its last good version stays in force.
    Team,
    /// IT, on a managed machine. As a team's, and no pause or waiver reaches its rules.
    It,
}

/// Where the rules come from. A file or folder that has never existed counts as empty.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The user's `rules.toml`, or the one that a setting names in its place.
    pub rules: Option<PathBuf>,
    /// Whose that is.
    pub rules_keeper: Keeper,
    /// A folder of `*.rego` files.
    pub rego_dir: Option<PathBuf>,
    /// Whose that is.
    pub rego_keeper: Keeper,
    /// IT's `rules.toml`. While it exists, the user's rules can only tighten.
    pub managed: Option<PathBuf>,
    /// IT's `config.toml`. The same holds while that exists.
    pub managed_config: Option<PathBuf>,
    /// Whether these settings come from that file.
    pub is_managed_config: bool,
    /// Whether to read a project's `.acs/rules.toml`, which makes sense only on the agent's machine.
    pub project_rules: bool,
    /// The copy of the last rules that loaded.
    pub last_good: Option<PathBuf>,
    /// Whether to keep that copy up to date. Only then does a user's broken file not fail [`Rules::open`].
    pub saves_last_good: bool,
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
            *slot = Arc::new(slot.reload());
        }
        Arc::clone(&slot)
    }

    fn project_files(&self, call: &Call<'_>) -> Vec<projects::ProjectRules> {
        if self.sources.project_rules { self.projects.for_call(call, &self.sources) } else { Vec::new() }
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
        self.current().observer().is_some()
    }

    fn relief(&self) -> Relief {
        self.current().relief()
    }
}
