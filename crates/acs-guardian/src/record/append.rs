//! Adding receipts that belong to no step.

use acs_core::receipt::{self, Kind};
use acs_core::{Receipt, Timestamp};

use crate::store::{Loaded, Session, SessionState, StoreError, Tx};

/// The session of what belongs to no client's: pauses, prunings and policy problems. It is never pruned.
pub const OWN_SESSION: &str = "guardian";

/// A receipt that `Tx::append` will give its place.
pub(crate) fn receipt(kind: Kind, at: Timestamp) -> Receipt {
    Receipt::new(receipt::FORMAT, kind, String::new(), 0, at)
}

/// Locks the session `id`, or the Guardian's own if that one was pruned or altered.
pub(crate) fn lock_session_or_own(tx: &mut Tx<'_>, id: &str) -> Result<Session, StoreError> {
    match tx.lock_session(id)? {
        Loaded::Found(session) => Ok(*session),
        Loaded::Absent | Loaded::Altered if id != OWN_SESSION => lock_session_or_own(tx, OWN_SESSION),
        Loaded::Absent => tx.new_session(id, SessionState { began: acs_config::now(), ..SessionState::default() }),
        Loaded::Altered => Err(StoreError::Altered("session")),
    }
}

/// Locks the Guardian's own session, for a transaction that locks a document and then records its change.
pub(crate) fn lock_own(tx: &mut Tx<'_>) -> Result<(), StoreError> {
    tx.lock_session(OWN_SESSION).map(drop)
}

/// Adds a receipt with no chain entry: a client must still be able to recompute its chain.
pub(crate) fn append(tx: &mut Tx<'_>, session: &mut Session, receipt: &mut Receipt) -> Result<(), StoreError> {
    tx.append(session, None, receipt)?;
    tx.save_session(session)
}

/// Records that the store was `removed` or `repaired`.
pub(crate) fn note_store_problem(tx: &mut Tx<'_>, outcome: &str, summary: &str) -> Result<(), StoreError> {
    let mut receipt = receipt(Kind::StoreProblem, acs_config::now());
    receipt.outcome = Some(outcome.into());
    receipt.summary = Some(summary.into());
    append_own(tx, &mut receipt)
}

/// Adds a receipt to the Guardian's own session.
pub(crate) fn append_own(tx: &mut Tx<'_>, receipt: &mut Receipt) -> Result<(), StoreError> {
    let mut session = lock_session_or_own(tx, OWN_SESSION)?;
    append(tx, &mut session, receipt)
}
