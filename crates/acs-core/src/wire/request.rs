//! The request envelope, and the provenance that any payload may carry.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Object;
#[cfg(feature = "schema")]
use super::pattern;

object! {
    /// A JSON-RPC request. Its root admits no other member.
    #[serde(deny_unknown_fields)]
    RequestEnvelope {
        jsonrpc: String ["const" = "2.0"],
        method: String ["pattern" = pattern::METHOD],
        id: Value ["type" = ["string", "number"]],
        params: Params,
    };

    /// What every request carries.
    Params {
        acs_version: String ["pattern" = pattern::VERSION],
        request_id: String ["format" = "uuid"],
        timestamp: String ["format" = "date-time"],
        metadata: Metadata,
        payload: Object,
    } optional {
        nonce: String ["minLength" = 16, "maxLength" = 64],
        tenant_id: String,
        signature: Signature,
    };

    /// Who sends a request, and in which session. See `Request::extend` for the `x_` members.
    Metadata {
        agent_id: String,
        session_id: String ["format" = "uuid"],
    } optional {
        agent_name: String,
        turn_id: String,
        parent_turn_id: String,
        session_state: SessionState,
        environment: Environment,
        platform: String,
        platform_version: String,
        user_context: UserContext,
    };

    /// The chain head as the client last saw it.
    SessionState {} optional { chain_hash: String, };

    /// The user as the client reports them; never proof of identity.
    UserContext {} optional {
        user_id: String,
        roles: Vec<String>,
        authentication_method: String,
    };

    /// A signature over the canonical envelope without this member.
    Signature {
        algorithm: Algorithm,
        value: String,
        key_id: String,
    };

    /// Where a piece of data came from.
    Provenance {
        provenance_id: String,
        origin: Origin,
    } optional {
        source_id: String ["minLength" = 1],
        derived_from: Vec<String>,
    };

    /// The provenance of many entries, counted.
    ProvenanceSummary {} optional {
        origins_seen: Vec<Origin> ["uniqueItems" = true],
        entry_count: u64,
        entry_count_by_origin: BTreeMap<String, u64>,
        earliest_step_id_by_origin: BTreeMap<String, String>,
        max_lineage_depth: u64,
    };
}

words! {
    /// The deployment that a client says it runs in.
    Environment { Development = "development", Staging = "staging", Production = "production" }

    /// The signature algorithms that the standard names. This crate implements the first.
    Algorithm {
        HmacSha256 = "HMAC-SHA256",
        EcdsaP256 = "ECDSA-P256",
        RsaPssSha256 = "RSA-PSS-SHA256",
        MlDsa65 = "ML-DSA-65",
        MlDsa44 = "ML-DSA-44",
        MlDsa87 = "ML-DSA-87",
        SlhDsa128s = "SLH-DSA-128s",
        SlhDsa128f = "SLH-DSA-128f",
        MlDsa65WithEcdsa = "ML-DSA-65+ECDSA-P256",
        MlDsa65WithRsa = "ML-DSA-65+RSA-PSS-SHA256",
    }

    /// The kind of source behind a piece of data.
    Origin {
        UserInput = "user_input",
        System = "system",
        ToolOutput = "tool_output",
        Retrieved = "retrieved",
        AgentGenerated = "agent_generated",
        A2aInbound = "a2a_inbound",
        External = "external",
    }
}
