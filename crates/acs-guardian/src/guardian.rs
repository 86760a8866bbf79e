//! The parts of one running Guardian, and its duties besides answering.

use std::sync::{Arc, Mutex, PoisonError};

use acs_core::receipt::Kind;
use acs_core::wire::Transport;
use acs_disk::Inspector;
use acs_policy::Policy;
use acs_trace::{Tracer, log};
use tokio::task::block_in_place;

use crate::certificate::Certificate;
use crate::debug_logs::DebugLogs;
use crate::fleet::device::{Bookmark, EnrolledPolicy};
use crate::fleet::server::FleetState;
use crate::health::Health;
use crate::identity::Identity;
use crate::keys::Keyring;
use crate::metrics::Metrics;
use crate::notices::Webhook;
use crate::pipeline::PolicyQueue;
use crate::schemas::Validators;
use crate::session_locks::SessionLocks;
use crate::settings::Settings;
use crate::throttle::Throttle;
use crate::{Store, StoreError, masked, record};

pub(crate) struct Guardian {
    pub(crate) settings: Arc<Settings>,
    pub(crate) transport: Transport,
    pub(crate) keys: Arc<Keyring>,
    pub(crate) identity: Identity,
    pub(crate) policy: Arc<dyn Policy>,
    /// The same policy, if this is the local Guardian of an enrolled device.
    pub(crate) enrolled: Option<Arc<EnrolledPolicy>>,
    /// For a local Guardian, the name of its machine in receipts until that is enrolled.
    pub(crate) host_id: Option<Arc<str>>,
    pub(crate) fleet: FleetState,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) certificate: Option<Arc<Certificate>>,
    /// Only the local Guardian sees the machine of its calls.
    pub(crate) inspector: Option<Inspector>,
    pub(crate) store: Store,
    pub(crate) validators: Arc<Validators>,
    pub(crate) policy_queue: PolicyQueue,
    pub(crate) session_locks: SessionLocks,
    pub(crate) throttle: Throttle,
    pub(crate) debug_logs: DebugLogs,
    pub(crate) tracer: Option<Tracer>,
    pub(crate) metrics: Metrics,
    /// The policy's problem as it was last recorded.
    pub(crate) reported_problem: Mutex<Option<String>>,
}

impl Guardian {
    pub(crate) fn warn_of_weak_settings(&self) {
        if self.settings.allow_unsigned {
            log!(
                WARN,
                "unsigned_allowed",
                "warning: unsigned requests are served, so any program on this machine can send steps"
            );
        }
        if self.store.holds_own_key() {
            let message = "warning: the receipt key is kept in the store, so whoever can edit the store can forge \
                           its records; docs/records.md says how to move it to a file";
            log!(WARN, "receipt_key_in_store", "{message}");
        }
    }

    /// Logs and records that the policy's files broke, once for each new problem.
    pub(crate) fn report_policy_problem(&self) {
        let problem = self.policy.problem();
        let mut reported = self.reported_problem.lock().unwrap_or_else(PoisonError::into_inner);
        if *reported == problem {
            return;
        }
        reported.clone_from(&problem);
        drop(reported);
        let Some(problem) = problem else {
            log!(INFO, "policy_mended", "the policy loads again");
            return;
        };
        let message = masked::cut(&format!("the last good policy stays in force: {problem}"), 2000);
        log!(WARN, "policy_problem", "{message}");
        let mut receipt = record::receipt(Kind::PolicyProblem, acs_config::now());
        receipt.summary = Some(message);
        receipt.policy_hash = Some(self.policy.hash().to_string());
        if let Err(error) = block_in_place(|| self.store.write(|tx| record::append_own(tx, &mut receipt))) {
            self.store_failed(&error);
        }
    }

    pub(crate) fn has_reported_problem(&self) -> bool {
        self.reported_problem.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// Removes the sessions that are past their retention.
    pub(crate) fn prune(&self) {
        let Some(retention) = self.settings.retention else { return };
        let bookmark = self.store.read(|tx| tx.document::<Bookmark>(""));
        // An enrolled device that has no bookmark yet has sent nothing.
        let unsent =
            bookmark.map(|bookmark| bookmark.map(|bookmark| bookmark.position).or(self.enrolled.as_ref().map(|_| 0)));
        match unsent.and_then(|unsent| record::prune(&self.store, retention, acs_config::now(), unsent)) {
            Ok(0) => {}
            Ok(sessions) => log!(INFO, "pruned", sessions, "old sessions were removed"),
            Err(error) => self.store_failed(&error),
        }
    }

    pub(crate) fn health(&self) -> Health {
        self.report_policy_problem();
        Health {
            policy_problem: self.policy.problem(),
            keys_problem: self.keys.problem(),
            jwks_problem: self.identity.problem(),
            tls_problem: self.certificate.as_ref().and_then(|certificate| certificate.problem()),
            is_observing: self.policy.observes(),
        }
    }

    /// Whether it may accept a key that was revoked, or refuse one that is good.
    pub(crate) fn has_stale_keys(&self) -> bool {
        self.keys.problem().is_some() || self.identity.has_stale_keys()
    }

    /// Why steps cannot be recorded now, if they cannot.
    pub(crate) fn readiness(&self) -> Result<(), StoreError> {
        self.store.write(|tx| tx.probe()).inspect_err(|error| self.store_failed(error))
    }

    pub(crate) fn store_failed(&self, error: &StoreError) {
        self.metrics.store_failures.increment();
        log!(WARN, "store_failed", "{error}");
    }
}
