//! A Guardian's reply, as an adapter judges it. No reply passes for signed.
//! The same bytes are read as a company's bundle of rules, and as its invitation.

#![no_main]
#![allow(dead_code, reason = "only the readers of the product's modules are used")]

#[path = "../../crates/acs-guardian/src/fleet/bundle.rs"]
mod bundle;
#[path = "../../crates/acs-guardian/src/fleet/identity.rs"]
mod identity;
#[path = "../../crates/acs-guardian/src/fleet/invitation.rs"]
mod invitation;

use std::sync::LazyLock;

use acs_core::{Key, Metadata, Method, Outcome, Request, Sealed, SecretEncoding, Stamp, Timestamp};
use ring::signature::Ed25519KeyPair;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::bundle::{Bundle, PolicyKey, SignedBundle};
use crate::invitation::Invitation;

static PAYLOAD: LazyLock<Value> = LazyLock::new(
    || json!({"tool": {"name": "t"}, "arguments": {"a": {"value": "x"}}, "outputs": [{"value": {"b": ["y"]}}]}),
);
static SIGNED: LazyLock<Sealed> = LazyLock::new(|| seal(Some(&Key::new("k", &[7; 32], SecretEncoding::Raw).unwrap())));
/// Lets the fuzzer past the signature, to the code that reads a decision.
static UNSIGNED: LazyLock<Sealed> = LazyLock::new(|| seal(None));
static COMPANY: LazyLock<Ed25519KeyPair> = LazyLock::new(|| Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap());

fn seal(key: Option<&Key>) -> Sealed {
    let metadata = Metadata::new("agent".into(), Uuid::nil().to_string());
    let stamp = Stamp { request_id: Uuid::nil(), at: Timestamp::default() };
    Request::new(Method::ToolCallRequest, &metadata, PAYLOAD.clone()).seal(stamp, key)
}

fn read_bundle(body: &[u8]) {
    if let Ok(forged) = serde_json::from_slice::<SignedBundle>(body) {
        let pinned = PolicyKey::new(&COMPANY, None).public;
        assert!(forged.open(&pinned).is_err(), "a forged bundle was opened");
    }
    if let Ok(bundle) = serde_json::from_slice::<Bundle>(body) {
        let key = PolicyKey::new(&COMPANY, None);
        let signed = SignedBundle::new(&bundle, vec![key], &COMPANY);
        if let Ok(opened) = signed.check(&signed.signer(), bundle.device.id.as_deref(), 0) {
            assert_eq!(opened.texts.rules, bundle.texts.rules);
        }
    }
}

fn read_invitation(body: &[u8]) {
    let text = String::from_utf8_lossy(body);
    if let Some(invitation) = Invitation::parse(&text) {
        assert_eq!(invitation.to_string(), text.trim().to_lowercase());
    }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    read_bundle(body);
    read_invitation(body);
    for status in [200, 503] {
        assert!(SIGNED.judge(status, body).is_err() && SIGNED.judge_hello(status, body).is_err());
    }
    let _ = UNSIGNED.judge_hello(200, body);
    if let Ok(Outcome::Modify(Ok(changes))) = UNSIGNED.judge(200, body).map(|decided| decided.outcome) {
        let _ = changes.apply(PAYLOAD.clone());
    }
});
