//! A Guardian's reply, as an adapter judges it. No reply passes for signed.

#![no_main]

use std::sync::LazyLock;

use acs_core::{Key, Metadata, Method, Outcome, Request, Sealed, SecretEncoding, Stamp, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

static PAYLOAD: LazyLock<Value> = LazyLock::new(
    || json!({"tool": {"name": "t"}, "arguments": {"a": {"value": "x"}}, "outputs": [{"value": {"b": ["y"]}}]}),
);
static SIGNED: LazyLock<Sealed> = LazyLock::new(|| seal(Some(&Key::new("k", &[7; 32], SecretEncoding::Raw).unwrap())));
/// Lets the fuzzer past the signature, to the code that reads a decision.
static UNSIGNED: LazyLock<Sealed> = LazyLock::new(|| seal(None));

fn seal(key: Option<&Key>) -> Sealed {
    let metadata = Metadata::new("agent".into(), Uuid::nil().to_string());
    let stamp = Stamp { request_id: Uuid::nil(), at: Timestamp::default() };
    Request::new(Method::ToolCallRequest, &metadata, PAYLOAD.clone()).seal(stamp, key)
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for status in [200, 503] {
        assert!(SIGNED.judge(status, body).is_err() && SIGNED.judge_hello(status, body).is_err());
    }
    let _ = UNSIGNED.judge_hello(200, body);
    if let Ok(Outcome::Modify(Ok(changes))) = UNSIGNED.judge(200, body).map(|decided| decided.outcome) {
        let _ = changes.apply(PAYLOAD.clone());
    }
});
