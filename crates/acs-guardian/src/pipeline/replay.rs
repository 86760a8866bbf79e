//! Refuses a request that its session has seen before.

use acs_core::{Envelope, canonical};

use super::refusal::Refusal;
use crate::store::{Session, StoreError, Tx};

/// Uses up the request's id and nonce, and refuses one that was used before.
pub(super) fn check(tx: &mut Tx<'_>, session: &Session, envelope: &Envelope) -> Result<Option<Refusal>, StoreError> {
    if !tx.add_mark(session, &request_mark(envelope.request_id()))? {
        return Ok(Some(Refusal::Replay("request_id")));
    }
    if let Some(mark) = nonce_mark(envelope)
        && !tx.add_mark(session, &mark)?
    {
        return Ok(Some(Refusal::Replay("nonce")));
    }
    Ok(None)
}

/// The name of the mark that remembers a request. A UUID is the same in either letter case.
pub(super) fn request_mark(request_id: &str) -> String {
    request_id.to_lowercase()
}

pub(super) fn nonce_mark(envelope: &Envelope) -> Option<String> {
    Some(format!("nonce {}", canonical::hash(envelope.params().get("nonce")?)))
}
