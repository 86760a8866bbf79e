//! The parts of one running Guardian, and its duties besides answering.

use std::sync::{Arc, Mutex, PoisonError};

use acs_core::receipt::Kind;
use acs_core::wire::Transport;
use acs_policy::Policy;
use acs_trace::Tracer;
use serde_json::json;
use tokio::task::block_in_place;

use crate::identity::Identity;
use crate::journal::Journal;
use crate::keys::Keyring;
use crate::metrics::Metrics;
use crate::schemas::Validators;
use crate::settings::Settings;
use crate::throttle::Throttle;
use crate::{Store, StoreError, log, masked, record};

pub(crate) struct Guardian {
    pub(crate) settings: Settings,
    pub(crate) transport: Transport,
    pub(crate) keys: Keyring,
    pub(crate) identity: Identity,
    pub(crate) policy: Arc<dyn Policy>,
    pub(crate) store: Store,
    pub(crate) validators: Validators,
    pub(crate) throttle: Throttle,
    pub(crate) journal: Journal,
    pub(crate) tracer: Option<Tracer>,
    pub(crate) metrics: Metrics,
    /// The policy's problem as it was last recorded.
    pub(crate) reported_problem: Mutex<Option<String>>,
}

impl Guardian {
    pub(crate) fn warn_of_weak_settings(&self) {
        if self.settings.allow_unsigned {
            let message = "warning: unsigned requests are served, so any program on this machine can send steps";
            log::warn("unsigned_allowed", message, json!({}));
        }
        if self.store.holds_own_key() {
            let message = "warning: the receipt key is kept in the store, so whoever can edit the store can forge \
                           its records; docs/records.md says how to move it to a file";
            log::warn("receipt_key_in_store", message, json!({}));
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
        let Some(problem) = problem else { return log::info("policy_mended", "the policy loads again", json!({})) };
        let message = masked::cut(&format!("the last good policy stays in force: {problem}"), 2000);
        log::warn("policy_problem", &message, json!({}));
        let mut receipt = record::receipt(Kind::PolicyProblem, acs_config::now());
        receipt.summary = Some(message);
        receipt.policy_hash = Some(self.policy.hash().to_string());
        if let Err(error) = block_in_place(|| self.store.write(|tx| record::append_own(tx, &mut receipt))) {
            self.store_failed(&error);
        }
    }

    /// Removes the sessions that are past their retention.
    pub(crate) fn prune(&self) {
        let Some(retention) = self.settings.retention else { return };
        match record::prune(&self.store, retention, acs_config::now()) {
            Ok(0) => {}
            Ok(sessions) => log::info("pruned", "old sessions were removed", json!({"sessions": sessions})),
            Err(error) => self.store_failed(&error),
        }
    }

    /// Why steps cannot be recorded now, if they cannot.
    pub(crate) fn readiness(&self) -> Result<(), StoreError> {
        self.store.write(|tx| tx.probe()).inspect_err(|error| self.store_failed(error))
    }

    pub(crate) fn store_failed(&self, error: &StoreError) {
        self.metrics.store_failures.add();
        log::warn("store_failed", &error.to_string(), json!({}));
    }
}
