//! Which settings files were wired, and what uninstalling needs to give back their old bytes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use acs_config::{Layout, file};
use serde::{Deserialize, Serialize};

use crate::change;
use crate::earlier::{Earlier, Touchup};
use crate::error::Error;
use crate::report::Report;
use crate::target::Target;
use acs_config::os::Access;

const FILE: &str = "installed.json";
const FORMAT: u64 = 1;

/// One file's past.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The host whose file it is.
    pub(crate) host: String,
    /// Whether it was there before the first install.
    pub(crate) existed: bool,
    pub(crate) earlier: Earlier,
    pub(crate) touchup: Touchup,
    /// The folders that we made for it, the deepest first.
    pub(crate) folders: Vec<PathBuf>,
}

/// The records of one user, or of one managed tree.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    path: PathBuf,
    text: Option<String>,
    pub(crate) records: BTreeMap<PathBuf, Record>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    format: u64,
    files: BTreeMap<PathBuf, Record>,
}

impl Journal {
    pub(crate) fn for_user(layout: &Layout) -> Result<Self, Error> {
        Self::open(&layout.install_journal())
    }

    pub(crate) fn for_tree(target: &Target) -> Result<Self, Error> {
        Self::open(&target.locate(&target.managed_file(FILE)))
    }

    /// A damaged journal counts as empty: our entries can be found and removed without it.
    fn open(path: &Path) -> Result<Self, Error> {
        let text = file::read_text(path, change::MAX_FILE).ok();
        let value: serde_json::Value =
            text.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        if value["format"].as_u64().is_some_and(|format| format > FORMAT) {
            return Err(Error::NewerJournal(path.to_owned()));
        }
        let records = Stored::deserialize(value).unwrap_or_default().files;
        Ok(Self { path: path.to_owned(), text, records })
    }

    /// Saves the records. The settings are written by now, so a failure is only a warning.
    pub(crate) fn close(&self, report: &mut Report) {
        if let Err(error) = self.save() {
            report.warn("", format!("{error}. `acs uninstall` works without it"));
        }
    }

    fn save(&self) -> Result<(), Error> {
        if self.records.is_empty() {
            if self.text.is_some() {
                fs::remove_file(&self.path).map_err(Error::io("remove", &self.path))?;
            }
            return Ok(());
        }
        let stored = Stored { format: FORMAT, files: self.records.clone() };
        let text =
            serde_json::to_string_pretty(&stored).map_err(|error| Error::io("write", &self.path)(error.into()))?;
        if self.text.as_ref() == Some(&text) {
            Ok(())
        } else {
            change::write(&self.path, text.as_bytes(), Access::Private)
        }
    }
}
