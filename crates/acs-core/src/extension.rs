//! What our adapters add to `params.metadata` beside the [context](crate::CallContext) of a call.

use crate::Timestamp;

/// The member of an answer's `policy_data` that holds a line for the user, such as how to undo the call.
pub const NOTICE: &str = "notice";

/// The member of a signed ping's `metadata` that names an approval, and of the answer's `policy_data` that has its state.
pub const APPROVAL_STATE: &str = "x_approval";

object! {
    /// One item of `metadata.x_ungated`: a stretch of steps that ran with no decision.
    Ungated {
        /// When the first of them ran.
        from: Timestamp,
        /// When the last of them ran.
        to: Timestamp,
        /// Why there was no decision.
        cause: String,
        /// How many steps ran.
        steps: u64,
    } optional {
        /// The session that they belong to, which may have ended since.
        session_id: String,
    };
}
