//! A bare ACS client, which can also send what no adapter would.

use std::time::Duration;

use acs_core::{Key, Method};
use serde_json::{Map, Value, json};
use uuid::Uuid;

/// One session with a Guardian.
#[derive(Clone)]
pub struct Client {
    /// Where it sends.
    pub url: String,
    /// What it signs with, if it signs.
    pub key: Option<Key>,
    /// Its session's id.
    pub session: String,
    /// Headers for every request.
    pub headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

/// An answer, with the request that got it.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The whole response.
    pub body: Value,
    /// The whole request.
    pub request: Value,
    /// Whether the response carries a valid signature under the session's key.
    pub is_signed: bool,
}

impl Client {
    /// A new session that has had no handshake.
    pub fn new(url: &str, key: Option<Key>) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(Duration::from_secs(60))).build().into();
        Self { url: url.into(), key, session: Uuid::new_v4().to_string(), headers: Vec::new(), agent }
    }

    /// A new session, after a handshake that names every method.
    #[track_caller]
    pub fn open(url: &str, key: Key) -> Self {
        let client = Self::new(url, Some(key));
        let reply = client.step("handshake/hello", Self::offer());
        assert!(reply.is_signed && reply.result()["methods_evaluated"].is_array(), "{reply:#?}");
        client
    }

    /// A ClientHello that names every method.
    pub fn offer() -> Value {
        json!({
            "acs_versions_supported": ["0.1.0"],
            "methods_implemented": Method::native().collect::<Vec<_>>(),
            "transports_supported": ["http"],
            "provenance_producer": "none",
        })
    }

    /// An unsigned envelope with fresh ids, from `/home/dev/project`.
    pub fn envelope(&self, method: &str, payload: Value) -> Value {
        let context = json!({"cwd": "/home/dev/project", "roots": ["/home/dev/project"], "home": "/home/dev"});
        json!({"jsonrpc": "2.0", "id": Uuid::new_v4().to_string(), "method": method, "params": {
            "acs_version": "0.1.0",
            "request_id": Uuid::new_v4().to_string(),
            "timestamp": acs_config::now(),
            "metadata": {"agent_id": "tester", "session_id": self.session, "x_context": context},
            "payload": payload,
        }})
    }

    /// The envelope of a call. `arguments` are bare values.
    pub fn call_envelope(&self, tool: &str, arguments: Value) -> Value {
        let wrap = |(name, value): (&String, &Value)| (name.clone(), json!({"value": value}));
        let arguments: Map<_, _> = arguments.as_object().unwrap().iter().map(wrap).collect();
        self.envelope("steps/toolCallRequest", json!({"tool": {"name": tool}, "arguments": arguments}))
    }

    /// Sends one step.
    pub fn step(&self, method: &str, payload: Value) -> Reply {
        self.send(self.envelope(method, payload))
    }

    /// Sends a call.
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.send(self.call_envelope(tool, arguments))
    }

    /// Sends a shell call.
    pub fn shell(&self, command: &str) -> Reply {
        self.call("Bash", json!({"command": command}))
    }

    /// The envelope of the result of `call`.
    pub fn result_envelope(&self, call: &Reply, status: &str) -> Value {
        let sent = &call.request["params"];
        let payload = json!({
            "tool": sent["payload"]["tool"], "request_id_ref": sent["request_id"], "exit_status": status, "outputs": [],
        });
        self.envelope("steps/toolCallResult", payload)
    }

    /// Sends the result of `call`.
    pub fn finish(&self, call: &Reply, status: &str) -> Reply {
        self.send(self.result_envelope(call, status))
    }

    /// Signs `envelope`, if this client signs, and sends it.
    pub fn send(&self, envelope: Value) -> Reply {
        self.try_send(envelope).unwrap()
    }

    /// [`send`](Self::send), to a Guardian that may be gone.
    pub fn try_send(&self, mut envelope: Value) -> Result<Reply, ureq::Error> {
        if let Some(key) = &self.key {
            key.for_session(&self.session).sign(&mut envelope, "params");
        }
        self.post(envelope.to_string().as_bytes())
    }

    /// Sends these very bytes.
    pub fn post(&self, body: &[u8]) -> Result<Reply, ureq::Error> {
        let request = self.agent.post(&self.url).content_type("application/json");
        let mut response =
            self.headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send(body)?;
        let answer: Value = serde_json::from_slice(&response.body_mut().read_to_vec()?).expect("every answer is JSON");
        // Signing is deterministic, so a valid signature survives being made again.
        let is_signed = self.key.as_ref().is_some_and(|key| {
            let mut again = answer.clone();
            key.for_session(&self.session)
                .sign(&mut again, if answer.get("error").is_some() { "error" } else { "result" });
            again == answer
        });
        let request = serde_json::from_slice(body).unwrap_or_default();
        Ok(Reply { status: response.status().as_u16(), body: answer, request, is_signed })
    }

    /// The status and the text of `GET path` on the same server.
    pub fn get(&self, path: &str) -> (u16, String) {
        let mut response = self.agent.get(self.url.replace("/acs", path)).call().unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }
}

impl Reply {
    /// The `result`.
    pub fn result(&self) -> &Value {
        &self.body["result"]
    }

    /// The request's id.
    pub fn request_id(&self) -> &str {
        self.request["params"]["request_id"].as_str().unwrap()
    }

    /// Asserts the decision, and that it is signed if the request was.
    #[track_caller]
    pub fn is(self, decision: &str) -> Self {
        assert_eq!(self.result()["decision"], decision, "{self:#?}");
        assert_eq!(self.is_signed, self.request["params"].get("signature").is_some(), "{self:#?}");
        self
    }

    /// Asserts a deny with this reason code.
    #[track_caller]
    pub fn is_denied(self, code: &str) -> Self {
        assert!(
            self.result()["reason_codes"].as_array().is_some_and(|codes| codes.contains(&code.into())),
            "{self:#?}"
        );
        self.is("deny")
    }

    /// Asserts an error with this code.
    #[track_caller]
    pub fn fails(self, code: i64) -> Self {
        assert_eq!(self.body["error"]["code"], code, "{self:#?}");
        self
    }

    /// The approval id, as the reason gives it to a person.
    #[track_caller]
    pub fn approval(&self) -> String {
        let reason = self.result()["reasoning"].as_str().unwrap_or_default();
        let after = reason.split_once("acs approve ").unwrap_or_else(|| panic!("no approval in {self:#?}")).1;
        after.split('`').next().unwrap().into()
    }
}
