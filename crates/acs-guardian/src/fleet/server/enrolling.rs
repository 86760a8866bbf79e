//! Trading a token for a device's credential.

use std::collections::BTreeMap;
use std::time::Duration;

use acs_core::canonical;
use acs_policy::Principal;
use hyper::HeaderMap;

use super::refusal::Refusal;
use super::registry::{Barred, Device, Invite};
use crate::fleet::credential::{Credential, DEVICE_PREFIX};
use crate::fleet::identity::DeviceIdentity;
use crate::fleet::messages::{Enrol, Enrolled, Report};
use crate::guardian::Guardian;
use crate::keys::{self, Offboarded};
use crate::record::{self, Change};
use crate::store::Tx;

/// For how long the same attempt gets the same credential again.
const RETRY_TIME: Duration = Duration::from_secs(600);
const MAX_CLAIM_CHARS: usize = 100;

impl Guardian {
    pub(super) fn enrol(&self, request: Enrol, headers: &HeaderMap) -> Result<Enrolled, Refusal> {
        // Nothing is locked or signed for someone who has no token.
        let invite = self.store.read(|tx| find_invite(tx, &request.secret))?;
        let bundle_for = |identity| self.bundle_for(identity, 0, None)?.ok_or(Refusal::Unsendable);
        if request.only_policy {
            check_open(&invite)?;
            if let Some(owner) = &invite.owner {
                let why = format!("everyone would be {owner}, whose token this is; make one without --owner");
                return Err(Refusal::Forbidden(why));
            }
            return Ok(Enrolled { credential: None, bundle: bundle_for(DeviceIdentity::default())? });
        }
        if !self.published_policy()?.can_be_sent {
            return Err(Refusal::Unsendable);
        }
        let hash = self.store.derive_secret(&format!("device id {} {}", request.secret, request.attempt))?;
        let id = format!("{DEVICE_PREFIX}{}", &hash[..16]);
        let confirmed = self.identity.provided(headers);
        let device = self.store.write(|tx| register(tx, &id, &request, confirmed.as_ref()))?;
        let credential = Credential::derive(&self.store, &id, device.key_issued)?;
        Ok(Enrolled { credential: Some(credential), bundle: bundle_for(self.identity_of(&device))? })
    }
}

fn register(tx: &mut Tx<'_>, id: &str, request: &Enrol, confirmed: Option<&Principal>) -> Result<Device, Refusal> {
    record::lock_own(tx)?;
    let now = acs_config::now();
    if let Some(device) = tx.lock_document::<Device>(id)? {
        let is_retry = device.accepts(device.enrolled) && now < device.enrolled + RETRY_TIME;
        return if is_retry { Ok(device) } else { Err(Refusal::Invalid("this attempt is over; enrol again".into())) };
    }
    let mut invite = find_invite(tx, &request.secret)?;
    check_open(&invite)?;
    let login = plain(&request.login);
    let claim = format!("{login}@{}", plain(&request.machine));
    let mut device = Device {
        identity: DeviceIdentity {
            id: Some(id.to_owned()),
            owner: invite.owner.clone().unwrap_or_else(|| claim.clone()),
            is_verified: invite.owner.is_some(),
            groups: invite.groups.clone(),
            aliases: Vec::new(),
        },
        claim,
        provider_name: None,
        invite: Invite::id_of(&request.secret),
        enrolled: now,
        key_issued: now,
        last_seen: now,
        ended: None,
        report: Report::default(),
        positions: BTreeMap::new(),
        gaps: 0,
        ungated_windows: 0,
    };
    if invite.owner.is_none() && tx.document::<Barred>(&device.claim.to_lowercase())?.is_some() {
        let claim = &device.claim;
        return Err(Refusal::Forbidden(format!("{claim} has been revoked, and needs a token that names its owner")));
    }
    if let Some(principal) = confirmed {
        device.confirm_by_provider(principal);
    }
    for name in [&device.identity.owner].into_iter().chain(&device.identity.aliases) {
        if keys::is_offboarded(tx, name)? {
            return Err(Refusal::Forbidden(format!("{name} has been offboarded")));
        }
    }
    let has_this_login = |person: &Offboarded| person.login == Some(login.to_lowercase());
    if !device.identity.is_verified && !tx.find_documents(has_this_login)?.is_empty() {
        return Err(Refusal::Forbidden(format!("{login} has been offboarded")));
    }
    invite.used += 1;
    tx.save_document(&device.invite, &invite)?;
    tx.save_document(id, &device)?;
    let summary = format!("{} enrolled as {id}, with {}", device.claim, device.invite);
    Change::new("enrolled", summary).about(&device.identity.owner, Some(id)).record(tx)?;
    Ok(device)
}

fn find_invite(tx: &mut Tx<'_>, secret: &str) -> Result<Invite, Refusal> {
    let invite = tx.document::<Invite>(&Invite::id_of(secret))?;
    let invite = invite.filter(|invite| invite.secret_sha256 == canonical::hash_bytes(secret.as_bytes()));
    invite.ok_or_else(|| Refusal::Forbidden("the token is not one of this Guardian's".into()))
}

fn check_open(invite: &Invite) -> Result<(), Refusal> {
    let why = match invite.state_at(acs_config::now()) {
        "open" => return Ok(()),
        "used" => "has been used up",
        "withdrawn" => "has been withdrawn",
        _ => "has expired",
    };
    Err(Refusal::Forbidden(format!("the token {why}; ask for a new one")))
}

/// A login or a machine's name, with `_` for whatever could make it pass for another or disturb a terminal.
fn plain(name: &str) -> String {
    let kept = |letter: char| if letter.is_alphanumeric() || "._-".contains(letter) { letter } else { '_' };
    let name: String = name.trim().chars().take(MAX_CLAIM_CHARS).map(kept).collect();
    if name.is_empty() { "unknown".to_owned() } else { name }
}
