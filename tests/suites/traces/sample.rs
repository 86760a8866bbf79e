//! `examples/trace/sample.jsonl`. `ACS_REGENERATE=1 cargo test -p acs-tests --test traces sample` writes it anew.

use std::time::{Duration, SystemTime};
use std::{env, fs};

use acs_core::{Timestamp, canonical};
use acs_tests::repo;
use acs_trace::{Rejection, Terms};
use serde_json::{Value, json};

use crate::convert::failure_record;
use crate::support::*;

fn decision(decision: &str, number: u8) -> Value {
    let chain_hash = canonical::hash_bytes(&[number]);
    json!({"decision": decision, "chain_hash": chain_hash, "metadata": {"evaluator": "deterministic"}})
}

fn generate() -> String {
    let result = json!({"tool": {"name": "Bash"}, "exit_status": "success", "request_id_ref": id(1), "outputs": []});
    let mut denial = decision("deny", 3);
    denial["reasoning"] = "A force push would overwrite others' work.".into();
    denial["reason_codes"] = json!(["git.force-push"]);
    denial["policy_references"] = json!([{"policy_id": "builtin", "rule_id": "git.force-push"}]);
    let guardian = traced(|tracer| {
        tracer.begin(&call(1), terms()).decided(&decision("allow", 1));
        tracer.begin(&envelope("steps/toolCallResult", 2, result), terms()).decided(&decision("allow", 2));
        tracer.begin(&call(3), terms()).decided(&denial);
        tracer.rejected(&call(3), SystemTime::now(), Rejection::SignatureInvalid, -32004);
        let started = SystemTime::now() - Duration::from_millis(5200);
        tracer.begin(&call(4), Terms { timeout_ms: 5000, started, ..terms() }).decided(&decision("allow", 4));
    });

    let folder = tempfile::tempdir().unwrap();
    let audit = folder.path().join("audit");
    let out = folder.path().join("out");
    let mut undelivered = failure_record(5);
    undelivered["at"] = json!(Timestamp::from(SystemTime::now()));
    fs::write(&audit, undelivered.to_string()).unwrap();
    acs_trace::convert(&audit, &out).unwrap();
    guardian + &fs::read_to_string(out).unwrap()
}

/// What is the same on every run.
fn essence(mut span: Value) -> Value {
    span.pointer_mut("/events/acs.decision.failure/acs.failure.elapsed_ms").map(Value::take);
    json!([span["name"], span["kind"], span["status"], span["attributes"], span["events"]])
}

#[test]
fn the_sample_is_current_and_follows_the_mapping() {
    let path = repo("examples/trace/sample.jsonl");
    let fresh = generate();
    if env::var_os("ACS_REGENERATE").is_some() {
        fs::write(&path, &fresh).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap();
    let essences = |lines| spans(lines).into_iter().map(essence).collect::<Vec<_>>();
    assert_eq!(essences(&kept), essences(&fresh), "run this test with ACS_REGENERATE=1");
    assert_official_types_read(&kept);
    Mapping::load().inspect(|mapping| spans(&kept).iter().for_each(|span| mapping.check(span)));
}
