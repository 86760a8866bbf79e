//! Seeded: no input and no reply makes an adapter exit 1, or lets a call through unverified.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::bench::{Bench, HOSTS, captured, denial};
use crate::mock::{Act, CALL, Seen};

const CASES: u64 = 60;

fn mangle_bytes(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    let at = rng.usize(..bytes.len());
    match rng.u8(..4) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << rng.u8(..8),
        2 => drop(bytes.remove(at)),
        _ => bytes.insert(at, rng.choice(*b"\"\\{}[],:\0\xff 1").unwrap()),
    }
    bytes
}

/// Replaces or removes one member, at any depth.
fn mangle_value(rng: &mut Rng, value: &mut Value) {
    let members = value.as_object_mut().unwrap();
    let name = rng.choice(members.keys().cloned().collect::<Vec<_>>()).unwrap();
    let odd = [
        json!(null),
        json!(""),
        json!(-1),
        json!(1e300),
        json!([]),
        json!({}),
        json!([[{}]]),
        json!("../\0é"),
        json!(true),
    ];
    match members.get_mut(&name).unwrap() {
        inner if inner.as_object().is_some_and(|inner| !inner.is_empty()) && rng.u8(..4) > 0 => {
            mangle_value(rng, inner)
        }
        inner if rng.bool() => *inner = rng.choice(odd).unwrap(),
        _ => drop(members.remove(&name)),
    }
}

fn mangle(rng: &mut Rng, mut value: Value) -> Vec<u8> {
    if rng.bool() {
        return mangle_bytes(rng, value.to_string().into());
    }
    mangle_value(rng, &mut value);
    value.to_string().into()
}

#[test]
fn no_input_gets_a_call_past_a_guardian_that_denies_all() {
    let bench = Bench::new("on_failure = 'proceed'");
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    for (host, call, result) in HOSTS {
        let original = captured(host, call);
        let event = |input: &Value| ["hook_event_name", "hook"].map(|name| input[name].as_str().map(str::to_owned));
        for seed in 0..CASES {
            let mut rng = Rng::with_seed(seed);
            let input = mangle(&mut rng, original.clone());
            let ran = bench.sandbox.hook(host, &input).exits(0);
            // An event of another name is not a call, and is rightly ignored.
            let name = event(&original).into_iter().flatten().next().map(|name| format!("\"{name}\""));
            let is_renamed = name.is_some_and(|name| !String::from_utf8_lossy(&input).contains(&name)) && {
                let parsed = acs_core::json::repair(&input).unwrap_or_default();
                event(&parsed).iter().flatten().any(|name| !name.is_empty())
            };
            assert!(
                is_renamed || denial(host, &ran).is_some(),
                "{host}, seed {seed}: {} gave {ran:?}",
                input.escape_ascii()
            );
            bench.sandbox.hook(host, mangle(&mut rng, captured(host, result))).exits(0);
        }
    }
    assert!(bench.audit().iter().all(|line| !line.to_string().contains("panicked")));
}

#[test]
fn no_changed_reply_gets_a_call_through() {
    let bench = Bench::new("on_failure = 'proceed'");
    for (index, (host, call, _)) in (0..).zip(HOSTS) {
        for seed in index * CASES..(index + 1) * CASES {
            let is_intact = Arc::new(Mutex::new(None));
            let noted = is_intact.clone();
            bench.guardian.on(CALL, move |seen: &Seen| {
                let allow: Value = serde_json::from_slice(&seen.sign(seen.result(json!({})))).unwrap();
                let reply = mangle(&mut Rng::with_seed(seed), allow.clone());
                *noted.lock().unwrap() =
                    Some(serde_json::from_slice::<Value>(&reply).is_ok_and(|reply| reply == allow));
                Act::Http(200, reply)
            });
            let ran = bench.replay(host, call);
            assert_eq!(Some(denial(host, &ran).is_none()), *is_intact.lock().unwrap(), "{host}, seed {seed}: {ran:?}");
        }
    }
}
