//! Traces from the real `acs guardian serve` and a real adapter.

use std::net::TcpListener;

use acs_tests::{Client, Sandbox, Served, bin, eventually};
use serde_json::{Value, json};

use crate::outputs::Collector;
use crate::support::*;

const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";

fn serve(sandbox: &Sandbox, variables: &[(&str, &str)], args: &[&str]) -> (Served, Client) {
    let (key, file) = sandbox.key("test");
    let mut command = sandbox.command(bin("acs"));
    command.args(["guardian", "serve", "--listen", "127.0.0.1:0", "--key", &format!("test={}", file.display())]);
    let served = Served::start(command.args(args).env("ACS_OTEL_FILE", "trace.jsonl").envs(variables.iter().copied()));
    let client = Client::open(&served.url, key);
    (served, client)
}

/// The span's name, then its decision, its failure's class and code, or its rejection.
fn outline(span: &Value) -> String {
    let events = &span["events"];
    let attributes = &span["attributes"];
    let failure = &events["acs.decision.failure"];
    let parts = [
        &span["name"],
        &events["acs.decision"]["acs.decision"],
        &failure["acs.failure.class"],
        &failure["acs.failure.error_code"],
        &attributes["guardian.rejected.reason"],
        &attributes["guardian.rejected.error_code"],
    ];
    let words = parts.into_iter().filter(|part| !part.is_null()).map(|part| part.to_string().replace('"', ""));
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_request_gives_its_span_whatever_the_sdk_variables_say() {
    let sandbox = Sandbox::new();
    let ignored = [("OTEL_TRACES_SAMPLER", "always_off"), ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "1")];
    let (mut served, client) = serve(&sandbox, &ignored, &[]);
    let allowed = client.shell("echo hunter2").is("allow");
    client.finish(&allowed, "success").is("allow");
    let denied = client.shell(&format!("rm -rf ~/{TOKEN}/.. ~ # hunter2")).is("deny");
    let changed = |pointer: &str, value: &str| {
        let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
        *envelope.pointer_mut(pointer).unwrap() = value.into();
        envelope
    };
    client.send(changed("/params/acs_version", "9.0.0")).fails(-32001);

    client.step("steps/turnEnd", json!({"outcome": "hunter2"})).fails(-32602);
    client.send(allowed.request.clone()).fails(-32005);
    client.send(changed("/params/timestamp", "2020-01-01T00:00:00Z")).fails(-32006);
    client.send(changed("/params/request_id", "no uuid")).fails(-32600);
    client.post(denied.request.to_string().replace("rm -rf", "ls").as_bytes()).unwrap().fails(-32004);
    client.post(b"{").unwrap().fails(-32700);
    client.step("system/ping", json!({}));
    assert_eq!(served.terminate(), Some(0));

    let lines = sandbox.read("project/trace.jsonl");
    let spans = spans(&lines);
    let expected = [
        "gen_ai.tool.call allow",
        "gen_ai.tool.result allow",
        "gen_ai.tool.call deny",
        "gen_ai.tool.call guardian_error -32001",
        "guardian.rejected_request envelope_invalid -32602",
        "guardian.rejected_request replay_detected -32005",
        "guardian.rejected_request timestamp_out_of_window -32006",
        "guardian.rejected_request envelope_invalid -32600",
        "guardian.rejected_request signature_invalid -32004",
    ];
    assert_eq!(spans.iter().map(outline).collect::<Vec<_>>(), expected);
    assert_eq!(spans[2]["attributes"]["acs.request_id"], denied.request_id());
    assert_eq!(spans[2]["events"]["acs.decision"]["acs.chain_hash"], denied.result()["chain_hash"]);
    assert_eq!(spans[8]["attributes"]["guardian.rejected.claimed_request_id"], denied.request_id());
    assert!(!lines.contains("hunter2") && !lines.contains(TOKEN), "{lines}");
    assert_official_types_read(&lines);
    Mapping::load().inspect(|mapping| spans.iter().for_each(|span| mapping.check(span)));
}

#[test]
fn a_decision_past_the_negotiated_timeout_is_a_failure_too() {
    let sandbox = Sandbox::new();
    let (mut served, client) = serve(&sandbox, &[("ACS_ON_DECISION_FAILURE", "proceed")], &["--timeout-ms", "1"]);
    // No machine parses and verifies this much in a millisecond.
    client.call("Write", json!({"file_path": "a", "content": "\n".repeat(8 << 20)})).is("allow");
    served.terminate();
    let span = spans_in(&sandbox.project.join("trace.jsonl")).remove(0);
    assert_eq!(outline(&span), "gen_ai.tool.call allow timeout");
    assert_eq!(span["events"]["acs.decision.failure"]["acs.failure.posture"], "fail_open");
}

#[test]
fn the_endpoint_gets_the_headers_and_no_proxy_and_an_outage_is_told_once() {
    let sandbox = Sandbox::new();
    let collector = Collector::start(&[503, 503, 0]);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
    let variables = [
        ("ACS_OTEL_ENDPOINT", &*format!("{}/v1/traces?key=hunter2", collector.url)),
        ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20hunter2"),
        ("HTTP_PROXY", &proxy_url),
        ("ALL_PROXY", &proxy_url),
    ];
    let (served, client) = serve(&sandbox, &variables, &[]);
    client.shell("ls").is("allow");
    let [_, _, _, (head, body)] = std::array::from_fn(|_| collector.next());
    assert!(head.contains("authorization: Bearer hunter2"), "{head}");
    assert_eq!(
        spans(&body),
        eventually("the file has it", || {
            Some(spans_in(&sandbox.project.join("trace.jsonl"))).filter(|spans| !spans.is_empty())
        })
    );
    let log = eventually("it recovers", || Some(served.stderr()).filter(|log| log.contains("works again")));
    assert!(log.matches("Decisions are not affected").count() == 1 && !log.contains("hunter2"), "{log}");
    assert_eq!(log.matches("still fails").count(), 1, "the hang-up is a new cause: {log}");
}

#[test]
fn spans_that_a_collector_rejects_are_told_and_counted_and_not_sent_again() {
    let answer = concat!("\r\n", r#"{"partialSuccess": {"rejectedSpans": "1", "errorMessage": "too \u001b[2Jold"}}"#);
    let sandbox = Sandbox::new();
    let collector = Collector::saying(&[], answer);
    let (served, client) = serve(&sandbox, &[("ACS_OTEL_ENDPOINT", &collector.url)], &[]);
    for _ in 0..2 {
        let call = client.shell("ls").is("allow");
        let sent = spans(&collector.next().1);
        assert_eq!(
            sent.iter().map(|span| &span["attributes"]["acs.request_id"]).collect::<Vec<_>>(),
            [call.request_id()]
        );
    }
    eventually("both are counted", || client.get("/metrics").1.contains("acs_trace_spans_lost_total 2").then_some(()));
    let log = served.stderr();
    assert!(log.contains("rejected 1 of 1 spans") && log.contains("old") && !log.contains('\x1b'), "{log}");
}

#[test]
fn a_collectors_warning_is_no_failure() {
    let answer = concat!("\r\n", r#"{"partialSuccess": {"errorMessage": "deprecated"}}"#);
    let sandbox = Sandbox::new();
    let collector = Collector::saying(&[200, 200, 401], answer);
    let (served, client) = serve(&sandbox, &[("ACS_OTEL_ENDPOINT", &collector.url)], &[]);
    for _ in 0..3 {
        client.shell("ls").is("allow");
        collector.next();
    }
    let log =
        eventually("it fails", || Some(served.stderr()).filter(|log| log.contains("failed: it answered HTTP 401")));
    assert_eq!(log.matches("deprecated").count(), 1, "{log}");
}

#[test]
fn the_standard_variables_name_an_endpoint() {
    let collector = Collector::start(&[]);
    let [base, whole, ours] = ["base/", "whole", "ours"].map(|path| format!("{}/{path}", collector.url));
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*base),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*whole),
        ("ACS_OTEL_ENDPOINT", &*ours),
    ];
    for (set, path) in [(1, "/base/v1/traces"), (2, "/whole"), (3, "/ours")] {
        let sandbox = Sandbox::new();
        let (_served, client) = serve(&sandbox, &variables[..set], &[]);
        client.shell("ls").is("allow");
        let (head, _) = collector.next();
        assert!(head.starts_with(&format!("POST {path} ")), "{head}");
    }
}

#[test]
fn export_that_a_standard_variable_turns_off_says_so() {
    for (variable, value, says, has_file) in [
        ("OTEL_SDK_DISABLED", "TRUE", Some("OTEL_SDK_DISABLED is true"), false),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", Some("set to gRPC"), true),
        ("OTEL_TRACES_EXPORTER", "none", None, true),
    ] {
        let sandbox = Sandbox::new();
        let collector = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", collector.local_addr().unwrap());
        let (mut served, client) = serve(&sandbox, &[("OTEL_EXPORTER_OTLP_ENDPOINT", &url), (variable, value)], &[]);
        client.shell("ls").is("allow");
        served.terminate();
        let log = served.stderr();
        match says {
            Some(words) => assert!(log.contains(words), "{log}"),
            None => assert!(!log.contains("trace_export"), "{log}"),
        }
        assert_eq!(sandbox.project.join("trace.jsonl").exists(), has_file, "{variable}");
        collector.set_nonblocking(true).unwrap();
        assert!(collector.accept().is_err(), "{variable}");
    }
}

#[test]
fn a_step_that_the_guardian_missed_joins_its_trace() {
    let sandbox = Sandbox::new();
    let (mut served, _) = serve(&sandbox, &[], &[]);
    sandbox.config(&format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'", served.url));
    let hook = |event: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": SESSION, "cwd": sandbox.project, "tool_use_id": event,
            "tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": "a"},
        });
        sandbox.hook("claude-code", payload.to_string())
    };
    assert_eq!(hook("PreToolUse").exits(0).stdout, "");
    served.terminate();
    hook("PostToolUse");

    sandbox.acs(&["trace", "convert", sandbox.layout().audit_log().to_str().unwrap(), "missed.jsonl"]).exits(0);
    let [seen, missed] = ["trace.jsonl", "missed.jsonl"].map(|it| spans_in(&sandbox.project.join(it)).pop().unwrap());
    assert_eq!(outline(&missed), "gen_ai.tool.result unreachable");
    assert_eq!(missed["traceId"], seen["traceId"]);
    Mapping::load().inspect(|mapping| mapping.check(&missed));
}

#[test]
fn the_log_in_ocsf_has_a_denial_with_its_provenance() {
    let sandbox = Sandbox::new();
    let (_served, client) = serve(&sandbox, &[], &[]);
    let mut call = client.call_envelope("Bash", json!({"command": "rm -rf ~"}));
    call["params"]["payload"]["arguments"]["command"]["provenance"] =
        json!({"provenance_id": "p1", "origin": "retrieved", "source_id": "wiki"});
    let denied = client.send(call).is("deny");

    let events = sandbox.acs(&["log", "--format", "ocsf"]).exits(0).json_lines();
    assert_eq!(events.iter().map(|event| &event["class_uid"]).collect::<Vec<_>>(), [1007, 2004]);
    for event in &events {
        assert_eq!(event["metadata"]["correlation_uid"], format!("{}:{}", client.session, denied.request_id()));
        let enrichments: Value = items(&event["enrichments"]).map(|it| json!([it["name"], it["value"]])).collect();
        assert_eq!(enrichments, json!([["acs_provenance_origin", "retrieved"], ["acs_provenance_source_id", "wiki"]]));
    }
}
