//! Puts this replica's policy into the store when its files change, and records that.
//!
//! Devices get what the store has. So replicas whose files differ for a while do not toss them back and forth.

use acs_core::canonical;
use acs_policy::{Policy, PolicyTexts};
use acs_trace::log;
use serde_json::json;

use super::registry::{PublishedPolicy, PublishedText};
use crate::StoreError;
use crate::guardian::Guardian;
use crate::record::{self, Change};
use crate::store::Tx;

impl Guardian {
    /// Publishes this replica's policy if that is new here. It reads the store only then.
    pub(crate) fn publish_if_changed(&self) -> Result<(), StoreError> {
        let hash = self.policy.hash();
        let is_seen = self.fleet.seen_policy.lock().as_ref().is_some_and(|(seen, _)| *seen == hash);
        if is_seen { Ok(()) } else { self.publish() }
    }

    /// Whether the store has gone back to before what this replica has seen there, as after a restore.
    pub(super) fn has_seen_later_than(&self, published: Option<&PublishedPolicy>) -> bool {
        let seen = self.fleet.seen_policy.lock();
        published.is_none_or(|published| seen.as_ref().is_some_and(|(_, at)| *at > published.at))
    }

    pub(super) fn publish(&self) -> Result<(), StoreError> {
        let mut seen = self.fleet.seen_policy.lock();
        let fixed = self.policy.as_of_now();
        let policy = fixed.as_deref().unwrap_or(&*self.policy);
        let published = self.store.write(|tx| publish(tx, policy, &self.settings.environment))?;
        *seen = Some((policy.hash(), published.at));
        Ok(())
    }
}

fn publish(tx: &mut Tx<'_>, policy: &dyn Policy, environment: &str) -> Result<PublishedPolicy, StoreError> {
    let texts = policy.texts();
    let digest =
        texts.as_ref().map_or_else(|| policy.hash().to_string(), |texts| canonical::hash(&json!([texts, environment])));
    record::lock_own(tx)?;
    let earlier = match tx.lock_document::<PublishedPolicy>("") {
        Ok(Some(earlier)) if earlier.digest == digest => return Ok(earlier),
        Err(StoreError::Altered(_)) => None,
        earlier => earlier?,
    };
    if let Some(earlier) = &earlier
        && texts.as_ref().is_some_and(has_no_rules)
        && tx.document::<PublishedText>("")?.is_some_and(|published| !has_no_rules(&published.texts))
    {
        let advice = "devices keep the rules in the store. To have none, give --rules a file that says `format = 1`";
        log!(WARN, "policy_not_published", "this Guardian has no rules, so {advice}");
        return Ok(earlier.clone());
    }
    let now = acs_config::now();
    let published = PublishedPolicy {
        digest: digest.clone(),
        can_be_sent: texts.is_some(),
        is_observing: policy.observes(),
        at: earlier.as_ref().map_or(now, |earlier| earlier.at.max(now)),
    };
    tx.save_document("", &published)?;
    let summary = format!("the company's policy is now {}", &digest[..digest.floor_char_boundary(12)]);
    if let Some(texts) = texts {
        tx.save_document("", &PublishedText { digest, texts, environment: environment.to_owned() })?;
    }
    // A store's first policy is no change. Each step's receipt has its hash.
    let Some(earlier) = earlier else { return Ok(published) };
    let policy_hash = Some(policy.hash().to_string());
    Change { policy_hash: policy_hash.clone(), ..Change::new("policy", summary) }.record(tx)?;
    if earlier.is_observing != published.is_observing {
        let mode = if published.is_observing { "observing" } else { "enforcing" };
        Change { policy_hash, ..Change::new("mode", format!("the company's rules are now {mode}")) }.record(tx)?;
    }
    Ok(published)
}

/// As after a start without `--rules`.
fn has_no_rules(texts: &PolicyTexts) -> bool {
    texts.rules.is_none() && texts.modules.is_empty()
}
