//! What a Guardian asks of a policy.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::step::Step;
use crate::verdict::Verdict;

/// Decides steps. An implementation never fails: what it cannot evaluate, it denies.
pub trait Policy: Send + Sync {
    /// The verdict on one step. It changes nothing: a step may be refused after it was decided.
    fn decide(&self, step: &Step<'_>) -> Verdict;

    /// Identifies the rules now in force, for receipts.
    fn hash(&self) -> Arc<str>;

    /// This policy as it is now, if it can change while it runs. A step asks that copy all its questions, so that its
    /// receipt has the hash of the rules that decided it.
    fn as_of_now(&self) -> Option<Box<dyn Policy + '_>> {
        None
    }

    /// Whether `decide` reads [`Step::session`]. If so, the steps of one session are decided one at a time.
    fn reads_session(&self) -> bool {
        false
    }

    /// What is wrong with the policy's files, while the last good policy stays in force.
    fn problem(&self) -> Option<String> {
        None
    }

    /// Whether the policy is in observe mode.
    fn observes(&self) -> bool {
        false
    }

    /// Which ways to override a verdict a person may use.
    fn overrides(&self) -> Overrides {
        Overrides { waivers: true, pause: true }
    }

    /// The texts from which an enrolled device can make this very policy. `None` if it cannot be sent.
    fn texts(&self) -> Option<PolicyTexts> {
        None
    }

    /// Its rules, as far as it can name them.
    fn listing(&self) -> Vec<Listed> {
        Vec::new()
    }
}

/// A policy's rules and Rego, as they were written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PolicyTexts {
    /// The text of `rules.toml`.
    pub rules: Option<String>,
    /// The name and the source of each Rego module.
    pub modules: Vec<(String, String)>,
    /// The name and the content of each data file.
    pub documents: Vec<(String, Value)>,
}

/// The ways to be asked less, which IT's rules can forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrides {
    /// `acs approve ID --for TIME`.
    pub waivers: bool,
    /// `acs pause TIME`.
    pub pause: bool,
}

/// One rule, for a listing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    /// Its id.
    pub id: String,
    /// Where it comes from: `builtin`, `company`, `managed`, `user`, `project` or `rego`.
    pub source: &'static str,
    /// `allow`, `ask`, `approve`, `deny` or `redact`.
    pub decision: &'static str,
    /// False for a built-in rule that is turned off.
    pub enabled: bool,
    /// What it matches.
    pub description: String,
}
