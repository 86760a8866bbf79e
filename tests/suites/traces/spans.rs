//! What a step's span holds.

use std::time::Duration;

use acs_core::Posture;
use acs_trace::{Outputs, Rejection, Terms, Tracer};
use serde_json::{Value, json};

use crate::support::*;

fn allow() -> Value {
    json!({"decision": "allow", "reason_codes": [], "policy_references": []})
}

#[test]
fn every_step_of_the_standard_is_named_and_attributed_by_the_mapping() {
    let (Some(mapping), Some(examples)) = (Mapping::load(), read_shared("acs/examples.json")) else { return };
    let lines = traced(|tracer| {
        mapping.steps().keys().for_each(|method| tracer.begin(&examples[method], terms()).decided(&allow()));
        tracer.begin(&examples["handshake/hello"], terms()).decided(&allow());
    });
    let spans = spans(&lines);
    assert_eq!(spans.len(), mapping.steps().len());
    for (span, row) in spans.iter().zip(mapping.steps().values()) {
        assert_eq!(span["name"], row["span_name"]);
        assert_eq!(span["events"], json!({"acs.decision": {"acs.decision": "allow"}}));
        mapping.check(span);
    }
    assert_official_types_read(&lines);
}

#[test]
fn a_decision_has_parallel_policy_arrays() {
    let result = json!({
        "decision": "deny", "reasoning": "No.", "reason_codes": ["r"], "chain_hash": "ab",
        "policy_references": [{"policy_id": "a"}, {"policy_id": "b", "rule_id": "r"}],
        "metadata": {"evaluator": "deterministic", "confidence": 1},
    });
    let span = spans(&traced(|tracer| tracer.begin(&call(1), terms()).decided(&result))).remove(0);
    let expected = json!({"acs.decision": {
        "acs.decision": "deny", "acs.reasoning": "No.", "acs.reason_codes": ["r"], "acs.chain_hash": "ab",
        "acs.policy.ids": ["a", "b"], "acs.policy.versions": ["", ""], "acs.policy.rule_ids": ["", "r"],
        "acs.evaluator": "deterministic", "acs.confidence": 1.0,
    }});
    assert_eq!(span["events"], expected);
    assert_eq!(span["traceId"], SESSION.replace('-', ""));
}

#[test]
fn content_stays_out_and_the_rest_is_bounded() {
    let output = |index| {
        let source = (index == 1).then(|| "é".repeat(5000));
        let planted = json!({"text": "hunter2", "provenance": {"origin": "hunter2"}});
        json!({"value": planted, "provenance": {"origin": "tool_output", "source_id": source}})
    };
    let payload = json!({"tool": {"name": "t"}, "outputs": (0..70).map(output).collect::<Value>()});
    let lines = traced(|tracer| tracer.begin(&envelope("steps/toolCallResult", 1, payload), terms()).decided(&allow()));
    assert!(!lines.contains("hunter2"));
    let attributes = spans(&lines)[0]["attributes"].take();
    let mut sources = vec![String::new(); 64];
    sources[1] = "é".repeat(4096);
    assert_eq!(attributes["acs.provenance.origin"], json!(vec!["tool_output"; 64]));
    assert_eq!(attributes["acs.provenance.source_id"], json!(sources));
}

#[test]
fn an_error_a_late_decision_and_an_unanswered_step_are_failures() {
    let spans = spans(&traced(|tracer| {
        tracer.begin(&call(1), terms()).failed(-32602);
        let started = terms().started - Duration::from_secs(6);
        tracer
            .begin(&call(2), Terms { timeout_ms: 5000, posture: Posture::Proceed, started, ..terms() })
            .decided(&allow());
        drop(tracer.begin(&call(3), terms()));
        let open = tracer.begin(&call(4), terms());
        tracer.shutdown();
        open.decided(&allow());
    }));
    let summary = |span: &Value| {
        let member = |name| &span["events"]["acs.decision.failure"][format!("acs.failure.{name}")];
        json!([member("class"), member("posture"), member("error_code"), span["events"]["acs.decision"].is_object()])
    };
    let expected = json!([
        ["guardian_error", "fail_closed", -32602, false],
        ["timeout", "fail_open", null, true],
        ["guardian_error", "fail_closed", null, false],
        ["guardian_error", "fail_closed", null, false],
    ]);
    assert_eq!(spans.iter().map(summary).collect::<Value>(), expected);
    Mapping::load().inspect(|mapping| spans.iter().for_each(|span| mapping.check(span)));
}

#[test]
fn a_rejected_request_has_only_its_claims_and_a_trace_of_its_own() {
    let spans = spans(&traced(|tracer| {
        tracer.begin(&call(1), terms()).rejected(Rejection::ReplayDetected, -32005);
        tracer.rejected(&json!([]), terms().started, Rejection::EnvelopeInvalid, None);
    }));
    let expected = json!([
        {
            "guardian.rejected.reason": "replay_detected", "guardian.rejected.error_code": -32005,
            "guardian.rejected.claimed_session_id": SESSION, "guardian.rejected.claimed_request_id": id(1),
        },
        {"guardian.rejected.reason": "envelope_invalid"},
    ]);
    assert_eq!(spans.iter().map(|span| span["attributes"].clone()).collect::<Value>(), expected);
    assert_eq!(spans[0]["events"], json!({}));
    assert_ne!(spans[0]["traceId"], SESSION.replace('-', ""));
}

#[test]
fn without_an_output_there_is_no_tracer() {
    assert!(Tracer::start(&Outputs::default()).unwrap().is_none());
}
