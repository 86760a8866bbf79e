//! Every answer in upstream's `vectors.json`.

use acs_core::chain::{self, Entry};
use acs_core::{Envelope, Key, SecretEncoding, SessionKey, canonical, ids, json};
use serde_json::Value;
use uuid::Uuid;

fn each(section: &str, check: impl Fn(&Value, &Value)) {
    let Some(path) = acs_tests::shared("acs/vectors.json") else { return };
    let vectors: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let cases = vectors[section].as_array().unwrap();
    assert!(!cases.is_empty());
    cases.iter().for_each(|case| check(case, &vectors));
}

fn text<'a>(case: &'a Value, name: &str) -> &'a str {
    case[name].as_str().unwrap()
}

fn session_key(case: &Value, id: &str) -> SessionKey {
    let secret = hex::decode(text(case, "ikm_hex")).unwrap();
    assert_eq!(Key::new(id, &secret, SecretEncoding::Raw).is_ok(), secret.len() >= 32);
    SessionKey::derive(id, &secret, text(case, "session_id"))
}

#[test]
fn session_keys() {
    each("hkdf", |case, _| {
        assert_eq!(hex::encode(session_key(case, "k").expose()), case["key_hex"]);
    });
}

#[test]
fn the_three_readings_of_a_secret_file() {
    each("secret_file", |case, _| {
        let key = Key::new("k", text(case, "file").as_bytes(), SecretEncoding::parse(text(case, "reading")).unwrap());
        assert_eq!(hex::encode(key.unwrap().for_session(text(case, "session_id")).expose()), case["key_hex"]);
    });
}

#[test]
fn canonical_json() {
    each("jcs", |case, _| {
        assert_eq!(canonical::to_string(&json::parse(text(case, "input").as_bytes()).unwrap()), case["canonical"]);
    });
    each("jcs_unsignable", |case, _| assert!(json::parse(text(case, "input").as_bytes()).is_err(), "{case}"));
}

#[test]
fn signatures_of_requests_results_and_errors() {
    each("signed", |case, _| {
        let wire = json::parse(text(case, "wire").as_bytes()).unwrap();
        let holder = ["params", "result", "error"].into_iter().find(|name| wire.get(name).is_some()).unwrap();
        let key = session_key(case, text(&wire[holder]["signature"], "key_id"));
        let mut ours = wire.clone();
        ours[holder].as_object_mut().unwrap().remove("signature");
        assert_eq!(canonical::to_string(&ours), case["signed_bytes"]);
        assert_eq!(key.sign(&mut ours, holder), canonical::to_vec(&wire));
        assert_eq!(ours[holder]["signature"]["value"], case["value"]);
        if holder == "params" {
            let envelope = Envelope::from(wire);
            assert_eq!(envelope.verify(&key).unwrap().request_hash(), envelope.request_hash());
        }
    });
}

#[test]
fn request_hashes() {
    each("request_hash", |case, _| assert_eq!(Envelope::from(case.clone()).request_hash(), case["hash"]));
}

#[test]
fn chains() {
    each("chains", |case, vectors| {
        for entry in case["entries"].as_array().unwrap() {
            let previous = entry["previous_hash"].as_str();
            assert_eq!(chain::link(&entry["content"], previous), entry["entry_hash"]);
            let signed = vectors["signed"].as_array().unwrap().iter().find(|signed| signed["name"] == entry["request"]);
            if let Some(signed) = signed {
                let sent = Envelope::from(json::parse(text(signed, "wire").as_bytes()).unwrap());
                let ours =
                    Entry::after(previous, sent.request_id(), sent.method(), &sent.request_hash(), sent.timestamp());
                assert_eq!(ours.entry_hash, entry["entry_hash"]);
            }
        }
    });
}

#[test]
fn derived_ids() {
    each("derived_ids", |case, _| {
        let namespace = ids::parse(text(case, "namespace")).unwrap();
        let name = text(case, "name");
        let derived = match case["version"].as_u64() {
            Some(8) => ids::hashed(namespace, name),
            _ if namespace == Uuid::NAMESPACE_URL => ids::named(name),
            _ => Uuid::new_v5(&namespace, name.as_bytes()),
        };
        assert_eq!(derived.to_string(), case["uuid"]);
    });
}
