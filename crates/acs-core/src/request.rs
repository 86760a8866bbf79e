//! A client's side of an exchange: building a request and sealing it.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{ACS_VERSION, CallContext, Key, Metadata, Method, SessionKey, Timestamp, Ungated, canonical, json};

/// What makes one send unlike every other. The caller brings the randomness and the clock.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// A fresh random id. It serves as the JSON-RPC `id` too, which alone binds an error.
    pub request_id: Uuid,
    /// The current time.
    pub at: Timestamp,
}

/// A request that can be sealed many times: each send needs a fresh [`Stamp`].
#[derive(Clone, Debug)]
pub struct Request {
    method: Method,
    envelope: Value,
    normalized: usize,
}

/// The bytes of one send, and what its reply must be bound to.
#[derive(Clone, Debug)]
pub struct Sealed {
    /// The HTTP body.
    pub body: Vec<u8>,
    pub(crate) method: Method,
    pub(crate) request_id: String,
    pub(crate) key: Option<SessionKey>,
}

impl Request {
    /// Builds a request. Numbers that a verifier might round become strings.
    #[must_use]
    pub fn new(method: Method, metadata: &Metadata, mut payload: Value) -> Self {
        let normalized = json::make_signable(&mut payload);
        let mut envelope = json!({
            "jsonrpc": "2.0",
            "method": method,
            "params": {"acs_version": ACS_VERSION, "metadata": metadata},
        });
        envelope["params"]["payload"] = payload;
        Self { method, envelope, normalized }
    }

    /// Builds a request that wraps `message`, which belongs to MCP's method `mcp_method`.
    #[must_use]
    pub fn wrapping(mcp_method: &str, metadata: &Metadata, message: Value) -> Self {
        let mut request = Self::new(Method::Mcp, metadata, message);
        request.envelope["method"] = crate::mcp::wire_name(mcp_method).into();
        request
    }

    /// The method's name on the wire.
    #[must_use]
    pub fn wire_name(&self) -> &str {
        self.envelope["method"].as_str().unwrap_or_default()
    }

    /// The method.
    #[must_use]
    pub fn method(&self) -> Method {
        self.method
    }

    /// The payload as it is sent.
    #[must_use]
    pub fn payload(&self) -> &Value {
        &self.envelope["params"]["payload"]
    }

    /// Gives the payload back without a copy.
    #[must_use]
    pub fn into_payload(mut self) -> Value {
        self.envelope["params"]["payload"].take()
    }

    /// How many numbers became strings, which a client should audit.
    #[must_use]
    pub fn normalized(&self) -> usize {
        self.normalized
    }

    /// Sets `metadata.x_context`: the call in host-free terms.
    pub fn set_context(&mut self, context: &CallContext) {
        self.extend("x_context", json::to_value(context));
    }

    /// Sets `metadata.x_call`: the same for every delivery of one call.
    pub fn set_call(&mut self, call: &str) {
        self.extend("x_call", call.into());
    }

    /// Sets `metadata.x_continues` on a hello: the session whose labels and log carry on.
    pub fn set_continues(&mut self, session_id: &str) {
        self.extend("x_continues", session_id.into());
    }

    /// Sets `metadata.x_ungated`: steps that ran with no decision.
    pub fn set_ungated(&mut self, windows: &[Ungated]) {
        self.extend("x_ungated", json::to_value(&windows));
    }

    /// Sets any member of the metadata.
    pub fn extend(&mut self, name: &str, value: Value) {
        self.envelope["params"]["metadata"][name] = value;
    }

    /// Stamps the request and signs it. With no key it goes unsigned, and so may its reply.
    pub fn seal(&mut self, stamp: Stamp, key: Option<&Key>) -> Sealed {
        let request_id = stamp.request_id.to_string();
        self.envelope["id"] = request_id.as_str().into();
        let params = &mut self.envelope["params"];
        params["request_id"] = request_id.as_str().into();
        params["timestamp"] = stamp.at.to_string().into();
        let key = key.map(|key| key.for_session(params["metadata"]["session_id"].as_str().unwrap_or_default()));
        let body = match &key {
            Some(key) => key.sign(&mut self.envelope, "params"),
            None => {
                if let Some(members) = params.as_object_mut() {
                    members.remove("signature");
                }
                canonical::to_vec(&self.envelope)
            }
        };
        Sealed { body, method: self.method, request_id, key }
    }
}

impl Sealed {
    /// The id that a later result names in `request_id_ref`.
    #[must_use]
    pub fn request_id(&self) -> &str {
        &self.request_id
    }
}
