//! What a Guardian asks of a policy.

use std::sync::Arc;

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
}

/// The ways to be asked less, which IT's rules can forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrides {
    /// `acs approve ID --for TIME`.
    pub waivers: bool,
    /// `acs pause TIME`.
    pub pause: bool,
}
