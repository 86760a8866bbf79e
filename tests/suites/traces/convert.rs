//! `acs trace convert`.

use std::fs;

use acs_tests::Sandbox;
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn failure_record(number: u32) -> Value {
    json!({
        "format": 1, "at": "2026-12-01T10:00:05.000Z", "acs_audit_event": "decision_failure", "host": "claude-code",
        "session_id": SESSION, "request_id": id(number), "method": "steps/toolCallRequest", "tool": "Bash",
        "class": "unreachable", "posture": "fail_closed", "cause": "hunter2", "timeout_ms": 5000, "elapsed_ms": 2,
    })
}

fn changed(member: &str, value: Value) -> String {
    let mut record = failure_record(1);
    record[member] = value;
    record.to_string()
}

#[test]
fn failures_become_spans_and_the_rest_is_counted() {
    let sandbox = Sandbox::new();
    let lines = [
        format!("\u{feff}{}", failure_record(1)),
        format!("ACS_AUDIT {}", changed("class", json!("hunter2"))),
        String::new(),
        changed("acs_audit_event", json!("envelope_normalized")),
        changed("format", json!(2)),
        changed("method", json!("handshake/hello")),
        changed("request_id", Value::Null),
        changed("at", json!("yesterday")),
        changed("posture", Value::Null),
        changed("cause", json!("x".repeat(2 << 20))),
        "{\"format\":1,\"at".to_owned(),
    ];
    sandbox.write("project/audit.jsonl", lines.join("\r\n"));
    let counts = sandbox.acs(&["trace", "convert", "audit.jsonl", "out.jsonl", "--json"]).exits(0).json();
    let skipped =
        json!({"unreadable": 3, "newer_format": 1, "other_event": 1, "no_step": 1, "no_ids": 1, "incomplete": 1});
    assert_eq!(counts, json!({"spans": 2, "skipped": skipped}));
    sandbox
        .acs(&["trace", "convert", "audit.jsonl", "again.jsonl"])
        .says("Wrote 2 spans to again.jsonl; skipped 8 lines.");

    let out = sandbox.read("project/out.jsonl");
    assert!(!out.contains("hunter2"));
    assert_official_types_read(&out);
    let spans = spans(&out);
    let attributes = json!({"acs.session.id": SESSION, "acs.request_id": id(1), "gen_ai.tool.name": "Bash"});
    let events = json!({"acs.decision.failure": {
        "acs.failure.class": "unreachable", "acs.failure.posture": "fail_closed",
        "acs.failure.reported_by": "observed_agent", "acs.failure.timeout_ms": 5000, "acs.failure.elapsed_ms": 2,
    }});
    assert_eq!((&spans[0]["attributes"], &spans[0]["events"]), (&attributes, &events));
    assert_eq!(spans[0]["startTimeUnixNano"], "1796119204998000000");
    let unknown = &spans[1]["events"]["acs.decision.failure"];
    assert!(unknown["acs.failure.class"] == "other" && unknown["acs.failure.detail"].is_string());
}

#[test]
fn it_replaces_nothing_and_leaves_nothing_on_failure() {
    let sandbox = Sandbox::new();
    let audit = failure_record(1).to_string();
    sandbox.write("project/audit.jsonl", &audit);
    sandbox.acs(&["trace", "convert", "audit.jsonl", "audit.jsonl"]).exits(2).says("exists already");
    sandbox.acs(&["trace", "convert", "gone.jsonl", "out.jsonl"]).exits(2).says("cannot read gone.jsonl");
    sandbox.acs(&["trace", "convert", ".", "out.jsonl"]).exits(2).says("cannot read");
    sandbox.acs(&["trace", "convert", "audit.jsonl", "gone/out.jsonl"]).exits(2).says("cannot write");
    assert_eq!(sandbox.read("project/audit.jsonl"), audit);
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 1);
}
