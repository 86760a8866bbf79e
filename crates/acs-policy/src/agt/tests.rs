use std::fs;

use acs_core::call::Capability;
use acs_core::{CallContext, Modifications};
use tempfile::TempDir;

use super::*;
use crate::Ruling;
use crate::rego::Fault;
use crate::{Policy, SessionFacts, Step, Verdict};
use acs_core::Method;
use serde_json::{Value, json};
use std::time::Duration;

const MANIFEST: &str = r#"
agent_control_specification_version: 0.3.1-beta
policies:
  main: {type: rego, bundle: lib, query: data.p.verdict}
annotators:
  egress: {type: classifier}
intervention_points:
  pre_tool_call:
    policy_target: $.tool_call.args.acs_policy_target
    policy_target_kind: tool_args
    annotations: {egress: {from: $.tool_call.raw_command}}
    policy: {id: main}
  post_tool_call: {policy_target: "$.tool_result.outputs[0].value", policy: {id: main}}
  input: {policy_target: $.input.body, policy: {id: main}}
  output: {policy_target: $.response.content, policy: {id: main}}
  agent_startup: {policy_target: $.agent_init, policy: {id: main}}
  agent_shutdown: {policy_target: $.summary, policy: {id: main}}
"#;
const ECHO: &str = r#"verdict := {"decision": "allow", "result_labels": [json.marshal(input)]}"#;
const MASK: &str = r#"
text := input.policy_target.value
default verdict := {"decision": "allow"}
verdict := {"decision": "deny", "reason": "stop"} if text == "stop"
verdict := {"decision": "transform", "reason": "masked", "result_labels": ["secret"],
    "transform": {"path": "$policy_target", "value": replace(text, "KEY", "***")}} if contains(text, "KEY")
"#;

fn folder(manifest: &str, rules: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    fs::write(folder.path().join("lib/p.rego"), format!("package p\n{rules}")).unwrap();
    fs::write(folder.path().join("m.yaml"), manifest).unwrap();
    folder
}

fn patient() -> Options {
    Options { time_limit: Duration::from_secs(60), ..Options::default() }
}

fn load_with(manifest: &str, rules: &str, options: Options) -> Result<Manifest, Fault> {
    Manifest::load(&folder(manifest, rules).path().join("m.yaml"), options)
}

fn load(manifest: &str, rules: &str) -> Manifest {
    load_with(manifest, rules, patient()).unwrap()
}

fn decide(policy: &Manifest, method: Method, payload: &Value) -> Verdict {
    policy.decide(&Step::new(method, payload, &CallContext::default()))
}

fn call_payload(tool: &str, arguments: &Value) -> Value {
    let wrapped = arguments.as_object().unwrap().iter().map(|(name, value)| (name, json!({"value": value})));
    let raw_command = arguments["command"].as_str().unwrap_or_default();
    json!({"tool": {"name": tool}, "arguments": wrapped.collect::<Value>(), "raw_command": raw_command})
}

fn call(policy: &Manifest, tool: &str, arguments: &Value) -> Verdict {
    decide(policy, Method::ToolCallRequest, &call_payload(tool, arguments))
}

fn result(policy: &Manifest, outputs: &[Value]) -> Verdict {
    let outputs: Vec<_> = outputs.iter().map(|value| json!({"value": value})).collect();
    decide(policy, Method::ToolCallResult, &json!({"tool": {"name": "t"}, "outputs": outputs}))
}

fn input_of(echoed: Verdict) -> Value {
    serde_json::from_str(&echoed.labels.expect(&echoed.reason)[0]).unwrap()
}

fn denial(verdict: Verdict) -> String {
    assert_eq!(verdict.ruling, Ruling::Deny, "{verdict:?}");
    verdict.rule.unwrap().rule_id
}

fn overriding(arguments: &Value) -> Ruling {
    Ruling::Modify(Modifications::overriding(arguments.as_object().unwrap().clone()))
}

fn redacting(redactions: &[(&str, &str)]) -> Ruling {
    Ruling::Modify(Modifications::redacting(redactions.iter().map(|&(at, text)| (at.into(), text.into()))))
}

#[test]
fn the_input_before_a_call_has_the_session_in_it() {
    let payload = call_payload("Bash", &json!({"command": "curl https://a.example/x"}));
    let context = CallContext::default();
    let session = SessionFacts { labels: Some(vec!["secret".into()]), tool_calls: 3, elapsed: Duration::from_secs(9) };
    let mut step = Step::new(Method::ToolCallRequest, &payload, &context);
    (step.session, step.request_id) = (Some(&session), "r1");
    let command = "curl https://a.example/x";
    let expected = json!({
        "intervention_point": "pre_tool_call",
        "policy_target": {"kind": "tool_args", "path": "$.tool_call.args.acs_policy_target", "value": command},
        "tool": null,
        "annotations": {"egress": {"destination": "https://a.example"}},
        "snapshot": {
            "envelope": {"budgets": {"tool_call_count": 3, "token_count": 0, "elapsed_seconds": 9, "cost_usd": 0}},
            "tool_call": {"name": "Bash", "id": "r1", "raw_command": command,
                "args": {"command": command, "acs_policy_target": command}},
            "input": {"ifc": {"source_labels": ["secret"]}},
        },
    });
    assert_eq!(input_of(load(MANIFEST, ECHO).decide(&step)), expected);
}

#[test]
fn every_point_has_a_target_and_other_steps_pass() {
    let policy = load(MANIFEST, ECHO);
    let message = json!({"content": [{"type": "text", "value": "hi"}]});
    for (method, payload, target) in [
        (Method::UserMessage, &message, json!("hi")),
        (Method::AgentResponse, &message, json!("hi")),
        (Method::ToolCallResult, &json!({"outputs": []}), json!("")),
        (Method::SessionStart, &json!({"policy_mode": "strict"}), json!({"policy_mode": "strict"})),
        (
            Method::SessionEnd,
            &json!({"reason": "error"}),
            json!({"tool_calls": 0, "duration_seconds": 0, "reason": "error"}),
        ),
    ] {
        assert_eq!(input_of(decide(&policy, method, payload))["policy_target"]["value"], target, "{method}");
    }
    assert_eq!(decide(&policy, Method::TurnStart, &json!({})), Verdict::default());
}

#[test]
fn a_plain_client_needs_a_command_or_a_configured_target() {
    let targets = [("mcp__*", "*"), ("mcp__db__*", "sql"), ("Read", "file_path")];
    let targets = targets.map(|(tool, argument)| (tool.to_owned(), argument.to_owned())).into();
    let policy = load_with(MANIFEST, MASK, Options { targets, ..patient() }).unwrap();
    for (tool, argument) in
        [("Bash", "command"), ("webfetch", "url"), ("Read", "file_path"), ("mcp__db__q", "sql"), ("mcp__x", "y")]
    {
        let ruling = call(&policy, tool, &json!({argument: "a KEY", "other": 1})).ruling;
        assert_eq!(ruling, overriding(&json!({argument: "a ***"})), "{tool}");
    }
    assert_eq!(denial(call(&policy, "Edit", &json!({"file_path": "a"}))), "runtime_error:path_missing");
    assert_eq!(denial(call(&policy, "Bash", &json!({"command": ["ls"]}))), "runtime_error:path_type_mismatch");
    let forged = json!({"command": "stop", "acs_policy_target": "ls"});
    assert_eq!(denial(call(&policy, "Bash", &forged)), "runtime_error:request_invalid");
}

#[test]
fn every_tool_of_our_adapters_has_a_target() {
    let policy = load(MANIFEST, ECHO);
    let context = CallContext { cwd: Some("/p".into()), ..CallContext::default() };
    for (capability, arguments, target) in [
        (Some(Capability::Write.as_str()), json!({"file_path": "/p/a", "content": "x"}), "/p/a"),
        (Some(Capability::Execute.as_str()), json!({"argv": ["ls", "-l"]}), "ls -l"),
        (Some(Capability::Spawn.as_str()), json!({"prompt": "go"}), r#"{"prompt":"go"}"#),
        (None, json!({"path": "a", "n": 1}), r#"{"n":1,"path":"a"}"#),
    ] {
        let mut payload = call_payload("t", &arguments);
        payload["capability"] = json!(capability);
        payload["raw_command"] = json!("ls -l");
        let input = input_of(policy.decide(&Step::new(Method::ToolCallRequest, &payload, &context)));
        let seen = input["policy_target"]["value"].as_str().unwrap();
        assert!(seen == target || serde_json::from_str::<Value>(seen).ok() == Some(arguments), "{seen}");
    }
}

#[test]
fn a_transform_before_a_call_may_only_set_arguments() {
    let rules = r#"verdict := {"decision": "transform", "transform": input.snapshot.tool_call.args.t}"#;
    let ruling = |target: &str, path: &str, value: Value| {
        let policy = load(&MANIFEST.replace("$.tool_call.args.acs_policy_target", target), rules);
        call(&policy, "t", &json!({"command": "ls", "o": {"n": 1}, "t": {"path": path, "value": value}}))
    };
    assert_eq!(ruling("$.tool_call.args", "$policy_target.o.n", json!(2)).ruling, overriding(&json!({"o": {"n": 2}})));
    assert_eq!(
        ruling("$.tool_call.raw_command", "$policy_target", json!("x")).ruling,
        overriding(&json!({"command": "x"}))
    );
    assert_eq!(ruling("$.tool_call.args", "$policy_target.o.n", json!(1)).ruling, Ruling::Allow);
    for (target, path) in
        [("$.tool_call.args", "$policy_target"), ("$.tool_call", "$policy_target.name"), ("$", "$policy_target")]
    {
        assert_eq!(denial(ruling(target, path, json!({}))), "runtime_error:transform_invalid", "{target}");
    }
}

#[test]
fn every_output_and_every_string_inside_one_is_judged() {
    let policy = load(MANIFEST, MASK);
    let verdict = result(&policy, &[json!("fine"), json!("a KEY"), json!({"a/b": ["KEY", 1, "KEY"]}), json!(null)]);
    let expected =
        [("/outputs/1/value", "a ***"), ("/outputs/2/value/a~1b/0", "***"), ("/outputs/2/value/a~1b/2", "***")];
    assert_eq!(verdict.ruling, redacting(&expected));
    assert_eq!(verdict.labels.unwrap(), ["secret"]);
    assert_eq!(denial(result(&policy, &[json!("KEY"), json!({"stderr": "stop"})])), "stop");

    let mut listing: Vec<_> = (0..20_000).map(|index| format!("file{index}")).collect();
    listing[12_345].push_str("KEY");
    assert_eq!(result(&policy, &[json!(listing)]).ruling, redacting(&[("/outputs/0/value/12345", "file12345***")]));

    let prompt = json!({"content": [{"type": "text", "value": "hi"}, {"type": "text", "value": "KEY"}]});
    assert_eq!(decide(&policy, Method::UserMessage, &prompt).ruling, redacting(&[("/content/1/value", "***")]));
}

#[test]
fn a_rule_on_a_whole_output_holds_however_many_come_first() {
    let mut outputs: Vec<_> = (0..300).map(|index| json!(format!("file{index}"))).collect();
    outputs.push(json!("stop"));
    assert_eq!(denial(result(&load(MANIFEST, MASK), &outputs)), "stop");
}

#[test]
fn a_result_is_not_charged_for_its_own_call() {
    let policy = load(MANIFEST, ECHO);
    let payload = json!({"outputs": []});
    let context = CallContext::default();
    for (tool_calls, seen) in [(0, 0), (1, 0), (3, 2)] {
        let session = SessionFacts { tool_calls, ..SessionFacts::default() };
        let mut step = Step::new(Method::ToolCallResult, &payload, &context);
        step.session = Some(&session);
        assert_eq!(input_of(policy.decide(&step))["snapshot"]["envelope"]["budgets"]["tool_call_count"], seen);
    }
}

#[test]
fn a_transform_after_a_call_may_only_put_in_strings() {
    let transform = |target: &str, path: &str, value: &str| {
        let rules =
            format!(r#"verdict := {{"decision": "transform", "transform": {{"path": "{path}", "value": {value}}}}}"#);
        result(
            &load(&MANIFEST.replace("$.tool_result.outputs[0].value", target), &rules),
            &[json!("a"), json!({"b": 1})],
        )
    };
    let ruling = transform("$.tool_result", "$policy_target.outputs[1].value.b", "\"x\"").ruling;
    assert_eq!(ruling, redacting(&[("/outputs/1/value/b", "x")]));
    for (target, value) in [("$.tool_result.outputs[0].value", "7"), ("$.tool_call.name", "\"x\"")] {
        assert_eq!(denial(transform(target, "$policy_target", value)), "runtime_error:transform_invalid");
    }
}

#[test]
fn size_is_limited_but_a_large_result_can_be_redacted() {
    let policy = load(MANIFEST, MASK);
    let output = |bytes| [json!(format!("KEY{}", "x".repeat(bytes)))];
    assert!(matches!(result(&policy, &output(900_000)).ruling, Ruling::Modify(_)));
    assert_eq!(denial(result(&policy, &output(1 << 20))), "runtime_error:resource_limit_exceeded");
    let deep = (0..64).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(denial(result(&policy, &[deep])), "runtime_error:resource_limit_exceeded");
}

#[test]
fn an_embedder_brings_annotators_whose_failures_deny() {
    let manifest = MANIFEST.replace("egress: {type: classifier}", "egress: {type: llm, model: m}");
    let judge = |annotator: fn(&Value, &Value) -> Result<Value, String>, options: Options| {
        let policy = load_with(&manifest, ECHO, options.with_annotator("egress", annotator)).unwrap();
        call(&policy, "Bash", &json!({"command": "ls"}))
    };
    let input = input_of(judge(|config, input| Ok(json!([config["model"], input["annotations"]])), patient()));
    assert_eq!(input["annotations"], json!({"egress": ["m", {}]}));
    assert_eq!(denial(judge(|_, _| Err("down".into()), patient())), "runtime_error:annotation_failed");
    assert_eq!(denial(judge(|_, _| panic!("a bug"), patient())), "runtime_error:annotation_failed");
    let hasty = Options { time_limit: Duration::from_millis(20), ..patient() };
    let hang = |_: &Value, _: &Value| loop {
        std::thread::park();
    };
    assert_eq!(denial(judge(hang, hasty)), "runtime_error:annotation_timeout");
}

#[test]
fn what_is_not_supported_is_refused_by_its_key() {
    for (old, new, key) in [
        ("0.3.1-beta", "0.5.0-alpha.1", "`agent_control_specification_version`"),
        ("policies:", "policy: 1\npolicies:", "`policy`"),
        ("policies:", "extends: [https://a.example/m.yaml]\npolicies:", "`extends[0]`"),
        ("policies:", "extends: [m.yaml]\npolicies:", "`extends` forms a cycle"),
        ("policies:", "approval: {on_timeout: allow}\npolicies:", "`approval.on_timeout`"),
        ("policies:", "approval: {resolvers: {}}\npolicies:", "`approval.resolvers`"),
        ("policies:", "tools: {Bash: 1}\npolicies:", "`tools.Bash`"),
        ("policies:", "tools: {}\ntools: {}\npolicies:", "duplicate mapping key `tools`"),
        ("type: rego", "type: cedar", "`policies.main.type` is \"cedar\""),
        ("bundle: lib", "bundle: lib, data_paths: a", "`policies.main.data_paths`"),
        ("bundle: lib", "bundle: gone", "`policies.main.bundle`"),
        (", query: data.p.verdict", "", ".policy.query`"),
        ("type: classifier", "type: llm", "`annotators.egress` (type \"llm\")"),
        ("{egress: {from", "{drift: {from", "`intervention_points.pre_tool_call.annotations.drift`"),
        ("from: $.tool_call.raw_command", "from: $pi.annotations.x", ".egress.from`"),
        ("  output:", "  pre_model_call:", "`intervention_points.pre_model_call`"),
        ("policy_target_kind", "kind", "`intervention_points.pre_tool_call.kind`"),
        ("$.input.body", "$tool.name", "`intervention_points.input.policy_target`"),
        ("$.input.body", "$.input.body, tool_name_from: $.x", "`intervention_points.input.tool_name_from`"),
        ("{id: main}", "{id: other}", ".policy.id`"),
    ] {
        let message = load_with(&MANIFEST.replace(old, new), ECHO, patient()).unwrap_err().to_string();
        assert!(message.contains(key) && message.contains("m.yaml"), "{message}");
    }
}

#[test]
fn extends_adds_to_a_parent_but_cannot_alter_it() {
    let parent = folder(&MANIFEST.replace("policy_target_kind: tool_args", "tool_name_from: $.tool_call.name"), ECHO);
    let child = |rest: &str| {
        let path = parent.path().join("team/child.json");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let head = r#""agent_control_specification_version": "0.3.1-beta", "extends": ["../m.yaml", "../m.yaml"]"#;
        fs::write(&path, format!("\u{feff}{{{head},\r\n{rest}}}")).unwrap();
        Manifest::load(&path, patient())
    };
    let policy = child(r#""tools": {"Bash": {"clearance": "internal"}}, "approval": {"timeout_seconds": 7}"#).unwrap();
    let tool = input_of(call(&policy, "Bash", &json!({"command": "ls"})))["tool"].take();
    assert_eq!(tool, json!({"name": "Bash", "clearance": "internal"}));
    assert_eq!(denial(call(&policy, "sh", &json!({"command": "ls"}))), "runtime_error:tool_unknown");
    assert_eq!(policy.ask_timeout(), Duration::from_secs(7));

    let conflict = child(r#""intervention_points": {"input": {"policy_target": "$"}}"#).unwrap_err();
    assert!(conflict.message.starts_with("`intervention_points.input.policy_target` conflicts"), "{conflict}");
}

#[test]
fn the_hash_follows_the_rules_and_not_their_folder() {
    assert_eq!(load(MANIFEST, ECHO).hash(), load(MANIFEST, ECHO).hash());
    assert_ne!(load(MANIFEST, ECHO).hash(), load(MANIFEST, MASK).hash());
}
