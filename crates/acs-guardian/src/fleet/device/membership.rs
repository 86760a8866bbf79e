//! Whether this machine belongs to a fleet, and which rules of its company's are in force.

use std::path::{Path, PathBuf};

use acs_config::{Config, FleetConfig, file, os};
use acs_core::{Posture, Timestamp};
use acs_policy::{CompanyRules, Principal};
use serde::Serialize;

use super::error::FleetError;
use super::files::{self, Enrolment, Files};
use crate::fleet::bundle::{Bundle, SignedBundle};
use crate::fleet::identity::DeviceIdentity;
use crate::fleet::invitation::Invitation;

/// Beside the fleet's token, a managed package has the policy of the day on which it was built.
const SHIPPED_POLICY: &str = "fleet-policy.json";
const MAX_TOKEN_BYTES: u64 = 64 << 10;

/// A machine that is enrolled, or that its config tells to enrol itself.
#[derive(Clone, Debug)]
pub struct Membership {
    pub(super) files: Files,
    /// The `[fleet]` section, if there is one. It outranks what an enrolment says of the way.
    pub(super) configured: Option<FleetConfig>,
    pub(super) is_chosen_by_it: bool,
    /// Whether the user's own config lets a call through when no Guardian decides it.
    proceeds_on_failure: bool,
    ungated_file: PathBuf,
}

/// The company's part of the policy at one moment.
#[derive(Clone)]
pub(crate) struct Standing {
    pub(crate) rules: CompanyRules,
    pub(super) identity: DeviceIdentity,
    pub(super) bundle: Option<Bundle>,
}

/// How a device stands with its company's Guardian.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DeviceStatus {
    /// That Guardian, without any password.
    pub url: String,
    /// The device, once it has enrolled.
    pub device: Option<String>,
    /// Its owner.
    pub owner: String,
    /// Whether an admin or the identity provider has named that owner.
    pub verified: bool,
    /// The hash of the company's policy in force.
    pub policy: Option<String>,
    /// When a sync last went well.
    pub last_sync: Option<Timestamp>,
    /// Why the last one did not.
    pub failure: Option<String>,
    /// Why the last bundle was refused.
    pub refusal: Option<String>,
    /// Whether an admin has revoked it.
    pub revoked: bool,
}

impl Membership {
    /// `None` for a lone machine, and for one whose hooks send their steps to a remote Guardian.
    #[must_use]
    pub fn of(config: &Config) -> Option<Self> {
        let membership = Self::possible(config);
        let decides_here = config.hook.url.is_empty() && !config.is_beside_remote();
        (decides_here && (membership.configured.is_some() || membership.files.has_enrolment())).then_some(membership)
    }

    /// The same for a machine that may be about to enrol.
    pub(super) fn possible(config: &Config) -> Self {
        let names_guardian = |fleet: &FleetConfig| !fleet.url.is_empty();
        // IT's choice holds for the hooks that a user has wired, too.
        let its = Config::load(Some(&Config::managed_path())).ok().map(|its| its.fleet).filter(names_guardian);
        Self {
            files: Files::of(&config.layout()),
            is_chosen_by_it: its.is_some(),
            proceeds_on_failure: config.hook.on_failure == Posture::Proceed && !config.is_managed(),
            ungated_file: config.layout().ungated_file(),
            configured: its.or_else(|| Some(config.fleet.clone()).filter(names_guardian)),
        }
    }

    /// How to reach the company's Guardian.
    ///
    /// # Errors
    /// The enrolment cannot be read.
    pub fn way(&self) -> Result<FleetConfig, FleetError> {
        match &self.configured {
            Some(way) => Ok(way.clone()),
            None => Ok(self.enrolment()?.way),
        }
    }

    /// Who the company's rules take the user for, and in which environment.
    #[must_use]
    pub fn actor(&self) -> (Principal, Option<String>) {
        let standing = self.standing();
        (standing.identity.principal(), standing.bundle.map(|bundle| bundle.environment))
    }

    /// How it stands. Nothing is sent.
    #[must_use]
    pub fn status(&self) -> DeviceStatus {
        let Standing { identity, bundle, .. } = self.standing();
        let contact = self.files.contact();
        let url = self.way().ok().and_then(|way| acs_client::parse_url(way.url.first()?));
        DeviceStatus {
            url: url.as_ref().map(acs_client::shown_url).unwrap_or_default(),
            device: identity.id,
            owner: identity.owner,
            verified: identity.is_verified,
            policy: bundle.map(|bundle| bundle.policy),
            last_sync: contact.last_success,
            failure: contact.failure,
            refusal: contact.refusal,
            revoked: contact.is_revoked,
        }
    }

    /// How calls can pass here without the company's rules. No receipt says so while the local Guardian cannot start.
    pub(super) fn ways_around(&self) -> Vec<String> {
        let ways = [
            (self.proceeds_on_failure, "its user has set on_failure = \"proceed\""),
            (
                self.ungated_file.metadata().is_ok_and(|file| file.len() > 0),
                "it has an ungated window that is not in the record yet",
            ),
        ];
        ways.into_iter().filter(|(is_so, _)| *is_so).map(|(_, way)| way.to_owned()).collect()
    }

    pub(super) fn enrolment(&self) -> Result<Enrolment, FleetError> {
        self.files.enrolment()?.ok_or_else(|| FleetError::Setup("this machine has not enrolled yet".into()))
    }

    /// The token of the `[fleet]` section, if there is such a section.
    pub(super) fn fleet_token(&self) -> Result<Option<Invitation>, FleetError> {
        let Some(configured) = &self.configured else { return Ok(None) };
        let unnamed = || FleetError::Setup("the [fleet] section of the config has no token_file".into());
        read_token(configured.token_file.as_deref().ok_or_else(unnamed)?).map(Some)
    }

    /// The device's own bundle, or else the one that was shipped, or else why there is none.
    pub(crate) fn standing(&self) -> Standing {
        let enrolment = self.files.enrolment();
        let own = enrolment.as_ref().ok().and_then(Option::as_ref).and_then(|enrolment| self.own_bundle(enrolment));
        let identity = own.as_ref().map_or_else(unnamed_identity, |bundle| bundle.device.clone());
        let bundle = own.or_else(|| self.shipped_bundle());
        let rules = match (&bundle, enrolment) {
            (Some(bundle), _) => {
                CompanyRules::InForce { texts: bundle.texts.clone(), is_chosen_by_it: self.is_chosen_by_it }
            }
            (None, Ok(None)) => CompanyRules::Awaited("it has not been able to enrol yet".into()),
            (None, Ok(Some(_))) if self.files.contact().is_revoked => CompanyRules::Lost(
                "its signed copy of them is gone, and it has been revoked, so it needs a new token from IT".into(),
            ),
            (None, Ok(Some(_))) => CompanyRules::Lost("its signed copy of them is gone or altered".into()),
            (None, Err(error)) => CompanyRules::Lost(error.to_string()),
        };
        Standing { rules, identity, bundle }
    }

    pub(super) fn own_bundle(&self, enrolment: &Enrolment) -> Option<Bundle> {
        // A user can write an enrolment of their own, but not the token that IT has shipped.
        let its_key = self.fleet_token().ok().flatten().map(|token| token.policy_key);
        self.files.bundles().find_map(|signed| {
            let bundle = signed.open(&enrolment.policy_key).ok()?;
            let is_its = its_key.as_ref().is_none_or(|key| signed.open(key).is_ok());
            let is_own = bundle.device.id.as_ref() == Some(&enrolment.credential.device);
            (is_its && is_own && bundle.serial >= enrolment.serial).then_some(bundle)
        })
    }

    fn shipped_bundle(&self) -> Option<Bundle> {
        let path = self.configured.as_ref()?.token_file.as_ref()?.with_file_name(SHIPPED_POLICY);
        files::read::<SignedBundle>(&path).ok()??.open(&self.fleet_token().ok()??.policy_key).ok()
    }
}

pub(super) fn read_token(path: &Path) -> Result<Invitation, FleetError> {
    let text = file::read_text(path, MAX_TOKEN_BYTES).map_err(|error| FleetError::of_file(path, &error))?;
    Invitation::parse(&text).ok_or_else(|| {
        FleetError::Setup(format!(
            "{} does not hold one whole token from `acs invite`, which begins acs_enroll_",
            path.display()
        ))
    })
}

/// The user's login. A local Guardian has no variable that says it.
pub(super) fn login() -> String {
    whoami::username().unwrap_or_else(|_| os::user_name())
}

/// Until the company's Guardian has said more, every group's deny applies and no group's allow.
fn unnamed_identity() -> DeviceIdentity {
    DeviceIdentity { owner: format!("{}@{}", login(), os::machine_name()), ..DeviceIdentity::default() }
}
