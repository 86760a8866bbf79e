//! OCSF events, against upstream's `ocsf-mapping.json` and OCSF's own schema.

use acs_core::receipt::Kind;
use acs_core::{Decision, Method, Receipt};
use acs_tests::{Sandbox, repo, run, tool};
use serde_json::{Value, json};

use crate::support::*;

fn events(members: &Value) -> Vec<Value> {
    let mut receipt = json!({
        "format": 1, "kind": "step", "session_id": SESSION, "seq": 1, "at": "2026-12-01T10:00:00Z",
        "method": "steps/toolCallRequest", "request_id": id(1), "agent_id": "a", "tool": "Bash", "decision": "allow",
        "rule": "r", "policy_id": "builtin", "policy_hash": "h", "reason": "Why.", "reason_codes": ["r"], "entry_hash": "e",
    });
    receipt.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    acs_trace::ocsf::events(&serde_json::from_value::<Receipt>(receipt).unwrap())
}

fn mapping() -> Option<Value> {
    read_shared("acs/schemas/trace/ocsf-mapping.json").map(|mut file| file["properties"].take())
}

fn at<'a>(event: &'a Value, dotted: &str) -> &'a Value {
    dotted.split('.').fold(event, |value, name| &value[name])
}

#[test]
fn each_step_has_its_class_and_the_join_keys() {
    let Some(mapping) = mapping() else { return };
    for (method, row) in mapping["step_to_class"]["default"].as_object().unwrap() {
        let events = events(&json!({"method": method}));
        row.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&events[0][key], value, "{method}"));
        for event in &events {
            assert_eq!(event["metadata"]["correlation_uid"], format!("{SESSION}:{}", id(1)));
            assert_eq!(at(event, "unmapped.acs.session_id"), SESSION);
            assert_eq!(*at(event, "unmapped.acs.request_id"), id(1));
            assert!(!event.to_string().contains("null"), "{event}");
        }
    }
}

#[test]
fn each_decision_has_its_numbers() {
    let Some(mapping) = mapping() else { return };
    let rules = &mapping["decision_class"]["properties"];
    for word in Decision::ALL.iter().map(|decision| decision.as_str()) {
        let event = events(&json!({"decision": word})).remove(1);
        for (member, table) in [
            ("action_id", &rules["action_mapping"]),
            ("disposition_id", &rules["disposition_mapping"]),
            ("is_alert", &rules["alert_mapping"]),
            ("severity_id", &mapping["severity_mapping"]),
        ] {
            assert_eq!(event[member], table["default"][word], "{word} {member}");
        }
        assert_eq!(event["authorizations"][0]["policy"], json!({"uid": "builtin", "version": "h"}));
        assert_eq!(event["class_uid"], if word == "allow" { 6002 } else { 2004 });
        if word != "allow" {
            let mut required = items(&rules["required_fields"]["default"]);
            assert!(required.all(|field| !at(&event, field.as_str().unwrap()).is_null()), "{event}");
            let evidence =
                json!({"ai_agent": {"uid": "a"}, "actor": {"session": {"uid": SESSION}}, "api": {"operation": "Bash"}});
            assert_eq!(event["evidences"], json!([evidence]));
        }
    }
}

#[test]
fn a_late_decision_is_a_finding_and_an_alert_if_the_call_ran_against_it() {
    for (decision, posture, kind, is_alert) in [
        ("modify", "proceed", "late_decision_fail_open", true),
        ("allow", "proceed", "late_decision_fail_open", false),
        ("modify", "deny", "late_decision_fail_closed", false),
    ] {
        let late =
            json!({"class": "timeout", "posture": posture, "timeout_ms": 5, "elapsed_ms": 6, "payload_bytes": 7});
        let event = events(&json!({"decision": decision, "late": late})).remove(1);
        assert_eq!((&event["finding_info"]["types"], &event["is_alert"]), (&json!([kind]), &json!(is_alert)));
        assert_eq!(at(&event, "unmapped.acs.failure.elapsed_ms"), 6);
    }
}

#[test]
fn an_ungated_window_is_an_alert() {
    let window = json!({"from": "2026-12-01T09:00:00Z", "to": "2026-12-01T09:01:00Z", "cause": "timeout", "steps": 4});
    let event = events(&json!({"kind": "ungated_window", "window": window})).remove(0);
    assert_eq!((&event["is_alert"], at(&event, "unmapped.acs.window.steps")), (&json!(true), &json!(4)));
}

#[test]
fn a_tool_result_names_its_call() {
    for event in events(&json!({"method": "steps/toolCallResult", "request_id_ref": id(9)})) {
        assert_eq!(*at(&event, "unmapped.acs.request_id_ref"), id(9));
    }
}

#[test]
fn every_class_fits_the_schema_of_ocsf() {
    let Some(python) = tool("py/bin/python") else { return };
    let sandbox = Sandbox::new();
    let faults = |events: &[Value]| {
        let lines: Vec<_> = events.iter().map(Value::to_string).collect();
        let mut command = sandbox.command(&python);
        run(command.arg(repo("tests/suites/traces/validate_ocsf.py")), lines.join("\n")).exits(0).stdout
    };
    let late = json!({"class": "timeout", "posture": "proceed", "timeout_ms": 5, "elapsed_ms": 6, "payload_bytes": 7});
    let provenance = json!([{"provenance_id": "p", "origin": "user_input", "source_id": "s"}]);
    let mut receipts = vec![
        json!({"late": late}),
        json!({"method": "steps/toolCallResult", "request_id_ref": id(9), "findings": ["ran_after_deny"]}),
        json!({"decision": "deny", "principal": "ana", "summary": "rm -rf ~", "provenance": provenance}),
        json!({"decision": "deny", "agent_id": null, "tool": null, "rule": null, "reason": null, "policy_id": null}),
    ];
    receipts.extend(Method::native().map(|method| json!({"method": method.as_str()})));
    receipts.push(json!({"method": "protocols/MCP/prompts/get"}));
    receipts.extend(Decision::ALL.iter().map(|decision| json!({"decision": decision})));
    receipts.extend(Kind::ALL.iter().map(|kind| json!({"kind": kind, "agent_id": null, "request_id": null})));
    let mut all: Vec<_> = receipts.iter().flat_map(events).collect();
    assert_eq!(faults(&all), "");

    // The validator does find what a strict one would.
    all.iter_mut().for_each(|event| event["metadata"]["profiles"] = json!(["security_control"]));
    assert!(faults(&all).contains("'actor' was unexpected"));
}
