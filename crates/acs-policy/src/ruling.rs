//! What should happen to a step, and by which rule.

use acs_core::Modifications;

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

/// Names a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleRef {
    /// The policy that holds it, such as `builtin`.
    pub policy_id: String,
    /// Its stable id.
    pub rule_id: String,
}
