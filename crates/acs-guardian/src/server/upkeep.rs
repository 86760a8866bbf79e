//! What a Guardian does in the background: pruning, indexing, notices, and following what other replicas and its files change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_trace::log;
use tokio::runtime::Runtime;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::StoreError;
use crate::guardian::Guardian;
use crate::keys::Roster;
use crate::notices;
use crate::record::{self, Change};
use crate::store::Tx;

const TICK: Duration = Duration::from_secs(1);
/// The local Guardian fills a block of the index in minutes at the soonest.
const LOCAL_INDEX_INTERVAL: Duration = Duration::from_secs(30);
const CERTIFICATE_INTERVAL: Duration = Duration::from_secs(3600);

/// `console` is the console's address, if this Guardian has one.
pub(super) fn start(runtime: &Runtime, guardian: &Arc<Guardian>, console: Option<String>) {
    runtime.spawn(send_notices(guardian.clone(), console));
    runtime.spawn(prune_now_and_then(guardian.clone()));
    runtime.spawn(keep_index(guardian.clone()));
    runtime.spawn(watch_certificate(guardian.clone()));
    if !guardian.settings.local {
        let mut roster = None;
        // A change that follows the start at once must not be taken for how things began.
        follow_changes(guardian, &mut roster);
        let guardian = guardian.clone();
        runtime.spawn(async move {
            loop {
                sleep(TICK).await;
                block_in_place(|| follow_changes(&guardian, &mut roster));
            }
        });
    }
}

async fn prune_now_and_then(guardian: Arc<Guardian>) {
    let Some(retention) = guardian.settings.retention else { return };
    // Not at once: the call that started this Guardian comes first.
    sleep(TICK).await;
    loop {
        block_in_place(|| guardian.prune());
        sleep((retention / 10).clamp(TICK, 3600 * TICK)).await;
    }
}

/// A backlog takes about half of one core.
async fn keep_index(guardian: Arc<Guardian>) {
    let interval = if guardian.settings.local { LOCAL_INDEX_INTERVAL } else { TICK };
    sleep(TICK).await;
    loop {
        let began = Instant::now();
        let has_more = block_in_place(|| guardian.store.extend_index()).unwrap_or_else(|error| {
            log!(WARN, "upkeep_failed", "the index cannot be extended: {error}");
            false
        });
        sleep(if has_more { began.elapsed() } else { interval }).await;
    }
}

async fn send_notices(guardian: Arc<Guardian>, console: Option<String>) {
    while let Some(webhook) = &guardian.webhook {
        let sent = block_in_place(|| notices::send_due(&guardian.store, webhook, console.as_deref()));
        let has_sent = sent.inspect_err(|error| log!(WARN, "upkeep_failed", "notices cannot be read: {error}"));
        sleep(if has_sent.unwrap_or(false) { Duration::ZERO } else { TICK / 2 }).await;
    }
}

async fn watch_certificate(guardian: Arc<Guardian>) {
    while let Some(certificate) = &guardian.certificate {
        if let Some(problem) = certificate.problem() {
            log!(WARN, "certificate_problem", "{problem}");
        }
        sleep(CERTIFICATE_INTERVAL).await;
    }
}

/// `seen` is the keys file as this replica last recorded it.
fn follow_changes(guardian: &Guardian, seen: &mut Option<Arc<Roster>>) {
    let mut follow = || {
        guardian.keys.read_offboarded(&guardian.store)?;
        guardian.publish_if_changed()?;
        if let Some(roster) = guardian.keys.roster().filter(|roster| seen.as_ref() != Some(roster)) {
            guardian.store.write(|tx| record_roster(tx, &roster))?;
            *seen = Some(roster);
        }
        Ok::<_, StoreError>(())
    };
    if let Err(error) = follow() {
        log!(WARN, "upkeep_failed", "{error}");
    }
}

/// Records how the keys file differs from what any replica last recorded. A store's first is no change.
fn record_roster(tx: &mut Tx<'_>, roster: &Roster) -> Result<(), StoreError> {
    record::lock_own(tx)?;
    let earlier = match tx.lock_document::<Roster>("") {
        Err(StoreError::Altered(_)) => Some(Roster::default()),
        earlier => earlier?,
    };
    let Some(earlier) = earlier else { return tx.save_document("", roster) };
    for (outcome, verb, from, other) in [("revoked", "lost", &earlier, roster), ("added", "gained", roster, &earlier)] {
        let changed = from.0.iter().filter(|(id, line)| other.0.get(*id) != Some(line));
        let lines: Vec<String> = changed.map(|(id, line)| format!("{id} ({line})")).collect();
        for some in lines.chunks(10) {
            Change::new(outcome, format!("the keys file {verb} {}", some.join(", "))).record(tx)?;
        }
    }
    tx.save_document("", roster)
}
