//! The fixed words in a decision. Other messages use some of them too.

words! {
    /// The five dispositions.
    #[must_use]
    Decision { Allow = "allow", Deny = "deny", Modify = "modify", Ask = "ask", Defer = "defer" }

    /// Why a step got no decision.
    FailureClass {
        Timeout = "timeout",
        Unreachable = "unreachable",
        MalformedResponse = "malformed_response",
        GuardianError = "guardian_error",
        ObservedAgentError = "observed_agent_error",
        SignatureInvalid = "signature_invalid",
        HandshakeFailure = "handshake_failure",
        Other = "other",
    }

    /// Every result is final in this version.
    ResultType { Final = "final" }

    /// What kind of evaluator decided.
    Evaluator { Deterministic = "deterministic", Agent = "agent", Composite = "composite" }

    /// What kind of party approves.
    ApproverType { Human = "human", Agent = "agent", Service = "service" }

    /// An approver's credential.
    AuthMethod { Bearer = "bearer", Mtls = "mtls" }

    /// What an unanswered `ask` claims to become. Silence is a deny, even where this says `allow`.
    TimeoutDisposition { Allow = "allow", Deny = "deny" }

    /// How long an extension of the intent lasts.
    ExtensionScope { ThisRequest = "this_request", Session = "session" }

    /// Why a decision was put off.
    DeferReason {
        InsufficientContext = "insufficient_context",
        ConflictingPolicies = "conflicting_policies",
        LowConfidence = "low_confidence",
        PendingDependency = "pending_dependency",
    }

    /// What would settle a `defer`.
    ResolutionMethod {
        AdditionalContext = "additional_context",
        HumanApproval = "human_approval",
        Timeout = "timeout",
    }

    /// What an unsettled `defer` becomes.
    TimeoutDecision { Deny = "deny", Ask = "ask" }
}
