//! A request, as the Guardian reads it: parsed, canonicalised, verified and put to the built-in rules.

#![no_main]

use std::sync::LazyLock;

use acs_core::{Envelope, Key, Method, SecretEncoding, canonical, json};
use acs_policy::{Policy, Rules, Sources, Step};

static KEY: LazyLock<Key> = LazyLock::new(|| Key::new("k", &[7; 32], SecretEncoding::Raw).unwrap());
static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::open(Sources::default()).unwrap());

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
    if let (Some(method), Ok(context)) = (Method::parse(envelope.method()), envelope.context()) {
        let _ = RULES.decide(&Step::new(method, envelope.payload(), &context));
    }
});
