//! Seeded properties of canonical JSON and signatures.

use acs_core::{Envelope, Key, Metadata, Method, Request, SecretEncoding, Stamp, Timestamp, canonical, json};
use fastrand::Rng;
use serde_json::{Value, json};
use uuid::Uuid;

const SESSION: &str = "6b1f2c9e-4d7a-4e3b-8a51-9c0d2e7f1a36";

fn any_text(rng: &mut Rng) -> String {
    let letters = ['a', 'Z', '"', '\\', '/', '\n', '\0', '\u{1F}', '\u{7F}', 'é', '\u{2028}', '\u{FB33}', '\u{1F600}'];
    (0..rng.usize(..5)).map(|_| rng.choice(letters).unwrap()).collect()
}

fn any_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u32(..if depth == 0 { 5 } else { 7 }) {
        0 => rng.choice([json!(null), json!(true), json!(false), json!(-0.0), json!(1.0)]).unwrap(),
        1 => (rng.i64(..) >> rng.u32(..64)).into(),
        2 => f64::from_bits(rng.u64(..)).into(),
        3 => (rng.f64() * 1000.0).into(),
        4 => any_text(rng).into(),
        5 => (0..rng.usize(..4)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..5)).map(|_| (any_text(rng), any_value(rng, depth - 1))).collect(),
    }
}

/// The same value with other spacing, member order, escapes and number spellings.
fn respell(value: &Value, rng: &mut Rng) -> String {
    let escaped =
        |text: &str| format!("\"{}\"", text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>());
    match value {
        Value::String(text) if rng.bool() => escaped(text),
        Value::Number(number) if rng.bool() => format!("{:e}", number.as_f64().unwrap()),
        Value::Array(items) => {
            format!("[ {}]", items.iter().map(|item| respell(item, rng)).collect::<Vec<_>>().join(" ,"))
        }
        Value::Object(members) => {
            let member = |(name, item): (&String, &Value)| format!("{}\t: {}", escaped(name), respell(item, rng));
            let mut members: Vec<_> = members.iter().map(member).collect();
            rng.shuffle(&mut members);
            format!("{{{}\r\n}}", members.join(","))
        }
        _ => value.to_string(),
    }
}

#[test]
fn our_canonical_form_is_the_reference_crates() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let value = any_value(&mut rng, 3);
        assert_eq!(canonical::to_string(&value), serde_json_canonicalizer::to_string(&value).unwrap());
    }
}

#[test]
fn a_signature_survives_any_reserialisation_and_no_mutation() {
    let mut rng = Rng::with_seed(2);
    let key = Key::new("k", &[7; 32], SecretEncoding::Raw).unwrap();
    let session_key = key.for_session(SESSION);
    let verifies =
        |bytes: &[u8]| json::parse(bytes).is_ok_and(|value| Envelope::from(value).verify(&session_key).is_ok());
    for _ in 0..200 {
        let payload = json!({"anything": any_value(&mut rng, 3)});
        let stamp =
            Stamp { request_id: Uuid::from_u128(rng.u128(..)), at: Timestamp::from_millis(rng.i64(0..1 << 42)) };
        let body = Request::new(Method::SessionStart, &Metadata::new("a".into(), SESSION.into()), payload)
            .seal(stamp, Some(&key))
            .body;
        let signed = json::parse(&body).unwrap();
        assert!(verifies(&body) && verifies(respell(&signed, &mut rng).as_bytes()), "{signed}");
        for _ in 0..20 {
            let mut mutated = body.clone();
            mutated[rng.usize(..body.len())] = rng.u8(0x20..0x7F);
            // Another spelling of the same value, such as `1E-7`, is no mutation.
            let is_same = json::parse(&mutated).is_ok_and(|value| canonical::to_vec(&value) == body);
            assert_eq!(verifies(&mutated), is_same, "{}", String::from_utf8_lossy(&mutated));
        }
    }
}
