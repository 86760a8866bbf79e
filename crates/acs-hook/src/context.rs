//! Describes a tool call to the policy. A hook and `acs check` both come here, so that they cannot disagree.

use std::path::PathBuf;

use acs_config::{Config, local, os, secret};
use acs_core::CallContext;
use acs_core::call::Platform;
use serde::{Deserialize, Serialize};

use crate::host::{self, Places};
use crate::paths;
use crate::project::Project;

/// What is looked up once, when a session begins. A hook keeps it in the session's record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SessionPaths {
    project: Project,
    gate_paths: Vec<String>,
    secret_paths: Vec<String>,
}

impl SessionPaths {
    /// Looks up the project and the gate's files, for a session that begins in `cwd`.
    #[must_use]
    pub fn find(config: &Config, places: &Places, cwd: Option<&str>) -> Self {
        let home = paths::text(config.home());
        let cwd = absolute_cwd(cwd, &home);
        let mut project = Project::find(places, cwd.as_deref(), &home);
        let mut gate_paths = gate_paths(config);
        gate_paths.append(&mut project.settings);
        Self { project, gate_paths, secret_paths: secret_paths(config) }
    }

    /// The first of the project's roots. A session that began in the home has none.
    pub(crate) fn project(&self) -> Option<&str> {
        self.project.first_root()
    }

    /// Where the session began.
    pub(crate) fn folder(&self) -> Option<&str> {
        self.project.folder.as_deref()
    }
}

/// The context of a call that is made from `cwd`, in the session that `session` was found for.
#[must_use]
pub fn call_context(config: &Config, session: &SessionPaths, cwd: Option<&str>) -> CallContext {
    let home = paths::text(config.home());
    // The local Guardian serves one account, and so need not be told which.
    let has_remote_guardian = !config.hook.url.is_empty();
    CallContext {
        platform: Some(Platform::of_this_build()),
        temp: Some(paths::text(&std::env::temp_dir())),
        cwd: absolute_cwd(cwd, &home).or_else(|| session.project.folder.clone()),
        roots: session.project.roots(&config.hook.roots, &home),
        work_tree: session.project.work_tree.clone(),
        home: Some(home),
        account: has_remote_guardian.then(os::account_here),
        gate_paths: session.gate_paths.clone(),
        secret_paths: session.secret_paths.clone(),
        ..CallContext::default()
    }
}

/// `~/app` is in the home. A bare `app` could be anywhere, and counts as no `cwd`.
fn absolute_cwd(cwd: Option<&str>, home: &str) -> Option<String> {
    let cwd = paths::absolute(cwd?, None, home);
    paths::is_absolute(&cwd).then_some(cwd)
}

/// Where the gate's own config, rules, state and programs really are.
fn gate_paths(config: &Config) -> Vec<String> {
    let layout = config.layout();
    let named = [
        config.path(),
        config.hook.ca_file.as_deref(),
        config.guardian.rules.as_deref(),
        config.guardian.policy_dir.as_deref(),
        config.guardian.manifest.as_deref(),
    ];
    let mut all: Vec<PathBuf> = named.into_iter().flatten().map(PathBuf::from).collect();
    all.extend([layout.config_dir.clone(), layout.rules_file(), layout.policy_dir(), layout.state_dir.clone()]);
    // Only these two programs: their folder, such as `~/.local/bin`, holds other people's too.
    all.extend(std::env::current_exe());
    all.extend(local::sibling_acs());
    // A variable may have moved one agent's settings, and another agent's hook does not see that variable.
    all.extend(host::wired_files(&layout.install_journal()).into_iter().map(PathBuf::from));
    all.iter().flat_map(|path| paths::with_target(path)).collect()
}

/// Where its keys, its tokens and its copies of people's files really are.
fn secret_paths(config: &Config) -> Vec<String> {
    let mut files = vec![secret::hook_key_file(config)];
    files.extend(config.hook.token_file.clone());
    if config.hook.url.is_empty() {
        files.push(config.layout().saves_dir());
        files.extend(Some(config.layout().enrolment_file()).filter(|file| file.exists()));
        files.extend(config.fleet.token_file.iter().chain(&config.fleet.identity_token_file).cloned());
    }
    files.iter().flat_map(|path| paths::with_target(path)).collect()
}
