//! Pausing the local Guardian.

use std::time::Duration;

use acs_core::receipt::Kind;
use acs_core::{Receipt, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::keys::Role;
use crate::{Store, StoreError, record};

const MAX_PAUSE: Duration = Duration::from_secs(24 * 3600);

/// Has the local Guardian lift the asks and its user's own rules. No other Guardian heeds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    /// For how long; zero ends a pause.
    pub duration: Duration,
}

/// Asks until when the local Guardian is paused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PauseState;

impl Operation for Pause {
    const NAME: &'static str = "pause";
    const ROLE: Role = Role::Admin;
    type Output = Option<Timestamp>;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Option<Timestamp>, OperatorError> {
        if self.duration > MAX_PAUSE {
            return Err(OperatorError::Invalid(
                "a pause lasts 24 hours at most; for longer, set mode = \"observe\"".into(),
            ));
        }
        let now = acs_config::now();
        let until = if self.duration.is_zero() { None } else { Some(now + self.duration) };
        let outcome = Some(if until.is_some() { "paused" } else { "resumed" }.into());
        let mut receipt = Receipt { approver: Some(actor.name()), outcome, until, ..record::receipt(Kind::Pause, now) };
        // No pause begins unrecorded, but a damaged record must not keep one from ending.
        store.write(|tx| match record::append_own(tx, &mut receipt) {
            Err(StoreError::Altered(_)) if until.is_none() => tx.pause(now, None),
            recorded => recorded.and_then(|()| tx.pause(now, until)),
        })?;
        Ok(until)
    }
}

impl Operation for PauseState {
    const NAME: &'static str = "pause-state";
    const ROLE: Role = Role::Reader;
    type Output = Option<Timestamp>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Option<Timestamp>, OperatorError> {
        Ok(store.read(|tx| tx.paused_until(acs_config::now()))?)
    }
}
