//! Making, listing and withdrawing enrolment tokens.

use std::time::Duration;

use acs_config::secret;
use acs_core::{Timestamp, canonical};
use serde::{Deserialize, Serialize};

use super::names::{checked_groups, checked_owner};
use super::{Actor, Operation, OperatorError};
use crate::fleet::Invitation;
use crate::fleet::server::{Invite, PolicyKeys};
use crate::keys::Role;
use crate::{Store, StoreError, record};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// Makes an enrolment token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MakeInvite {
    /// Whose devices it enrols. Without one it is a fleet's token, and each device names itself.
    pub owner: Option<String>,
    /// The groups of those devices.
    pub groups: Vec<String>,
    /// How many devices it enrols; one by default.
    pub uses: Option<u64>,
    /// How long it lasts; a week by default.
    pub for_seconds: Option<u64>,
}

/// Lists the enrolment tokens, oldest first, without their secrets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListInvites {}

/// Makes a token enrol no more devices. Those that it has enrolled stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WithdrawInvite {
    /// Its id, or the token itself.
    pub id: String,
}

/// An enrolment token as it is listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InviteInfo {
    /// `inv_` and hex digits.
    pub id: String,
    /// `open`, `used`, `expired` or `withdrawn`.
    pub state: String,
    /// Whose devices it enrols.
    pub owner: Option<String>,
    /// Their groups.
    pub groups: Vec<String>,
    /// How many devices it may enrol.
    pub uses: u64,
    /// How many it has.
    pub used: u64,
    /// When it expires.
    pub expires: Timestamp,
    /// The token, only when it has just been made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl Operation for MakeInvite {
    const NAME: &'static str = "invite";
    const ROLE: Role = Role::Admin;
    type Output = InviteInfo;

    fn perform(self, store: &Store, actor: &Actor) -> Result<InviteInfo, OperatorError> {
        if self.uses == Some(0) || self.for_seconds == Some(0) {
            return Err(OperatorError::Invalid("a token has at least one use, and lasts at least one second".into()));
        }
        let secret = secret::generate().map_err(StoreError::no_randomness)?;
        let id = Invite::id_of(&secret);
        store.write(|tx| {
            record::lock_own(tx)?;
            let now = acs_config::now();
            let invite = Invite {
                secret_sha256: canonical::hash_bytes(secret.as_bytes()),
                owner: self.owner.map(|owner| checked_owner(tx, &owner)).transpose()?,
                groups: checked_groups(&self.groups)?,
                uses: self.uses.unwrap_or(1),
                used: 0,
                made: now,
                expires: now + self.for_seconds.map_or(DEFAULT_LIFETIME, Duration::from_secs),
                is_withdrawn: false,
            };
            let policy_key = PolicyKeys::ensure(store, tx)?.current();
            tx.save_document(&id, &invite)?;
            let whose = invite.owner.as_deref().unwrap_or("the fleet");
            let mut change = actor.change(
                "invited",
                format!("{id} enrols {} device(s) of {whose}, until {}", invite.uses, invite.expires),
            );
            change.principal.clone_from(&invite.owner);
            change.record(tx)?;
            Ok(InviteInfo { token: Some(Invitation { secret, policy_key }.to_string()), ..InviteInfo::of(id, invite) })
        })
    }
}

impl Operation for ListInvites {
    const NAME: &'static str = "invites";
    const ROLE: Role = Role::Reader;
    type Output = Vec<InviteInfo>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<InviteInfo>, OperatorError> {
        let mut invites = store.read(|tx| tx.find_documents::<Invite>(|_| true))?;
        invites.sort_by_key(|(_, invite)| invite.made);
        Ok(invites.into_iter().map(|(id, invite)| InviteInfo::of(id, invite)).collect())
    }
}

impl Operation for WithdrawInvite {
    const NAME: &'static str = "withdraw-invite";
    const ROLE: Role = Role::Admin;
    type Output = InviteInfo;

    fn perform(self, store: &Store, actor: &Actor) -> Result<InviteInfo, OperatorError> {
        let id = Invitation::parse(&self.id)
            .map_or_else(|| self.id.trim().to_lowercase(), |token| Invite::id_of(&token.secret));
        store.write(|tx| {
            record::lock_own(tx)?;
            let missing =
                || OperatorError::NotFound("there is no such token; `acs invite --list` shows their ids".into());
            let mut invite: Invite = tx.document(&id)?.ok_or_else(missing)?;
            if !invite.is_withdrawn {
                invite.is_withdrawn = true;
                tx.save_document(&id, &invite)?;
                actor.change("withdrawn", format!("{id} enrols no more devices")).record_if_possible(tx)?;
            }
            Ok(InviteInfo::of(id, invite))
        })
    }
}

impl InviteInfo {
    fn of(id: String, invite: Invite) -> Self {
        let state = invite.state_at(acs_config::now()).to_owned();
        let Invite { owner, groups, uses, used, expires, .. } = invite;
        Self { id, state, owner, groups: groups.unwrap_or_default(), uses, used, expires, token: None }
    }
}
