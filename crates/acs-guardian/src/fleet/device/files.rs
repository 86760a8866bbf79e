//! The files in which a device keeps its credential, its bundle and the outcome of its last contact.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use acs_config::file::{self, Version};
use acs_config::{FleetConfig, Layout};
use acs_core::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::FleetError;
use crate::fleet::bundle::SignedBundle;
use crate::fleet::credential::Credential;

pub(super) const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 128 << 20;
/// The bundle is kept twice, so that the loss of one file does not stop every call of a device that is offline.
const BUNDLES: [&str; 2] = ["policy.json", "policy.copy.json"];

/// What `acs enroll` leaves.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Enrolment {
    pub(super) format: u32,
    pub(super) way: FleetConfig,
    pub(super) credential: Credential,
    /// The key that signed the last bundle.
    pub(super) policy_key: String,
    /// That bundle's serial.
    pub(super) serial: i64,
    /// By this machine's clock.
    pub(super) enrolled: Timestamp,
}

/// How the last try to reach the company's Guardian went.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Contact {
    pub(super) format: u32,
    /// When one last went well.
    pub(super) last_success: Option<Timestamp>,
    pub(super) failure: Option<String>,
    /// Why the last bundle was refused.
    pub(super) refusal: Option<String>,
    pub(super) is_revoked: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Files {
    folder: PathBuf,
    enrolment: PathBuf,
}

impl Files {
    pub(super) fn of(layout: &Layout) -> Self {
        Self { folder: layout.fleet_dir(), enrolment: layout.enrolment_file() }
    }

    /// It changes with every new bundle and credential. `None` if there is no enrolment.
    pub(super) fn version(&self) -> Option<Version> {
        Version::of(&self.enrolment)
    }

    /// One that cannot be looked at counts, so that reading it reports why.
    pub(super) fn has_enrolment(&self) -> bool {
        let is_absent = |error: std::io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
        !self.enrolment.symlink_metadata().is_err_and(is_absent)
    }

    pub(super) fn enrolment(&self) -> Result<Option<Enrolment>, FleetError> {
        read(&self.enrolment)
    }

    /// Fails if a later release has written the enrolment, which must then stay as it is.
    pub(super) fn check_replaceable(&self) -> Result<(), FleetError> {
        let value = file::read_text(&self.enrolment, MAX_BYTES).ok().and_then(|text| serde_json::from_str(&text).ok());
        check_format(&self.enrolment, &value.unwrap_or_default())
    }

    pub(super) fn bundles(&self) -> impl Iterator<Item = SignedBundle> {
        BUNDLES.into_iter().filter_map(|name| read(&self.folder.join(name)).ok()?)
    }

    /// The enrolment goes last, since it is what a Guardian watches, and holds the lowest serial that counts.
    pub(super) fn save(&self, enrolment: &Enrolment, bundle: Option<&SignedBundle>) -> Result<(), FleetError> {
        if let Some(bundle) = bundle {
            BUNDLES.into_iter().try_for_each(|name| write(&self.folder.join(name), bundle))?;
        }
        write(&self.enrolment, enrolment)
    }

    /// Copies certificates to where they stay for as long as the enrolment does.
    pub(super) fn keep_certificates(&self, ca_file: &Path) -> Result<PathBuf, FleetError> {
        let bytes = file::read(ca_file, MAX_BYTES).map_err(|error| FleetError::of_file(ca_file, &error))?;
        let kept = self.folder.join("ca.pem");
        file::replace_private(&kept, &bytes).map_err(|error| FleetError::of_file(&kept, &error))?;
        Ok(kept)
    }

    pub(super) fn contact(&self) -> Contact {
        read(&self.folder.join("contact.json")).ok().flatten().unwrap_or_default()
    }

    /// It only informs, so a failure to write it is none of the sync's.
    pub(super) fn save_contact(&self, contact: Contact) {
        let _ = write(&self.folder.join("contact.json"), &Contact { format: FORMAT, ..contact });
    }

    /// Lets one process at a time talk to the company's Guardian, until the file is dropped.
    pub(super) fn lock(&self, deadline: Instant) -> Result<File, FleetError> {
        let path = self.folder.with_extension("lock");
        let fault = |error| FleetError::of_file(&path, &error);
        let lock = file::open_shared(&path).map_err(fault)?;
        if !file::lock_until(&lock, deadline).map_err(fault)? {
            return Err(FleetError::Unreachable("another sync is still running".into()));
        }
        Ok(lock)
    }

    /// The enrolment goes first: without its bundle it would stop every call.
    pub(super) fn remove(&self) -> Result<(), FleetError> {
        let removed = fs::remove_file(&self.enrolment).and_then(|()| fs::remove_dir_all(&self.folder));
        removed.map_err(|error| FleetError::of_file(&self.folder, &error))
    }
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FleetError> {
    let text = match file::read_text(path, MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| FleetError::of_file(path, &error))?,
    };
    let value: Value = serde_json::from_str(&text).unwrap_or_default();
    check_format(path, &value)?;
    // The parser's own message could quote a secret.
    T::deserialize(value).map(Some).map_err(|_| FleetError::Setup(format!("{} is damaged", path.display())))
}

fn check_format(path: &Path, value: &Value) -> Result<(), FleetError> {
    match value["format"].as_u64() {
        Some(found) if found > FORMAT.into() => Err(FleetError::Setup(format!(
            "{} has format {found}, and this release reads format {FORMAT}: upgrade acs",
            path.display()
        ))),
        _ => Ok(()),
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<(), FleetError> {
    let text = acs_core::json::to_value(value).to_string();
    file::replace_private(path, text.as_bytes()).map_err(|error| FleetError::of_file(path, &error))
}
