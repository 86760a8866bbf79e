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

    /// What [`decide`](Self::decide) and [`hash`](Self::hash) would give, if that takes no waiting and little
    /// work. The Guardian asks this first about a small step, on a thread that other connections share.
    fn decide_quickly(&self, _step: &Step<'_>) -> Option<(Verdict, Arc<str>)> {
        None
    }

    /// Whether `decide` reads [`Step::session`]. If not, it runs outside the session's lock.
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

    /// Which kinds of relief a person may give.
    fn relief(&self) -> Relief {
        Relief { waivers: true, pause: true }
    }
}

/// The ways to be asked less, which IT's rules can forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relief {
    /// `acs approve ID --for TIME`.
    pub waivers: bool,
    /// `acs pause TIME`.
    pub pause: bool,
}
