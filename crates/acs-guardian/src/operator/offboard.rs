//! Ends all that a person has: devices, invitations, tokens, keys, grants and waivers.

use serde::{Deserialize, Serialize};

use super::answer::{in_force, void_all};
use super::names::checked;
use super::{Actor, Operation, OperatorError, devices, tokens};
use crate::fleet::server::{Device, Invite};
use crate::keys::{Offboarded, Role, StoredToken};
use crate::store::Tx;
use crate::{Approval, Store, StoreError, record};

/// Offboards a person. From then on no credential stands for that name, not even one in a keys file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offboard {
    /// The person, in any letter case.
    pub name: String,
    /// Only say what it would end.
    #[serde(default)]
    pub dry_run: bool,
}

/// Lets a name have credentials again. What was revoked stays so, but its keys in a keys file work again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reinstate {
    /// The person.
    pub name: String,
}

/// What an offboarding has ended, or would.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offboarding {
    /// The devices, each with its `LOGIN@HOST`.
    pub devices: Vec<String>,
    /// The enrolment tokens.
    pub invites: Vec<String>,
    /// The operator's tokens in the store.
    pub tokens: Vec<String>,
    /// The open approvals, the grants and the waivers that they asked for or gave.
    pub approvals: Vec<String>,
}

/// What the store has of one person, by id.
struct Belongings {
    devices: Vec<(String, Device)>,
    invites: Vec<(String, Invite)>,
    tokens: Vec<(String, StoredToken)>,
}

impl Operation for Offboard {
    const NAME: &'static str = "offboard";
    const ROLE: Role = Role::Admin;
    type Output = Offboarding;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Offboarding, OperatorError> {
        let name = checked("name", &self.name)?.to_lowercase();
        if !self.dry_run {
            // From here on the name gets nothing new, so all that it has is found below.
            store.write(|tx| {
                record::lock_own(tx)?;
                let login = login_of(tx, &name)?;
                tx.save_document(&name, &Offboarded { at: acs_config::now(), login })?;
                actor
                    .change("offboarded", format!("{name} is offboarded"))
                    .about(self.name.trim(), None)
                    .record_if_possible(tx)
            })?;
        }
        let belongings = store.read(|tx| Belongings::of(tx, &name))?;
        let device_ids: Vec<String> = belongings.devices.iter().map(|(id, _)| id.clone()).collect();
        let credentials: Vec<String> = belongings
            .tokens
            .iter()
            .map(|(_, token)| format!("{}{}", crate::keys::STORED_PREFIX, token.0.id))
            .collect();
        let is_theirs = |approval: &Approval| {
            approval.asker_names().chain(&approval.approver).any(|other| other.to_lowercase() == name)
                || approval.device.as_ref().is_some_and(|id| device_ids.contains(id))
                || approval.credential.as_ref().is_some_and(|id| credentials.contains(id))
        };
        let offboarding = Offboarding {
            devices: belongings.devices.iter().map(|(id, device)| format!("{id} ({})", device.claim)).collect(),
            invites: belongings.invites.iter().map(|(id, _)| id.clone()).collect(),
            tokens: belongings.tokens.iter().map(|(_, token)| token.0.id.clone()).collect(),
            approvals: in_force(store, is_theirs)?.into_iter().map(|approval| approval.id).collect(),
        };
        if !self.dry_run {
            store.long_write(|tx| belongings.end(tx, actor))?;
            void_all(store, actor, is_theirs)?;
        }
        Ok(offboarding)
    }
}

impl Operation for Reinstate {
    const NAME: &'static str = "reinstate";
    const ROLE: Role = Role::Admin;
    type Output = ();

    fn perform(self, store: &Store, actor: &Actor) -> Result<(), OperatorError> {
        let name = checked("name", &self.name)?.to_lowercase();
        store.write(|tx| {
            record::lock_own(tx)?;
            if !tx.document_ids::<Offboarded>()?.contains(&name) {
                return Err(OperatorError::NotFound(format!("{name} has not been offboarded")));
            }
            tx.delete_document::<Offboarded>(&name)?;
            Ok(actor
                .change("reinstated", format!("{name} may have credentials again"))
                .about(self.name.trim(), None)
                .record(tx)?)
        })
    }
}

/// `ann` or `ann@example.com` is also whoever has only called themselves `ann@laptop`. But `admin@laptop` means that
/// one machine.
fn login_of(tx: &mut Tx<'_>, name: &str) -> Result<Option<String>, StoreError> {
    let is_a_claim = !tx.find_documents(|device: &Device| device.claim.to_lowercase() == name)?.is_empty();
    Ok(name.split('@').next().filter(|_| !is_a_claim).map(str::to_owned))
}

impl Belongings {
    /// `name` is in lower case.
    fn of(tx: &mut Tx<'_>, name: &str) -> Result<Self, StoreError> {
        let is_name = |other: &String| other.to_lowercase() == name;
        let login = login_of(tx, name)?.map(|login| format!("{login}@"));
        let is_theirs = |device: &Device| {
            let identity = &device.identity;
            let has_their_login = !identity.is_verified
                && login.as_ref().is_some_and(|login| device.claim.to_lowercase().starts_with(login));
            device.ended.is_none()
                && (has_their_login || [&identity.owner].into_iter().chain(&identity.aliases).any(is_name))
        };
        let now = acs_config::now();
        Ok(Self {
            devices: tx.find_documents(is_theirs)?,
            invites: tx
                .find_documents(|invite: &Invite| invite.state_at(now) == "open" && invite.owner.iter().any(is_name))?,
            tokens: tx.find_documents(|StoredToken(token)| {
                !token.revoked && token.principal.iter().chain([&token.owner]).any(is_name)
            })?,
        })
    }

    fn end(self, tx: &mut Tx<'_>, actor: &Actor) -> Result<(), StoreError> {
        record::lock_own(tx)?;
        for (id, _) in self.devices {
            let Some(mut device) = tx.lock_document::<Device>(&id)? else { continue };
            devices::revoke(tx, actor, &id, &mut device)?;
            tx.save_document(&id, &device)?;
        }
        for (id, invite) in self.invites {
            tx.save_document(&id, &Invite { is_withdrawn: true, ..invite })?;
        }
        self.tokens.into_iter().try_for_each(|(hash, token)| tokens::revoke(tx, actor, &hash, token))
    }
}
