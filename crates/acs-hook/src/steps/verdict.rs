//! What one decision of the Guardian asks of the hook.

use acs_core::{Decided, Modifications, ModifyError, Outcome};
use serde_json::Value;

/// What the Guardian wants done, before that is fitted to what the host can do.
#[derive(Debug)]
#[must_use]
pub(crate) enum Verdict {
    Allow,
    Deny(String),
    Ask(String),
    /// The new input, response or prompt, or why there is none; and the Guardian's reason.
    Modify(Result<Value, ModifyError>, String),
}

/// A step that the Guardian does not evaluate has no decision, and counts as allowed.
pub(super) fn verdict(
    decided: Option<Decided>,
    modify: impl FnOnce(&Modifications) -> Result<Value, ModifyError>,
) -> Verdict {
    let Some(Decided { outcome, reason, .. }) = decided else {
        return Verdict::Allow;
    };
    match outcome {
        Outcome::Allow => Verdict::Allow,
        Outcome::Deny => Verdict::Deny(reason),
        Outcome::Ask => Verdict::Ask(reason),
        Outcome::Defer => Verdict::Deny(format!("{reason} (The Guardian deferred its decision, so this was stopped.)")),
        Outcome::Modify(modifications) => Verdict::Modify(modifications.and_then(|changes| modify(&changes)), reason),
    }
}

/// For a step that has nothing for a `modify` to change.
pub(super) fn unmodifiable(_: &Modifications) -> Result<Value, ModifyError> {
    Err(ModifyError::Inapplicable("a modify"))
}
