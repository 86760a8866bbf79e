//! Enrolling, and fetching the bundle.

use acs_config::{FleetConfig, os, secret};

use super::error::FleetError;
use super::files::{self, Enrolment};
use super::link::Link;
use super::membership::{self, Membership};
use crate::fleet::bundle::{BadBundle, Bundle};
use crate::fleet::invitation::Invitation;
use crate::fleet::messages::{Enrol, Enrolled, Fetch};

impl Membership {
    /// Trades `token` for a credential and a bundle, and keeps both. `way` is what later contacts use.
    pub(super) fn enrol(
        &self,
        link: &Link,
        token: &Invitation,
        way: impl FnOnce() -> Result<FleetConfig, FleetError>,
    ) -> Result<Bundle, FleetError> {
        self.files.check_replaceable()?;
        let Enrolled { credential, bundle: signed } = link.send(&request(token, false)?, None)?;
        let credential = credential.ok_or_else(|| refused(&BadBundle::Unreadable))?;
        let bundle = signed.check(&token.policy_key, Some(&credential.device), 0).map_err(|bad| refused(&bad))?;
        if let Some(its_token) = self.fleet_token()? {
            signed.open(&its_token.policy_key).map_err(|bad| refused(&bad))?;
        }
        let enrolment = Enrolment {
            format: files::FORMAT,
            way: way()?,
            credential,
            policy_key: signed.signer(),
            serial: bundle.serial,
            enrolled: acs_config::now(),
        };
        self.files.save(&enrolment, Some(&signed))?;
        Ok(bundle)
    }

    /// Enrols if the config says so and that is still to do, or else fetches. It gives the bundle if that is new.
    pub(super) fn fetch(&self, link: &Link) -> Result<Option<Bundle>, FleetError> {
        let fetched = self.enrolment().map(|enrolment| self.fetch_as(link, enrolment));
        match (fetched, &self.configured) {
            // The company's store may have been restored from before this device enrolled.
            (Err(_) | Ok(Err(FleetError::Unknown)), Some(way)) => {
                let token = self.fleet_token()?.ok_or(FleetError::Unknown)?;
                self.enrol(link, &token, || Ok(way.clone())).map(Some)
            }
            (fetched, _) => fetched?,
        }
    }

    fn fetch_as(&self, link: &Link, mut enrolment: Enrolment) -> Result<Option<Bundle>, FleetError> {
        let version = self.own_bundle(&enrolment).map(|bundle| bundle.version);
        let fetched = link.send(&Fetch { serial: enrolment.serial, version }, Some(&enrolment.credential))?;
        if let Some(credential) = fetched.credential {
            enrolment.credential = credential;
            self.files.save(&enrolment, None)?;
        }
        let Some(signed) = fetched.bundle else { return Ok(None) };
        let device = Some(enrolment.credential.device.as_str());
        let bundle = signed.check(&enrolment.policy_key, device, enrolment.serial).map_err(|bad| refused(&bad))?;
        if let Ok(Some(its_token)) = self.fleet_token() {
            // This enrolment is with another Guardian than the one that IT has chosen.
            signed.open(&its_token.policy_key).map_err(|_| FleetError::Unknown)?;
        }
        enrolment.serial = bundle.serial;
        enrolment.policy_key = signed.signer();
        self.files.save(&enrolment, Some(&signed))?;
        Ok(Some(bundle))
    }
}

pub(super) fn request(token: &Invitation, only_policy: bool) -> Result<Enrol, FleetError> {
    Ok(Enrol {
        secret: token.secret.clone(),
        attempt: secret::random_hex(16).map_err(|error| FleetError::Setup(error.to_string()))?,
        login: membership::login(),
        machine: os::machine_name(),
        only_policy,
    })
}

pub(super) fn refused(bad: &BadBundle) -> FleetError {
    FleetError::Untrusted(format!("the company's new policy was refused, because {bad}"))
}
