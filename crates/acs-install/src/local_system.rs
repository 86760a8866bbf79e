//! The machine that this process runs on, as the hosts' wirings may see it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use acs_config::ConfigError;
use acs_config::os::{self, Family};
use acs_wiring::{Os, Syntax, System};
use serde_json::Value;

use crate::change;
use crate::document::Document;
use crate::error::Error;
use crate::paths::resolve;
use acs_wiring::HostWiring;

/// A home, its environment and perhaps a project.
#[derive(Clone, Debug)]
pub(crate) struct LocalSystem {
    home: PathBuf,
    project: Vec<PathBuf>,
    vars: HashMap<OsString, OsString>,
}

impl LocalSystem {
    pub(crate) fn current() -> Result<Self, Error> {
        let home = os::home().ok_or(ConfigError::NoHome)?;
        // Windows ignores a name's letter case, and mostly writes `Path`.
        let spelled = |name: OsString| if os::FAMILY == Family::Windows { name.to_ascii_uppercase() } else { name };
        let set = env::vars_os().filter(|(_, value)| !value.is_empty());
        let vars = set.map(|(name, value)| (spelled(name), value)).collect();
        Ok(Self { home: home.components().collect(), project: Vec::new(), vars })
    }

    /// The same machine, seen from a session that starts in `folder`.
    pub(crate) fn working_in(self, folder: &Path) -> Self {
        let top = folder.ancestors().position(|above| above.join(".git").exists());
        let project = folder.ancestors().take(top.unwrap_or(0) + 1).map(Path::to_owned).collect();
        Self { project, ..self }
    }

    /// The same machine, with a variable that names `folder`.
    pub(crate) fn with_var(mut self, name: &str, folder: &Path) -> Self {
        self.vars.insert(name.into(), folder.into());
        self
    }

    /// The first program called `name` on `PATH`.
    pub(crate) fn which(&self, name: &str) -> Option<PathBuf> {
        let folders = env::join_paths(self.search_path()).ok()?;
        which::which_in_global(name, Some(folders)).ok()?.next()
    }

    /// The folders on `PATH`, but for relative ones such as `.`, where a repository could put its own `git`.
    pub(crate) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.vars.get(&OsString::from("PATH")).into_iter().flat_map(env::split_paths);
        folders.filter(|folder| folder.is_absolute())
    }

    /// The host's program, if it is on `PATH`.
    pub(crate) fn program(&self, host: HostWiring) -> Option<PathBuf> {
        host.info().programs.iter().find_map(|name| self.which(name))
    }

    /// Whether this user seems to use `host`.
    pub(crate) fn has(&self, host: HostWiring) -> bool {
        host.info().folder(self).is_dir() || self.program(host).is_some()
    }

    /// `path` as people write it, with `~` for the home.
    pub(crate) fn show(&self, path: &Path) -> String {
        let path: PathBuf = path.components().collect();
        match path.strip_prefix(&self.home) {
            Ok(rest) if self.home.parent().is_some() => Path::new("~").join(rest).display().to_string(),
            _ => path.display().to_string(),
        }
    }
}

/// What the wirings call a kind of system.
pub(crate) fn os_of(family: Family) -> Os {
    match family {
        Family::Linux => Os::Linux,
        Family::MacOs => Os::MacOs,
        Family::Windows => Os::Windows,
    }
}

impl System for LocalSystem {
    fn os(&self) -> Os {
        os_of(os::FAMILY)
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn project(&self) -> &[PathBuf] {
        &self.project
    }

    fn var(&self, name: &str) -> Option<String> {
        Some(self.vars.get(&OsString::from(name))?.to_string_lossy().into_owned())
    }

    fn path_var(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.vars.get(&OsString::from(name))?).ok()
    }

    fn settings(&self, path: &Path) -> Value {
        let is_toml = path.extension().is_some_and(|extension| extension == "toml");
        let syntax = if is_toml { Syntax::Toml } else { Syntax::JSONC };
        let text = change::read(path).ok().flatten();
        Document::lenient_value(text.as_deref(), syntax)
    }

    fn list(&self, folder: &Path, extension: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> =
            entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
        files.sort();
        files
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        resolve(path)
    }
}
