//! What our adapters add to `params.metadata` beside the [context](crate::CallContext) of a call.

use crate::Timestamp;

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
