//! The bounds on the work spent on one command line, and the count of what has been spent.

use std::fmt;

/// How much work an analysis may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// All of each [`Limit`].
    Full,
    /// A quarter of each, which one script that the line runs may take.
    Script,
    /// A 256th of each: 78 commands, 390 words and 128 KiB of expanded text. That is a few milliseconds at worst.
    Small,
}

/// One bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// Bytes in the command line.
    Length,
    /// Levels of substitutions, groups, wrappers and function calls.
    Nesting,
    /// Commands followed, counting each turn of a loop.
    Commands,
    /// Words after expansion.
    Words,
    /// Bytes of text produced by expansion.
    Expansion,
}

impl Limit {
    /// The most that is allowed.
    pub(crate) const fn value(self) -> usize {
        match self {
            Self::Length => 2 << 20,
            Self::Nesting => 48,
            Self::Commands => 20_000,
            Self::Words => 100_000,
            Self::Expansion => 32 << 20,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = match self {
            Self::Length => "bytes",
            Self::Nesting => "levels of nesting",
            Self::Commands => "commands",
            Self::Words => "words",
            Self::Expansion => "bytes of expanded text",
        };
        write!(f, "{} {unit}", self.value())
    }
}

/// The work done so far.
pub(crate) struct Spent {
    budget: Budget,
    /// By [`Limit`].
    amounts: [usize; 5],
}

impl Spent {
    pub(crate) fn nothing_of(budget: Budget) -> Self {
        Self { budget, amounts: [0; 5] }
    }

    /// Counts `amount` against `limit`, and says whether the total is still within it.
    pub(crate) fn add(&mut self, limit: Limit, amount: usize) -> bool {
        let allowed = match (self.budget, limit) {
            (Budget::Full, _) | (_, Limit::Nesting) => limit.value(),
            (Budget::Script, _) => limit.value() / 4,
            (Budget::Small, _) => limit.value() / 256,
        };
        let total = &mut self.amounts[limit as usize];
        *total = total.saturating_add(amount);
        *total <= allowed
    }

    pub(crate) fn amount(&self, limit: Limit) -> usize {
        self.amounts[limit as usize]
    }

    pub(crate) fn leave_level(&mut self) {
        self.amounts[Limit::Nesting as usize] -= 1;
    }
}
