//! Taking notices out of the store, and sending them.

use std::thread;
use std::time::Duration;

use acs_trace::log;

use super::notice::Notice;
use super::webhook::{TIMEOUT, Webhook};
use crate::store::Tx;
use crate::{Approval, ApprovalState, Store, StoreError};

/// How many are sent at once.
const BATCH: usize = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Sends some notices that are due, and tells whether there were any. `console` is the address for their links.
pub(crate) fn send_due(store: &Store, webhook: &Webhook, console: Option<&str>) -> Result<bool, StoreError> {
    let now = acs_config::now();
    let mut due = store.read(|tx| tx.find_documents(|notice: &Notice| notice.due <= now))?;
    if due.is_empty() {
        return Ok(false);
    }
    due.sort_by_key(|(_, notice)| notice.attempts);
    let mut claimed = Vec::new();
    for (id, _) in due.into_iter().take(BATCH) {
        claimed.extend(store.write(|tx| claim(tx, &id))?.map(|notice| (id, notice)));
    }
    thread::scope(|scope| {
        for (id, notice) in claimed {
            scope.spawn(move || {
                if let Err(error) = deliver(store, webhook, &id, notice, console) {
                    log!(WARN, "notice_failed", approval = id, "it may be sent again, since {error}");
                }
            });
        }
    });
    Ok(true)
}

/// `None` if another replica was quicker. If this one dies while it sends, the notice falls due again.
fn claim(tx: &mut Tx<'_>, id: &str) -> Result<Option<Notice>, StoreError> {
    let now = acs_config::now();
    let Some(mut notice) = tx.lock_document::<Notice>(id)?.filter(|notice| notice.due <= now) else { return Ok(None) };
    if notice.is_outdated_at(now) {
        log!(WARN, "notice_dropped", approval = id, "it was not delivered in {} tries", notice.attempts);
        return tx.delete_document::<Notice>(id).map(|()| None);
    }
    // After a receiver's outage, no one is called to a question that has been answered.
    let has_been_answered = |approval: Approval| approval.state != ApprovalState::Open;
    if notice.attempts > 0 && tx.approval(id)?.is_some_and(has_been_answered) {
        return tx.delete_document::<Notice>(id).map(|()| None);
    }
    notice.attempts += 1;
    notice.due = now + 2 * TIMEOUT;
    tx.save_document(id, &notice)?;
    Ok(Some(notice))
}

fn deliver(
    store: &Store,
    webhook: &Webhook,
    id: &str,
    mut notice: Notice,
    console: Option<&str>,
) -> Result<(), StoreError> {
    let Err(why) = webhook.post(&format!("msg_{id}"), &notice.body(console).to_string()) else {
        return store.write(|tx| tx.delete_document::<Notice>(id));
    };
    // 1, 2, 4 seconds and so on.
    let pause = Duration::from_secs(2_u64.saturating_pow(notice.attempts - 1)).min(LONGEST_PAUSE);
    log!(WARN, "notice_failed", approval = id, "it is tried again in {} s: {why}", pause.as_secs());
    notice.due = acs_config::now() + pause;
    store.write(|tx| tx.save_document(id, &notice))
}
