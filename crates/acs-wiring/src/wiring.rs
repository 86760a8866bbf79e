//! The contract between one adapter and the installer.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::central::CentralStore;
use crate::command::HookCommand;
use crate::file::File;
use crate::obstacle::Obstacle;
use crate::sample::{Sample, SampleCall};
use crate::system::{Os, System};

/// One host, as the installer takes it.
pub type HostWiring = &'static dyn Wiring;

/// How one host is wired to its adapter.
pub trait Wiring: Sync {
    /// The host's names and other fixed facts.
    fn info(&self) -> &'static HostInfo;

    /// The files that gate one user, whose settings are in `folder`. The first one holds the hook.
    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File>;

    /// The files that gate every user of a machine. The first one holds the hook.
    ///
    /// With `exclusive`, the host is also told to run no other hooks, if it has such a setting.
    fn managed_files(&self, os: Os, hook: &HookCommand, exclusive: bool) -> Vec<File>;

    /// Where the host also reads managed settings on `os`, if it does.
    fn central_store(&self, _os: Os) -> Option<CentralStore> {
        None
    }

    /// A shell call as the host would put it to the hook.
    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample;

    /// Whatever keeps the hook of `scope` from running here, though it is wired.
    fn obstacles(&self, system: &dyn System, scope: Scope, hook: &HookCommand) -> Vec<Obstacle>;

    /// Why the host would ignore a settings file that parses, if it would.
    fn rejects(&self, _settings: &Value) -> Option<String> {
        None
    }

    /// For a host that runs a user's hook only with recorded consent: the records that follow when
    /// the first of [`Self::user_files`] goes from `before` to `after`.
    fn consent(&self, _machine: &dyn System, _before: &Value, _after: &Value) -> Option<File> {
        None
    }
}

/// Fixed facts about a host.
#[derive(Debug)]
pub struct HostInfo {
    /// Its name on our command line, such as `claude-code`.
    pub id: &'static str,
    /// Its name in prose.
    pub name: &'static str,
    /// The adapter's file name, without `.exe`.
    pub adapter: &'static str,
    /// The host's own programs, as found on `PATH`.
    pub programs: &'static [&'static str],
    /// The user's settings folder, relative to the home.
    pub folder: &'static str,
    /// Variables that move that folder, strongest first, each with the folder's path below it.
    pub moved_by: &'static [(&'static str, &'static str)],
    /// The oldest version known to block a call whose hook fails. `None` if the wiring sees to that.
    pub fails_closed_since: Option<&'static str>,
    /// JSON pointers into the adapter's reply, one of which holds the reason when it stops a call.
    pub reason_at: &'static [&'static str],
    /// What every user should hear once, on installing.
    pub caveat: Option<&'static str>,
    /// The name of the setting behind `exclusive` in [`Wiring::managed_files`].
    pub exclusive_setting: Option<&'static str>,
    /// Whether the host skips a managed file that anyone but root could change.
    pub needs_root_files: bool,
    /// The central settings that outrank the last of [`Wiring::managed_files`], if there are any.
    pub central_settings: Option<&'static str>,
}

impl HostInfo {
    /// The user's settings folder on `system`.
    pub fn folder(&self, system: &dyn System) -> PathBuf {
        let moved = self
            .moved_by
            .iter()
            .find_map(|(name, below)| Some(system.path_var(name)?.join(below).components().collect()));
        moved.unwrap_or_else(|| system.home().join(self.folder).components().collect())
    }
}

/// Whose settings hold the hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One user's.
    User,
    /// The administrator's.
    Managed,
}
