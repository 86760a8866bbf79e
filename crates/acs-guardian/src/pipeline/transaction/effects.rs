//! Reserving an effect for a call, and settling it with the call's result.

use acs_core::canonical;
use acs_core::receipt::Note;
use acs_core::steps::ExitStatus;
use acs_policy::{Effect, secrets};

use super::step_tx::StepTx;
use crate::effect::{EffectRecord, EffectState};
use crate::pipeline::replay::request_mark;
use crate::store::StoreError;

impl StepTx<'_, '_> {
    /// Gives `effect` the key that the store knows it by, locks that, and reads its latest attempt.
    pub(super) fn lock_effect(&mut self, effect: &mut Effect) -> Result<Option<EffectRecord>, StoreError> {
        effect.key = self.stored_key(&effect.key)?;
        self.receipt.effect = Some(effect.key.clone());
        self.tx.lock_effect(&effect.key)
    }

    /// The key itself, or its hash if it holds a secret. What counts as one can change with a release,
    /// so a form that is already stored wins.
    fn stored_key(&mut self, key: &str) -> Result<String, StoreError> {
        let hashed = format!("sha256:{}", canonical::hash_bytes(key.as_bytes()));
        let holds_secret = secrets::redact(key) != key;
        let is_hashed = if holds_secret { self.tx.effect(key)?.is_none() } else { self.tx.effect(&hashed)?.is_some() };
        Ok(if is_hashed { hashed } else { key.into() })
    }

    pub(super) fn reserve_effect(&mut self, effect: &Effect, earlier: Option<&EffectRecord>) -> Result<(), StoreError> {
        self.receipt.outcome = Some(EffectState::Executing.as_str().into());
        self.tx.save_effect(&EffectRecord {
            key: effect.key.clone(),
            state: EffectState::Executing,
            attempts: earlier.map_or(0, |record| record.attempts).saturating_add(1),
            session_id: self.session.id.clone(),
            request_id: request_mark(self.step.envelope().request_id()),
            principal: self.step.principal_id().into(),
            policy_hash: self.receipt.policy_hash.clone().unwrap_or_default(),
            lease_until: self.now + self.step.settings.lease,
            error_means_not_run: effect.error_means_not_run,
            resolved_by: None,
        })
    }

    /// Records how the call `request_id` ended, if it still holds the effect.
    pub(super) fn settle_effect(&mut self, key: &str, request_id: &str, status: ExitStatus) -> Result<(), StoreError> {
        self.receipt.effect = Some(key.into());
        let effect = self.tx.lock_effect(key)?;
        let Some(mut effect) = effect.filter(|effect| effect.is_held_by(&self.session.id, request_id)) else {
            self.note(Note::EffectSuperseded);
            return Ok(());
        };
        if effect.settle(status, self.now) {
            self.tx.save_effect(&effect)?;
        }
        self.receipt.outcome = Some(effect.state.as_str().into());
        Ok(())
    }
}
