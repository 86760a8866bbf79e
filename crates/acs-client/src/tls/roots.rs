//! The certificates that a client trusts: those of one file, or the system's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use acs_config::os;
use rustls::pki_types::CertificateDer;

use super::pem;
use crate::setup_error::SetupError;
use crate::variables::Variables;

/// The certificates that a client trusts. The system's are read when the first server is checked.
#[derive(Clone, Debug)]
pub struct Roots {
    /// `SSL_CERT_FILE`, which stands in for the system's bundle.
    bundle: Option<PathBuf>,
    /// The folders of `SSL_CERT_DIR`, which add to the bundle.
    folders: Vec<PathBuf>,
    loaded: Arc<OnceLock<Loaded>>,
}

/// The roots, once they are read.
#[derive(Debug)]
pub(super) struct Loaded {
    pub(super) certificates: Vec<CertificateDer<'static>>,
    /// Whether the list that is built into the program counts too.
    pub(super) includes_mozillas: bool,
}

impl Roots {
    /// The certificates in a PEM file, and no others.
    ///
    /// # Errors
    /// The file is unreadable, or holds no certificate.
    pub fn from_file(path: &Path) -> Result<Self, SetupError> {
        let loaded = Loaded { certificates: pem::certificates(path)?, includes_mozillas: false };
        Ok(Self { bundle: None, folders: Vec::new(), loaded: Arc::new(loaded.into()) })
    }

    /// The system's roots, with OpenSSL's `SSL_CERT_FILE` and `SSL_CERT_DIR`. A system that has none,
    /// such as an empty container, gets Mozilla's.
    #[must_use]
    pub fn system(variables: Variables<'_>) -> Self {
        let get = |name| variables(name).filter(|value| !value.is_empty());
        Self {
            bundle: get("SSL_CERT_FILE").map(PathBuf::from),
            folders: get("SSL_CERT_DIR").map(|list| env::split_paths(&list).collect()).unwrap_or_default(),
            loaded: Arc::default(),
        }
    }

    pub(super) fn load(&self) -> Result<&Loaded, SetupError> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let loaded = self.read_system()?;
        Ok(self.loaded.get_or_init(|| loaded))
    }

    fn read_system(&self) -> Result<Loaded, SetupError> {
        let bundle = self.bundle.as_deref().or_else(os::root_bundle);
        let mut certificates = bundle.map(pem::certificates).transpose()?.unwrap_or_default();
        for folder in &self.folders {
            // As in OpenSSL, a missing folder and a file of another kind are passed over.
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                certificates.extend(pem::certificates(&entry.path()).unwrap_or_default());
            }
        }
        Ok(Loaded { certificates, includes_mozillas: bundle.is_none() })
    }
}
