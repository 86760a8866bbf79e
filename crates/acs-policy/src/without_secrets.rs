//! Keeps credentials from being read as scripts. What is read appears in `acs check`, which an agent may run, so
//! `acs check 'bash kubeconfig'` would otherwise show what `cat kubeconfig` must ask for.

use std::sync::Arc;
use std::time::Instant;

use acs_shell::{Disk, Entry, Found, IsSought, Path, Place, Spellings, Walk, Word};

use crate::builtin;

/// A disk on which files of credentials have no text.
#[derive(Debug)]
pub(crate) struct WithoutSecrets {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) place: Place,
    /// The gate's own keys and saves, as the adapter reports them.
    pub(crate) secret_paths: Vec<String>,
}

impl WithoutSecrets {
    fn is_secret(&self, path: &Path) -> bool {
        let is_gates = self.secret_paths.iter().any(|secret| path.is_within(&self.place.resolve(secret)));
        is_gates || builtin::is_credential(&self.place, path)
    }
}

impl Disk for WithoutSecrets {
    fn entry(&self, path: &Path) -> Entry {
        self.disk.entry(path)
    }

    fn text(&self, path: &Path) -> Option<String> {
        let real = self.disk.real_path(path).map(|real| Spellings::of(&*self.disk, &self.place).of_text(&real));
        if real.iter().chain([path]).any(|path| self.is_secret(path)) { None } else { self.disk.text(path) }
    }

    fn real_path(&self, path: &Path) -> Option<String> {
        self.disk.real_path(path)
    }

    fn find(&self, walk: &Walk, is_sought: IsSought, deadline: Instant) -> Found {
        self.disk.find(walk, is_sought, deadline)
    }

    fn pushed_branches(&self, repository: &Path, named: &[Word], switched_to: Option<&str>) -> Option<Vec<String>> {
        self.disk.pushed_branches(repository, named, switched_to)
    }
}
