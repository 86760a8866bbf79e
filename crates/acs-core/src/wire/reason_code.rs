//! The reason codes that our Guardian sends, and that our clients act on.

words! {
    /// A reason that is the Guardian's own. The standard leaves `reason_codes` open, and rules add their ids to it.
    ReasonCode {
        /// The request breaks the envelope's schema.
        EnvelopeInvalid = "envelope_invalid",
        /// The payload breaks its method's schema.
        PayloadInvalid = "payload_invalid",
        /// The session was opened with another key.
        KeyNotBound = "key_not_bound",
        /// The session has ended.
        SessionClosed = "session_closed",
        /// A second hello offers other terms than the first.
        HelloChanged = "hello_changed",
        /// Other replicas kept changing the session while the policy decided the step.
        SessionContended = "session_contended",
        /// The key is over its limit of requests.
        RateLimited = "rate_limited",
        /// The step cannot be recorded.
        StoreUnavailable = "store_unavailable",
        /// The policy or the Guardian failed while deciding.
        EvaluationFailed = "evaluation_failed",

        /// The identity provider names no one.
        NoPrincipal = "no_principal",
        /// The sign-in has expired.
        PrincipalExpired = "principal_expired",
        /// The person has been offboarded, or their device revoked.
        Revoked = "revoked",
        /// The call needs the company's Guardian, which gave no decision.
        CompanyUnavailable = "company_unavailable",
        /// An identity header is repeated.
        IdentityRefused = "identity_refused",

        /// The policy's change to the step is malformed.
        ModifyInvalid = "modify_invalid",
        /// The standard does not allow the policy's decision for this method.
        DispositionNotPermitted = "disposition_not_permitted",
        /// The skill was not registered with this digest.
        SkillNotRegistered = "skill_not_registered",
        /// A wrapped call has the id of one that is still open, or a wrapped response answers none.
        McpIdMismatch = "mcp_id_mismatch",

        /// The call passes once a person has granted its approval.
        ApprovalRequired = "approval_required",
        /// A person refused the call.
        ApprovalDenied = "approval_denied",

        /// The effect's key cannot be stored.
        EffectKeyInvalid = "effect_key_invalid",
        /// Another call has the same effect. `in_progress` or `committed` follows.
        DuplicateEffect = "duplicate_effect",
        /// That call is still running.
        InProgress = "in_progress",
        /// That call has succeeded.
        Committed = "committed",
        /// No one knows whether an earlier attempt ran.
        AmbiguousEffect = "ambiguous_effect",
        /// The effect has used all its attempts.
        AttemptCeiling = "attempt_ceiling",
    }
}
