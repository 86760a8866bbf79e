//! What a Guardian asks a policy, and what a policy answers.

use std::sync::Arc;
use std::time::Duration;

use acs_core::{CallContext, Method, Modifications};
use serde_json::Value;

use crate::Finding;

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

/// One authenticated, valid step and what the Guardian knows around it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The method.
    pub method: Method,
    /// `params.payload`.
    pub payload: &'a Value,
    /// `metadata.x_context`; empty if the client sent none.
    pub context: &'a CallContext,
    /// `params.request_id`.
    pub request_id: &'a str,
    /// Who the identity provider says is acting.
    pub principal: Option<&'a Principal>,
    /// The Guardian's own setting, never the envelope's.
    pub environment: &'a str,
    /// The session so far, for a policy that [reads it](Policy::reads_session).
    pub session: Option<&'a SessionFacts>,
}

impl<'a> Step<'a> {
    /// A step with no principal and no session, in production.
    #[must_use]
    pub fn new(method: Method, payload: &'a Value, context: &'a CallContext) -> Self {
        Self { method, payload, context, request_id: "", principal: None, environment: "production", session: None }
    }
}

/// Who is acting.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Principal {
    /// The provider's name for them.
    pub id: String,
    /// The other names that the provider gives them, such as an e-mail address. Rules do not see these.
    pub aliases: Vec<String>,
    /// Their groups, if the provider names any.
    pub groups: Vec<String>,
    /// They may be in groups that are not listed, as when a token says that its groups are held elsewhere.
    /// A group's deny then applies to them, and its allow does not.
    pub groups_unreadable: bool,
}

/// What a session has done before this step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SessionFacts {
    /// The information-flow labels of the last verdict that gave any.
    pub labels: Option<Vec<String>>,
    /// How many tool calls were let through.
    pub tool_calls: u64,
    /// The time since the session began.
    pub elapsed: Duration,
}

/// What should happen to a step.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub enum Ruling {
    /// Go on.
    #[default]
    Allow,
    /// Go on with these changes.
    Modify(Modifications),
    /// A person must agree, at the host's prompt or with `acs approve`.
    Ask,
    /// A person must agree with `acs approve`.
    Approve,
    /// Stop.
    Deny,
}

impl Ruling {
    /// Orders rulings: of two, the one with the higher number wins.
    #[must_use]
    pub fn strictness(&self) -> u8 {
        match self {
            Self::Allow => 0,
            Self::Modify(_) => 1,
            Self::Ask => 2,
            Self::Approve => 3,
            Self::Deny => 4,
        }
    }

    /// Whether the step does not simply go ahead.
    #[must_use]
    pub fn stops(&self) -> bool {
        self.strictness() >= Self::Ask.strictness()
    }

    /// The word that rules and listings use.
    #[must_use]
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Modify(_) => "modify",
            Self::Ask => "ask",
            Self::Approve => "approve",
            Self::Deny => "deny",
        }
    }
}

/// A ruling and its grounds. The default is a plain allow.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Verdict {
    /// What should happen.
    pub ruling: Ruling,
    /// The strictest rule that says so.
    pub rule: Option<RuleRef>,
    /// Why, and what to do instead, for the agent and the person. The Guardian adds the approval id.
    pub reason: String,
    /// The reason code, such as `no_matching_rule`. Without one, the rule's id serves.
    pub code: Option<String>,
    /// The effect that the call has if it runs.
    pub effect: Option<Effect>,
    /// The session's new information-flow labels, if they change.
    pub labels: Option<Vec<String>>,
    /// The ruling that observe mode, a pause, a waiver or a grant set aside. `rule` is its own.
    pub set_aside: Option<Ruling>,
    /// The changes that the call still needs once a person has agreed to it.
    pub once_granted: Option<Modifications>,
    /// Whether, on a team's Guardian, the one who asked may also approve.
    pub self_approval: bool,
    /// Everything that stops the call or would have, worst first. A policy with one reason may leave it empty.
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// A verdict by one rule.
    pub fn by(policy_id: &str, rule_id: &str, ruling: Ruling, reason: impl Into<String>) -> Self {
        let rule = RuleRef { policy_id: policy_id.into(), rule_id: rule_id.into() };
        Self { ruling, rule: Some(rule), reason: reason.into(), ..Self::default() }
    }
}

/// Names a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleRef {
    /// The policy that holds it, such as `builtin`.
    pub policy_id: String,
    /// Its stable id.
    pub rule_id: String,
}

/// Something that must happen at most once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The rendered template. Calls with the same key are one effect.
    pub key: String,
    /// A `failure` result proves that nothing ran, so it frees the key.
    pub error_means_not_run: bool,
    /// How often the effect may be tried.
    pub max_attempts: Option<u32>,
}
