//! Listing effects, and ending ambiguity.

use acs_core::Receipt;
use acs_core::receipt::Kind;
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::keys::Role;
use crate::{EffectRecord, EffectState, Store, record};

/// Lists a page of effects, by key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListEffects {
    /// Only keys past this one.
    pub after: String,
    /// Only those that are executing or ambiguous.
    pub unsettled: bool,
}

/// Says what became of an ambiguous effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    /// The effect.
    pub key: String,
    /// True if it happened, which keeps retries denied; false permits another attempt.
    pub committed: bool,
}

impl Operation for ListEffects {
    const NAME: &'static str = "effects";
    const ROLE: Role = Role::Reader;
    type Output = Vec<EffectRecord>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<EffectRecord>, OperatorError> {
        let mut effects = store.read(|tx| tx.effects(&self.after, self.unsettled))?;
        let now = acs_config::now();
        for effect in &mut effects {
            effect.state = effect.state_at(now);
        }
        Ok(effects)
    }
}

impl Operation for Resolve {
    const NAME: &'static str = "resolve";
    const ROLE: Role = Role::Approver;
    type Output = EffectRecord;

    fn perform(self, store: &Store, actor: &Actor) -> Result<EffectRecord, OperatorError> {
        let key = &self.key;
        let missing = || OperatorError::NotFound(format!("there is no effect {key:?}; `acs effects` lists them"));
        store.write(|tx| {
            let seen = tx.effect(key)?.ok_or_else(missing)?;
            let mut session = record::lock_session_or_own(tx, &seen.session_id)?;
            let mut effect = tx.lock_effect(key)?.ok_or_else(missing)?;
            let now = acs_config::now();
            let state = effect.state_at(now);
            if state != EffectState::Ambiguous || effect.attempts != seen.attempts {
                let message =
                    format!("the effect {key:?} is {}; only an ambiguous one can be resolved", state.as_str());
                return Err(OperatorError::Conflict(message));
            }
            effect.state = if self.committed { EffectState::Committed } else { EffectState::Failed };
            effect.resolved_by = Some(actor.name());
            tx.save_effect(&effect)?;
            let mut receipt = Receipt {
                effect: Some(key.clone()),
                outcome: Some(effect.state.as_str().into()),
                approver: effect.resolved_by.clone(),
                principal: Some(effect.principal.clone()),
                request_id_ref: Some(effect.request_id.clone()),
                policy_hash: Some(effect.policy_hash.clone()),
                ..record::receipt(Kind::Resolution, now)
            };
            record::append(tx, &mut session, &mut receipt)?;
            Ok(effect)
        })
    }
}
