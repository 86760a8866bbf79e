//! One reason to stop a call.

use crate::ruling::{RuleRef, Ruling};

/// One rule that stops a call, and the command, file, host or tool that it is about.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule.
    pub rule: Option<RuleRef>,
    /// Ask, approve or deny.
    pub ruling: Ruling,
    /// The reason code, if it is not the rule's id.
    pub code: Option<String>,
    /// What it is about, fit to show: `git stash drop`. Empty if it is about the whole call.
    pub subject: String,
    /// A hash that is the same in every call that acts on the same thing. `None` if that cannot be told.
    pub target: Option<String>,
    /// Whether `acs pause` lifts it.
    pub is_pausable: bool,
    /// Whether `acs approve --for` can lift it.
    pub is_waivable: bool,
    /// Whether its rule is the company's or IT's, on a machine of theirs.
    pub is_companys: bool,
    /// Whether the user of the machine may not grant it. It is so for IT's `approve` rules.
    pub needs_approver: bool,
    /// Whether, on a team's Guardian, the one who asked may also approve.
    pub self_approval: bool,
    /// Whether observe mode, a pause or a waiver has set it aside.
    pub is_lifted: bool,
    /// Whether its rule says `mode = "enforce"`, and so holds in a file that observes.
    pub(crate) is_enforced: bool,
    /// Whether its reason says how to make the call without what the rule is about.
    pub(crate) has_way_around: bool,
    pub(crate) wording: Wording,
}

/// How a finding is put into words.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wording {
    /// "This call `does` (its subjects). `instead`"
    Builtin { does: &'static str, instead: &'static str },
    /// The text that a rule's author wrote.
    Own(String),
}

impl Default for Wording {
    fn default() -> Self {
        Self::Own(String::new())
    }
}

impl Finding {
    /// A finding about the whole call, which nothing lifts.
    pub(crate) fn new(policy_id: &str, rule_id: &str, ruling: Ruling, reason: impl Into<String>) -> Self {
        let rule = RuleRef { policy_id: policy_id.into(), rule_id: rule_id.into() };
        Self { rule: Some(rule), ruling, wording: Wording::Own(reason.into()), ..Self::default() }
    }
}
