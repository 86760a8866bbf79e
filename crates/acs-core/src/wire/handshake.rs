//! The two halves of `handshake/hello`.

use std::collections::BTreeMap;

#[cfg(feature = "schema")]
use super::pattern;
use super::{Algorithm, ApproverType};

object! {
    /// What a client can do.
    ClientHello {
        acs_versions_supported: Vec<String>
            ["minItems" = 1, "items" = {"type": "string", "pattern": pattern::VERSION}],
        methods_implemented: Vec<String> ["items" = {"type": "string", "pattern": pattern::METHOD}],
        transports_supported: Vec<Transport> ["minItems" = 1],
        provenance_producer: ProvenanceProducer,
    } optional {
        max_payload_size_bytes: u64 ["minimum" = 1],
        wrapped_protocols: Vec<WrappedProtocol>,
        profiles_supported: Vec<Profile>,
    };

    /// A protocol whose messages a client wraps.
    WrappedProtocol {
        protocol: Protocol,
        version: String,
    };

    /// The terms of a session. It is the whole `result` of the hello.
    ServerHello {
        negotiated_version: String ["pattern" = pattern::VERSION],
        methods_evaluated: Vec<String>,
        selected_transport: Transport,
        timeout_config: TimeoutConfig,
    } optional {
        signature_algorithms_supported: Vec<Algorithm>,
        skew_window_ms: u64,
        on_decision_failure: Posture,
        approver_types_supported: Vec<ApproverType>,
        policy_requires_provenance: bool,
        agbom_serializations_supported: Vec<AgbomSerialization>,
        trace_emission: TraceEmission,
        profiles_accepted: Vec<Profile>,
    };

    /// How long a client waits for a decision.
    TimeoutConfig {
        default_ms: u64 ["minimum" = 1],
    } optional {
        per_method_ms: BTreeMap<String, u64> ["additionalProperties" = {"type": "integer", "minimum": 1}],
    };

    /// Which traces a Guardian emits.
    TraceEmission {} optional {
        otel_enabled: bool,
        ocsf_enabled: bool,
        otel_collector_endpoint: String ["format" = "uri"],
    };
}

impl TimeoutConfig {
    /// The deadline of one whole exchange of `method`.
    #[must_use]
    pub fn for_method(&self, method: crate::Method) -> u64 {
        let own = self.per_method_ms.as_ref().and_then(|all| all.get(method.as_str()));
        own.copied().unwrap_or(self.default_ms)
    }
}

words! {
    /// What happens to a step that gets no decision.
    #[derive(Default)]
    Posture { Proceed = "proceed", #[default] Deny = "deny" }

    /// How envelopes travel.
    Transport { Http = "http", Https = "https", Stdio = "stdio" }

    /// Whether a client attaches provenance.
    ProvenanceProducer { Deterministic = "deterministic", None = "none" }

    /// A protocol that can be wrapped.
    Protocol { Mcp = "MCP", A2a = "A2A" }

    /// A self-declared conformance profile.
    Profile {
        Core = "acs-core",
        Trace = "acs-trace",
        Inspect = "acs-inspect",
        InspectDynamic = "acs-inspect-dynamic",
        Provenance = "acs-provenance",
        Crypto = "acs-crypto",
        Audit = "acs-audit",
    }

    /// A format for an agent's bill of materials.
    AgbomSerialization {
        Canonical = "canonical",
        CycloneDx = "cyclonedx-1.6",
        Spdx = "spdx-3.0",
        Swid = "swid",
    }
}
