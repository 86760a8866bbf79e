//! A request, as a Guardian reads it: first as it is, then signed into a live session, so that it reaches the
//! schemas, the rules and the store. A panic on any of the Guardian's threads ends the run.

#![no_main]

use std::io::ErrorKind;
use std::sync::{LazyLock, Mutex};

use acs_config::GuardianConfig;
use acs_core::{ACS_VERSION, Envelope, Key, Method, SecretEncoding, canonical, json, mcp};
use acs_guardian::{Builder, Server};
use serde_json::{Value, json};
use ureq::Agent;
use uuid::Uuid;

/// Its store is in memory, so the Guardian is replaced after this many requests.
const REQUESTS: usize = 20_000;
const MCP_METHODS: [&str; 5] = [mcp::CALL, mcp::READ, "tools/list", "prompts/get", "notifications/message"];

static KEY: LazyLock<Key> = LazyLock::new(|| Key::new("k", &[7; 32], SecretEncoding::Raw).unwrap());
static LIVE: LazyLock<Mutex<Live>> = LazyLock::new(|| Mutex::new(Live::start()));

struct Live {
    agent: Agent,
    server: Server,
    session: String,
    requests: usize,
}

impl Live {
    fn start() -> Self {
        let mut config = GuardianConfig::default();
        config.port = Some(0);
        let server = Builder::new(config).key(KEY.clone()).start().unwrap();
        let agent = Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut live = Self { agent, server, session: String::new(), requests: 0 };
        live.open_session();
        live
    }

    fn open_session(&mut self) {
        self.session = Uuid::new_v4().to_string();
        let native = Method::ALL.iter().map(Method::to_string);
        let methods: Vec<String> = native.chain(MCP_METHODS.map(mcp::wire_name)).collect();
        let offer = json!({
            "acs_versions_supported": [ACS_VERSION], "methods_implemented": methods,
            "transports_supported": ["http"], "provenance_producer": "none",
        });
        let params = json!({"acs_version": ACS_VERSION, "metadata": {"agent_id": "a"}, "payload": offer});
        let reply = self.send(json!({"jsonrpc": "2.0", "id": 1, "method": Method::Hello, "params": params}));
        assert!(reply["result"].is_object(), "{reply}");
    }

    fn send(&mut self, mut request: Value) -> Value {
        self.requests += 1;
        let params = &mut request["params"];
        (params["request_id"], params["timestamp"]) = (json!(Uuid::new_v4().to_string()), json!(acs_config::now()));
        params["metadata"]["session_id"] = json!(self.session);
        let body = KEY.for_session(&self.session).sign(&mut request, "params");
        match self.agent.post(self.server.url()).send(&body).and_then(|mut reply| reply.body_mut().read_to_vec()) {
            // libFuzzer's own alarm.
            Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => self.send(request),
            reply => serde_json::from_slice(&reply.unwrap()).expect("every answer is JSON"),
        }
    }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(value) = json::parse(body) else { return };
    // A signature survives re-serialisation only if the canonical form is a fixed point.
    let canonical = canonical::to_vec(&value);
    if let Ok(again) = json::parse(&canonical) {
        assert_eq!(canonical::to_vec(&again), canonical);
    }

    let envelope = Envelope::from(value);
    assert!(envelope.verify(&KEY.for_session(envelope.session_id())).is_err(), "a forgery was verified");
    let _ = (envelope.request_hash(), envelope.ungated(), acs_trace::provenance(envelope.payload()).count());
    if !envelope.metadata().is_object() {
        return;
    }

    let mut live = LIVE.lock().unwrap();
    let reply = live.send(envelope.as_value().clone());
    assert!(reply["result"].is_object() != reply["error"].is_object(), "{reply}");
    let codes = [&reply["result"]["reason_codes"][0], &reply["error"]["data"]["reason"]];
    assert!(!codes.contains(&&json!("store_unavailable")), "a request broke the store: {reply}");
    if live.requests > REQUESTS {
        *live = Live::start();
    } else if envelope.method() == Method::SessionEnd.as_str() {
        live.open_session();
    }
});
