//! The changes that wire or unwire one host, and making them: all or none.

use std::fs;
use std::path::PathBuf;

use acs_config::os::Access;

use crate::change::Change;
use crate::error::Error;
use crate::journal::{Journal, Record};

/// The changes for one host. Nothing is written until [`Plan::commit`].
#[derive(Debug)]
pub(crate) struct Plan {
    /// The file that holds the hook comes first.
    pub(crate) steps: Vec<PlannedFile>,
    pub(crate) access: Access,
}

/// One file's change, and what the journal should say of the file afterwards.
#[derive(Debug)]
pub(crate) struct PlannedFile {
    pub(crate) change: Change,
    /// Whether it holds consent records, not settings.
    pub(crate) is_consent: bool,
    /// The path as the host knows it.
    pub(crate) key: PathBuf,
    pub(crate) record: Option<Record>,
}

impl Plan {
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().map(|step| &step.change).filter(|change| change.is_needed())
    }

    /// Writes the files. If one fails, those before it are put back.
    pub(crate) fn commit(&self, journal: &mut Journal) -> Result<(), Error> {
        let changes: Vec<&Change> = self.changes().collect();
        for (done, change) in changes.iter().enumerate() {
            if let Err(error) = change.commit(self.access) {
                for change in &changes[..done] {
                    // The first failure is the one to report, and `acs doctor` shows what is left.
                    let _ = change.reversed().commit(self.access);
                }
                return Err(error);
            }
        }
        let mut unused = Vec::new();
        for step in &self.steps {
            match &step.record {
                Some(record) => drop(journal.records.insert(step.key.clone(), record.clone())),
                None => unused.extend(journal.records.remove(&step.key).into_iter().flat_map(|record| record.folders)),
            }
        }
        for folder in unused {
            // This fails, as it should, if the host has put anything there since.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}
