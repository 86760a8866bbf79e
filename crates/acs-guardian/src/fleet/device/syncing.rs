//! One contact with the company's Guardian, and what the device notes of it.

use std::time::{Duration, Instant};

use acs_core::receipt::Kind;
use acs_policy::Policy;

use super::bookmark::Bookmark;
use super::error::FleetError;
use super::link::Link;
use super::membership::Membership;
use super::uploading::{self, Errand};
use crate::fleet::bundle::Bundle;
use crate::fleet::messages::{FindAgents, Report};
use crate::record::{self, Change};
use crate::{Store, StoreError, masked};

/// For one request.
pub(super) const TIMEOUT: Duration = Duration::from_secs(20);

/// What a sync did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Synced {
    /// Whether a new bundle came.
    pub has_new_policy: bool,
    /// How many receipts were sent.
    pub receipts: u64,
}

/// A device's turn to talk to its company's Guardian.
pub(super) struct Syncing<'a> {
    pub(super) membership: &'a Membership,
    pub(super) link: Link,
    _lock: std::fs::File,
}

impl<'a> Syncing<'a> {
    /// Waits until `deadline` for another process to end its own.
    pub(super) fn begin(membership: &'a Membership, link: Link, deadline: Instant) -> Result<Self, FleetError> {
        Ok(Self { _lock: membership.files.lock(deadline)?, membership, link })
    }

    /// Fetches the bundle, and tells whether it is new. A damaged `store` does not keep new rules from coming.
    pub(super) fn fetch(&self, store: Option<&Store>) -> Result<bool, FleetError> {
        if let Some(store) =
            store.filter(|_| self.membership.configured.is_some() && self.membership.enrolment().is_err())
        {
            store.write(Bookmark::begin)?;
        }
        let fetched = self.membership.fetch(&self.link);
        let mut contact = self.membership.files.contact();
        let refusal = match &fetched {
            Ok(_) => None,
            Err(FleetError::Untrusted(why)) => Some(why.clone()),
            Err(_) => contact.refusal.clone(),
        };
        if let (Some(store), Ok(Some(bundle))) = (store, &fetched) {
            note_policy(store, bundle)?;
        }
        if refusal != contact.refusal {
            store.zip(refusal.as_ref()).map_or(Ok(()), |(store, why)| note_refusal(store, why))?;
            contact.refusal = refusal;
            self.membership.files.save_contact(contact);
        }
        fetched.map(|bundle| bundle.is_some())
    }

    pub(super) fn upload(&self, store: &Store, errand: Errand) -> Result<u64, FleetError> {
        uploading::upload(&self.link, &self.membership.enrolment()?, store, errand)
    }

    /// How this device stands under `policy`.
    pub(super) fn report(
        &self,
        store: &Store,
        policy: &dyn Policy,
        find_agents: FindAgents,
    ) -> Result<Report, StoreError> {
        let paused_until = store.read(|tx| tx.paused_until(acs_config::now()))?;
        let refusal = self.membership.files.contact().refusal;
        Ok(Report {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            platform: std::env::consts::OS.to_owned(),
            policy: self.membership.standing().bundle.map(|bundle| bundle.policy),
            is_observing: policy.observes(),
            paused_until: paused_until.filter(|_| policy.overrides().pause),
            agents: find_agents(),
            problems: refusal.into_iter().chain(policy.problem()).chain(self.membership.ways_around()).collect(),
        })
    }

    /// Keeps the outcome for `acs status`, unless the same was noted less than `interval` ago.
    pub(super) fn conclude(&self, failure: Option<&FleetError>, interval: Duration) {
        let earlier = self.membership.files.contact();
        let mut contact = earlier.clone();
        let now = acs_config::now();
        contact.failure = failure.map(ToString::to_string);
        contact.is_revoked =
            failure.is_some_and(|failure| earlier.is_revoked || matches!(failure, FleetError::Revoked));
        let is_noted = earlier.last_success.is_some_and(|at| at <= now && now < at + interval);
        if failure.is_none() && (!is_noted || contact != earlier) {
            contact.last_success = Some(now);
        }
        if contact != earlier {
            self.membership.files.save_contact(contact);
        }
    }
}

pub(super) fn note_policy(store: &Store, bundle: &Bundle) -> Result<(), StoreError> {
    let policy = &bundle.policy[..bundle.policy.floor_char_boundary(12)];
    let change = Change::new("policy", format!("this device has the company's policy {policy}"));
    store.write(|tx| change.about(&bundle.device.owner, bundle.device.id.as_deref()).record(tx))
}

fn note_refusal(store: &Store, why: &str) -> Result<(), StoreError> {
    let mut receipt = record::receipt(Kind::PolicyProblem, acs_config::now());
    receipt.summary = Some(masked::cut(&format!("the last good policy stays in force: {why}"), 2000));
    store.write(|tx| record::append_own(tx, &mut receipt))
}
