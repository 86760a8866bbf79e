//! Recording what `acs undo` did.

use acs_core::Receipt;
use acs_core::receipt::Kind;
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::keys::Role;
use crate::{Store, record};

/// Adds a receipt for a save that a person restored or dropped. Saves are local, so the HTTP API lacks it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteUndo {
    /// What happened.
    pub outcome: UndoOutcome,
    /// The save's id and its call, with secrets masked.
    pub summary: String,
}

/// What became of a save.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum UndoOutcome {
    /// All of it is back.
    Restored,
    /// Some of it could not be restored.
    Partial,
    /// It was removed.
    Dropped,
}

impl Operation for NoteUndo {
    const NAME: &'static str = "note-undo";
    const ROLE: Role = Role::Admin;
    type Output = ();

    fn perform(self, store: &Store, actor: &Actor) -> Result<(), OperatorError> {
        let outcome = match self.outcome {
            UndoOutcome::Restored => "restored",
            UndoOutcome::Partial => "partial",
            UndoOutcome::Dropped => "dropped",
        };
        let mut receipt = Receipt {
            approver: Some(actor.name()),
            outcome: Some(outcome.into()),
            summary: Some(self.summary),
            ..record::receipt(Kind::Undo, acs_config::now())
        };
        store.write(|tx| record::append_own(tx, &mut receipt))?;
        Ok(())
    }
}
