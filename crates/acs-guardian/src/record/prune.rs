//! Removing old sessions. Their heads stay in a receipt, so that a pruning is no silent deletion.

use acs_core::Timestamp;
use acs_core::receipt::Kind;

use super::{OWN_SESSION, append_own, receipt};
use crate::store::{Loaded, Store, StoreError, Tx};

/// Sessions in one transaction: few enough that steps do not wait long.
const BATCH: u64 = 10;

/// Removes the sessions last used before `before`, and counts them. Effects are all kept.
pub(crate) fn prune(store: &Store, before: Timestamp) -> Result<usize, StoreError> {
    let (mut after, mut removed) = (String::new(), 0);
    loop {
        let mut ids = store.read(|tx| tx.idle_sessions(before, &after, BATCH))?;
        let Some(last) = ids.last() else { break };
        after.clone_from(last);
        ids.retain(|id| id != OWN_SESSION);
        removed += store.chore(|tx| remove(tx, &ids, before))?;
    }
    store.chore(|tx| tx.delete_approvals_before(before)).map(|()| removed)
}

fn remove(tx: &mut Tx<'_>, ids: &[String], before: Timestamp) -> Result<usize, StoreError> {
    let mut heads = Vec::new();
    for id in ids {
        // An altered session stays, as evidence. Another may have been used or pruned meanwhile.
        if let Loaded::Found(session) = tx.lock_session(id)?
            && session.updated < before
        {
            tx.delete_session(id)?;
            heads.push(session.head());
        }
    }
    let count = heads.len();
    if count > 0 {
        let mut receipt = receipt(Kind::Pruning, acs_config::now());
        receipt.summary = Some(format!("removed {count} session(s) last used before {before}"));
        receipt.pruned = Some(heads);
        append_own(tx, &mut receipt)?;
    }
    Ok(count)
}
