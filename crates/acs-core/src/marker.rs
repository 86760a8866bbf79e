//! What stands in a result in place of a secret, such as `[ACS-REDACTED:github-token]`.

/// How a marker begins. The kind of the secret and a `]` follow.
pub const START: &str = "[ACS-REDACTED:";

/// What a model is told beside a result that holds a marker.
pub const EXPLANATION: &str = "ACS replaced secrets in this result with markers such as [ACS-REDACTED:KIND]. \
    The real values are still in place. Never write a marker back to a file, a command or a tool.";
