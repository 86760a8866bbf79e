//! Removing old sessions. Their heads stay in a receipt, so that a pruning is no silent deletion.

use std::time::Duration;

use acs_core::Timestamp;
use acs_core::receipt::Kind;

use super::{OWN_SESSION, append_own, receipt};
use crate::store::{Loaded, Session, Store, StoreError, Tx};

/// The most sessions in one transaction.
const MAX_SESSIONS: u64 = 10;
/// About the most rows in one transaction: few enough that steps do not wait long.
const MAX_ROWS: u64 = 5000;
/// A reading of the clock is trusted once it is older than the retention divided by this: after a day, for 90 days.
const CLOCK_TRIAL_DIVISOR: u32 = 90;

/// What makes a session old.
#[derive(Clone, Copy)]
struct Cutoff {
    before: Timestamp,
    /// The position of the oldest record that must stay. A record past it is newer, even if a clock that was set
    /// back dated it years ago.
    position: Option<i64>,
}

/// Removes the sessions that are past `retention`, and counts them. Effects are all kept, and so is every session with a
/// record at `unsent` or past it.
pub(crate) fn prune(
    store: &Store,
    retention: Duration,
    now: Timestamp,
    unsent: Option<i64>,
) -> Result<usize, StoreError> {
    let Some(trusted) = store.long_write(|tx| trusted_time(tx, retention / CLOCK_TRIAL_DIVISOR, now))? else {
        return Ok(0);
    };
    let before = trusted - retention;
    let mut after = String::new();
    let mut removed = 0;
    let recent = store.read(|tx| tx.first_position_between(before, trusted))?;
    let cutoff = Cutoff { before, position: recent.into_iter().chain(unsent.map(|position| position - 1)).min() };
    loop {
        let mut ids = store.read(|tx| tx.idle_sessions(before, &after, MAX_SESSIONS))?;
        let Some(last) = ids.last() else { break };
        after.clone_from(last);
        ids.retain(|id| id != OWN_SESSION);
        while !ids.is_empty() {
            removed += store.long_write(|tx| remove_some(tx, &mut ids, cutoff))?;
        }
    }
    store.long_write(|tx| tx.delete_approvals_before(before))?;
    store.long_write(|tx| tx.prune_index(before))?;
    store.shrink()?;
    Ok(removed)
}

/// The time to prune by: the stored reading of the clock, if that is at least `trial` old. It is then replaced by `now`.
/// So a clock that leaps to next year by mistake, and is set right within `trial`, removes nothing.
fn trusted_time(tx: &mut Tx<'_>, trial: Duration, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
    match tx.clock_reading()?.filter(|&reading| reading <= now) {
        Some(reading) if now.since(reading) < trial => Ok(None),
        trusted => tx.set_clock_reading(now).map(|()| trusted),
    }
}

/// Does one transaction's share of the work, and takes the sessions that it has dealt with off `ids`.
fn remove_some(tx: &mut Tx<'_>, ids: &mut Vec<String>, cutoff: Cutoff) -> Result<usize, StoreError> {
    let mut heads = Vec::new();
    let mut rows = 0;
    while rows < MAX_ROWS
        && let Some(id) = ids.first()
    {
        if let Some(session) = lock_if_idle(tx, id, cutoff)? {
            // Marks are most of the work, and no evidence. The records go together, or a session would look cut.
            if session.state.seq > MAX_ROWS && tx.delete_marks(id, MAX_ROWS)? {
                break;
            }
            rows += session.state.seq;
            heads.push(session.head());
        }
        ids.remove(0);
    }
    let count = heads.len();
    if count > 0 {
        let mut receipt = receipt(Kind::Pruning, acs_config::now());
        receipt.summary = Some(format!("removed {count} session(s) last used before {}", cutoff.before));
        receipt.pruned = Some(heads.clone());
        // The receipt comes first. SQLite would otherwise give it a position that readers have passed already.
        append_own(tx, &mut receipt)?;
        heads.iter().try_for_each(|head| tx.delete_session(&head.session_id))?;
    }
    Ok(count)
}

/// An altered session stays, as evidence. Another may have been used or pruned meanwhile.
fn lock_if_idle(tx: &mut Tx<'_>, id: &str, cutoff: Cutoff) -> Result<Option<Box<Session>>, StoreError> {
    let Loaded::Found(session) = tx.lock_session(id)? else { return Ok(None) };
    let is_misdated = cutoff.position.zip(tx.last_position(id)?).is_some_and(|(kept, last)| last > kept);
    Ok((session.updated < cutoff.before && !is_misdated).then_some(session))
}

#[cfg(test)]
mod tests {
    use acs_config::GuardianConfig;

    use super::*;
    use crate::IfMissing;
    use crate::record::{append, verify};
    use crate::store::SessionState;

    const DAY: Duration = Duration::from_secs(24 * 3600);

    /// A store with one session of `steps` for each name, last used at the time given.
    fn store_of(sessions: &[(&str, u64, Timestamp)]) -> Store {
        let store = Store::open(&GuardianConfig::default(), IfMissing::Create).unwrap();
        let fill = |tx: &mut Tx<'_>, &(id, steps, at): &(&str, u64, Timestamp)| {
            let mut session = tx.new_session(id, SessionState::default())?;
            (0..steps).try_for_each(|step| {
                tx.set_mark(&session, &step.to_string(), "")?;
                append(tx, &mut session, &mut receipt(Kind::Step, at))
            })
        };
        store.long_write(|tx| sessions.iter().try_for_each(|session| fill(tx, session))).unwrap();
        store
    }

    #[test]
    fn a_clock_that_leaps_and_comes_back_removes_nothing() {
        let now = acs_config::now();
        let store = store_of(&[("a", 1, now - 60 * DAY)]);
        let removed = |at| prune(&store, 90 * DAY, at, None).unwrap();
        let wrong = now + 3650 * DAY;
        assert_eq!([now, wrong, wrong + DAY / 2, now + DAY, now + 3 * DAY].map(removed), [0; 5]);
        assert_eq!([now + 31 * DAY, now + 32 * DAY].map(removed), [0, 1]);
    }

    #[test]
    fn what_was_written_on_a_slow_clock_is_kept_as_long_as_what_came_before_it() {
        let now = acs_config::now();
        let store = store_of(&[("old", 1, now - 100 * DAY), ("recent", 1, now - DAY), ("slow", 1, now - 3650 * DAY)]);
        let removed = |at| prune(&store, 90 * DAY, at, None).unwrap();
        assert_eq!([now, now + DAY, now + 80 * DAY, now + 81 * DAY].map(removed), [0, 1, 0, 0]);
        assert_eq!(store.read(|tx| tx.session_ids("")).unwrap(), [OWN_SESSION, "recent", "slow"]);
        assert_eq!([now + 95 * DAY, now + 96 * DAY].map(removed), [0, 2]);
    }

    #[test]
    fn nothing_unsent_is_pruned() {
        let now = acs_config::now();
        let store = store_of(&[("sent", 2, now - 100 * DAY), ("unsent", 2, now - 100 * DAY)]);
        let removed = |at| prune(&store, 90 * DAY, at, Some(3)).unwrap();
        assert_eq!([now, now + DAY, now + 2 * DAY].map(removed), [0, 1, 0]);
        assert_eq!(store.read(|tx| tx.session_ids("")).unwrap(), [OWN_SESSION, "unsent"]);
    }

    #[test]
    fn a_long_session_goes_in_several_transactions_and_the_record_is_whole_after_each() {
        let now = acs_config::now();
        let store = store_of(&[("a", MAX_ROWS + 1, now - DAY), ("b", 2, now - DAY), ("c", 2, now)]);
        let exported = verify(&store, &[], |_, _| {}).unwrap().heads;
        let mut ids = ["a", "b", "c"].map(String::from).to_vec();
        let mut removed = Vec::new();
        while !ids.is_empty() {
            removed.push(
                store.long_write(|tx| remove_some(tx, &mut ids, Cutoff { before: now, position: None })).unwrap(),
            );
            assert_eq!(verify(&store, &exported, |_, _| {}).unwrap().breaks, []);
        }
        assert_eq!(removed, [0, 1, 1]);
        assert_eq!(store.read(|tx| tx.session_ids("")).unwrap(), ["c", OWN_SESSION]);
    }
}
