//! The machine that this process runs on, as the hosts' wirings may see it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use acs_config::{ConfigError, os};
use acs_hook::wiring::{Machine, Os, Syntax};
use serde_json::Value;

use crate::document::Document;
use crate::{Error, Host, change};

/// As many symlinks in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// A home, its environment and perhaps a project.
#[derive(Clone, Debug)]
pub(crate) struct Here {
    home: PathBuf,
    project: Vec<PathBuf>,
    vars: HashMap<OsString, OsString>,
}

impl Here {
    pub(crate) fn new(home: &Path, vars: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let vars = vars.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        Self { home: home.components().collect(), project: Vec::new(), vars }
    }

    pub(crate) fn current() -> Result<Self, Error> {
        Ok(Self::new(&os::home().ok_or(ConfigError::NoHome)?, env::vars_os()))
    }

    /// The same machine, seen from a session that starts in `folder`.
    pub(crate) fn working_in(self, folder: &Path) -> Self {
        let top = folder.ancestors().position(|above| above.join(".git").exists());
        let project = folder.ancestors().take(top.unwrap_or(0) + 1).map(Path::to_owned).collect();
        Self { project, ..self }
    }

    /// The first program called `name` on `PATH`.
    pub(crate) fn which(&self, name: &str) -> Option<PathBuf> {
        self.search_path().map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    pub(crate) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.vars.get(&OsString::from("PATH")).into_iter().flat_map(env::split_paths);
        folders.filter(|folder| folder.is_absolute())
    }

    /// The host's program, if it is on `PATH`.
    pub(crate) fn program(&self, host: Host) -> Option<PathBuf> {
        host.about().programs.iter().find_map(|name| self.which(name))
    }

    /// Whether this user seems to use `host`.
    pub(crate) fn has(&self, host: Host) -> bool {
        host.about().folder(self).is_dir() || self.program(host).is_some()
    }

    /// `path` as people write it, with `~` for the home.
    pub(crate) fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if self.home.parent().is_some() => Path::new("~").join(rest).display().to_string(),
            _ => path.display().to_string(),
        }
    }
}

impl Machine for Here {
    fn os(&self) -> Os {
        if cfg!(target_os = "macos") { Os::MacOs } else { Os::Linux }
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
        let document = text.and_then(|text| Document::parse(&text, syntax).ok());
        document.map_or(Value::Null, |document| document.value().clone())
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

pub(crate) fn absolute(path: &Path) -> Result<PathBuf, Error> {
    Ok(std::path::absolute(path).map_err(Error::io("find", path))?.components().collect())
}

/// `path` as it can stand in a settings file.
pub(crate) fn text(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error::NotText(path.into()))
}

/// Where a write to `path` would land, even through a symlink to a file that is not there yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if let Ok(real) = path.canonicalize() {
            return real;
        }
        let (Some(folder), Some(Component::Normal(name))) = (path.parent(), path.components().next_back()) else {
            break;
        };
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return resolve_existing(folder).join(name),
        }
    }
    path
}

fn resolve_existing(folder: &Path) -> PathBuf {
    let existing =
        folder.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(folder.strip_prefix(above).ok()?)));
    existing.unwrap_or_else(|| folder.to_owned())
}
