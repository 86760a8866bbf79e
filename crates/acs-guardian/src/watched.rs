//! A file's content that follows the file, so that keys change with no restart.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use acs_config::file::Version;
use serde_json::json;

use crate::log;

type Loader<T> = Box<dyn Fn(&Path) -> Result<T, String> + Send + Sync>;

pub(crate) struct Watched<T> {
    path: PathBuf,
    load: Loader<T>,
    current: Mutex<(Option<Version>, Option<Arc<T>>)>,
}

impl<T> Watched<T> {
    /// Loads the file, which must be usable now.
    pub(crate) fn open<E: Display>(
        path: &Path,
        load: impl Fn(&Path) -> Result<T, E> + Send + Sync + 'static,
    ) -> Result<Self, E> {
        let current = Mutex::new((Version::of(path), Some(Arc::new(load(path)?))));
        Ok(Self { path: path.into(), load: Box::new(move |path| load(path).map_err(|e| e.to_string())), current })
    }

    /// The content now. A removed file gives none. A broken one keeps the last good content, so that
    /// a half-saved edit does not stop every agent.
    pub(crate) fn get(&self) -> Option<Arc<T>> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let version = Version::of(&self.path);
        if version != current.0 {
            match version.map(|_| (self.load)(&self.path)) {
                Some(Ok(content)) => *current = (version, Some(Arc::new(content))),
                Some(Err(error)) => {
                    current.0 = version;
                    log::warn("reload_failed", &format!("the last good content stays in force: {error}"), json!({}));
                }
                None => *current = (None, None),
            }
        }
        current.1.clone()
    }
}
