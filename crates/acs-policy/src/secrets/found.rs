//! What a search for secrets is for, and what it gives.

use std::ops::Range;

/// Where a secret is, and the name of its kind.
pub(super) type Found = (Range<usize>, &'static str);

/// What a text is searched for secrets for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A model is to work with it, so code and samples must stay as they are.
    Result,
    /// It is to be stored, and shown to an approver.
    Record,
}
