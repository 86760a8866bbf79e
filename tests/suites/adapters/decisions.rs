//! What each host is told about each decision.

use serde_json::{Value, json};

use crate::bench::{Bench, CLAUDE, HOSTS, assert_denied, captured, denial, with};
use crate::mock::{CALL, HELLO, RESULT, START, Seen};

fn modify(modifications: Value) -> Value {
    json!({ "decision": "modify", "reasoning": "REASON", "modifications": modifications })
}

fn redact_main_text() -> Value {
    modify(json!({ "redactions": [{ "path": "/outputs/0/value", "replacement": "CLEAN" }] }))
}

fn specific(event: &str, members: Value) -> Value {
    json!({ "hookSpecificOutput": with(members, json!({ "hookEventName": event })) })
}

#[test]
fn allow_grants_nothing() {
    let bench = Bench::new("");
    let replies = HOSTS.map(|(host, call, _)| bench.replay(host, call)).map(|ran| ran.stdout + &ran.stderr);
    assert_eq!(replies, ["", "{}\n", "{\"action\":\"pass\"}\n", "", "", ""]);
    assert!(bench.audit().is_empty());
}

#[test]
fn deny_and_defer_are_the_native_deny() {
    let bench = Bench::new("");
    for decision in ["deny", "defer"] {
        bench.guardian.answer(CALL, json!({ "decision": decision, "reasoning": "REASON" }));
        for (host, call, _) in HOSTS {
            assert!(denial(host, &bench.replay(host, call)).unwrap().starts_with("REASON"), "{host}");
        }
    }
}

#[test]
fn ask_is_a_prompt_only_where_the_host_can_show_one() {
    let bench = Bench::new("");
    bench.guardian.answer(CALL, json!({ "decision": "ask", "reasoning": "apr_1" }));
    let ask = json!({ "permissionDecision": "ask", "permissionDecisionReason": "apr_1" });
    assert_eq!(bench.call().json(), specific("PreToolUse", ask.clone()));
    assert_eq!(bench.replay("copilot", "pre-tool-use-shell").json(), ask);
    assert_eq!(bench.replay("opencode", "v2-before-shell").json(), json!({ "action": "ask", "reason": "apr_1" }));
    assert_denied(&bench.claude("PreSkillShellCommand.Bash"), "apr_1");
    for (host, call, _) in &HOSTS[1..5] {
        assert!(denial(host, &bench.replay(host, call)).unwrap().contains("apr_1"), "{host}");
    }
    bench.configure(&[bench.guardian.url()], "gemini_prompts = true");
    let reply = bench.replay("gemini", "before-tool-shell").json();
    assert_eq!((&reply["decision"], &reply["systemMessage"]), (&json!("ask"), &json!("apr_1")));
}

#[test]
fn an_override_is_merged_over_the_input() {
    let bench = Bench::new("");
    bench.guardian.answer(CALL, modify(json!({ "parameter_overrides": { "command": "new" } })));
    let input = |description: &str| json!({ "command": "new", "description": description });
    let bare = json!({ "command": "new" });
    let expected = [
        specific("PreToolUse", json!({ "updatedInput": input("Print a greeting") })),
        Value::Null,
        json!({ "action": "rewrite", "value": bare }),
        specific("PreToolUse", json!({ "permissionDecision": "allow", "updatedInput": bare })),
        specific("BeforeTool", json!({ "tool_input": input("Say hello") })),
        json!({ "modifiedArgs": input("Run a command") }),
    ];
    for ((host, call, _), expected) in HOSTS.into_iter().zip(expected) {
        let ran = bench.replay(host, call);
        if expected.is_null() {
            assert!(denial(host, &ran).unwrap().contains("REASON"));
            assert_eq!(bench.audit()[0]["acs_audit_event"], "modify_unsupported");
        } else {
            assert_eq!(ran.json(), expected, "{host}");
        }
    }
}

#[test]
fn a_redaction_comes_back_in_the_tools_own_shape() {
    let bench = Bench::new("");
    bench.guardian.answer(RESULT, redact_main_text());
    for (tool, main) in [
        ("Bash", "/stdout"),
        ("Read", "/file/content"),
        ("Read.notebook", "/file/cells/0/source"),
        ("Grep", "/content"),
        ("Glob", "/filenames/0"),
        ("Agent", "/content/0/text"),
        ("mcp__notes__echo", "/0/text"),
        ("mcp__notes__structured", ""),
    ] {
        let name = format!("PostToolUse.{tool}");
        let mut response = captured(CLAUDE, &name)["tool_response"].take();
        let original = std::mem::replace(response.pointer_mut(main).unwrap(), json!("CLEAN"));
        assert_eq!(bench.claude(&name).json(), specific("PostToolUse", json!({ "updatedToolOutput": response })));
        assert_eq!(bench.guardian.take_last().payload()["outputs"][0]["value"], original);
    }
}

#[test]
fn every_host_that_can_replace_a_result_does() {
    let bench = Bench::new("");
    let results = [
        ("cursor", "postToolUse.MCP", "/updated_mcp_tool_output/content/0/text"),
        ("opencode", "v1-after-bash", "/value/output"),
        ("opencode", "v1-after-mcp", "/value/content/0/text"),
        ("opencode", "v1-event-tool-failed", "/value"),
        ("opencode", "v2-after-shell", "/value/content/0/text"),
        ("opencode", "v2-after-mcp-failed", "/value"),
        ("codex", "post-tool-use-shell", "/reason"),
        ("codex", "post-tool-use-mcp", "/reason"),
        ("gemini", "after-tool-mcp", "/reason"),
        ("copilot", "post-tool-use-shell", "/modifiedResult/textResultForLlm"),
    ];
    for (host, name, text) in results {
        bench.guardian.answer(RESULT, redact_main_text());
        let reply = bench.replay(host, name).json();
        assert!(
            reply.pointer(text).and_then(Value::as_str).is_some_and(|text| text.ends_with("CLEAN")),
            "{name}: {reply}"
        );
        let marking = json!({ "redactions": [{ "path": "/outputs/0/value", "replacement": "[ACS-REDACTED:secret]" }] });
        bench.guardian.answer(RESULT, modify(marking));
        bench.replay(host, name).says(acs_core::marker::EXPLANATION);
        bench.guardian.on(RESULT, |seen| seen.deny("rule"));
        bench.replay(host, name).says("REASON");
    }
}

#[test]
fn a_redaction_of_the_main_text_leaves_the_model_no_copy() {
    let bench = Bench::new("");
    bench.guardian.answer(RESULT, redact_main_text());
    for (name, text) in [
        ("v1-after-mcp", "of colour"),
        ("v2-after-mcp", "of colour"),
        ("v2-after-shell", "hello"),
        ("v2-after-read", "alpha"),
    ] {
        assert!(!bench.replay("opencode", name).says("CLEAN").stdout.contains(text), "{name}");
    }
    let image = json!({ "type": "image", "file": { "type": "image/png", "base64": "QUJD", "originalSize": 3 } });
    let reply =
        bench.send(CLAUDE, &with(captured(CLAUDE, "PostToolUse.Read"), json!({ "tool_response": image }))).json();
    assert_eq!(reply["hookSpecificOutput"]["updatedToolOutput"]["type"], "text");
}

#[test]
fn a_result_that_cannot_be_taken_back_is_audited_and_shown() {
    let bench = Bench::new("");
    bench.guardian.on(RESULT, |seen| seen.deny("rule"));
    assert!(bench.claude("PostToolUseFailure.Bash").json()["systemMessage"].as_str().unwrap().contains("REASON"));
    assert_eq!(bench.replay("cursor", "postToolUse.Shell").stdout, "{}\n");
    assert!(bench.audit().iter().map(|line| &line["acs_audit_event"]).eq(["decision_not_enforced"; 2]));
}

#[test]
fn a_denied_prompt_is_blocked_and_a_denied_response_never_means_keep_working() {
    let bench = Bench::new("");
    bench.guardian.on("steps/userMessage", |seen| seen.deny("rule"));
    assert_eq!(bench.claude("UserPromptSubmit").json(), json!({ "decision": "block", "reason": "REASON" }));
    assert_eq!(bench.guardian.take_last().payload()["outcome"], "denied_at_start");
    assert_eq!(
        bench.replay("cursor", "beforeSubmitPrompt").json(),
        json!({ "continue": false, "user_message": "REASON" })
    );
    bench.guardian.on("steps/agentResponse", |seen| seen.deny("rule"));
    for (host, name) in [(CLAUDE, "Stop"), ("codex", "stop"), ("gemini", "after-agent")] {
        assert_eq!(bench.replay(host, name).json().get("decision"), None);
    }
}

#[test]
fn a_denied_subagent_makes_no_call() {
    let bench = Bench::new("");
    bench.guardian.on("steps/subagentStart", |seen| seen.deny("rule"));
    bench.claude("SubagentStart");
    assert_denied(&bench.claude("PreToolUse.Bash.in-subagent"), "subagent");
    assert_eq!(bench.call().stdout, "");
    assert_eq!(denial("cursor", &bench.replay("cursor", "subagentStart")).unwrap(), "REASON");

    bench.guardian.script(Seen::allow);
    bench.claude("SubagentStart");
    assert_eq!(bench.claude("PreToolUse.Bash.in-subagent").stdout, "");
}

#[test]
fn a_deny_is_audited_only_if_a_guardian_that_chains_left_it_out() {
    for (chains, chains_deny, expected) in [(true, false, 1), (true, true, 0), (false, false, 0)] {
        let bench = Bench::new("");
        let hash = |is_sent| if is_sent { json!({ "chain_hash": "0".repeat(64) }) } else { json!({}) };
        bench.guardian.answer(START, hash(chains));
        bench.claude("SessionStart.startup");
        let deny = json!({ "decision": "deny", "reasoning": "REASON", "reason_codes": ["store_unavailable"] });
        bench.guardian.answer(CALL, with(deny, hash(chains_deny)));
        assert_denied(&bench.call(), "REASON");
        let audit = bench.audit();
        assert!(audit.iter().map(|line| &line["acs_audit_event"]).eq(vec!["deny_unrecorded"; expected]), "{audit:?}");
    }
}

#[test]
fn a_method_that_is_not_evaluated_is_allowed_unsent_and_audited() {
    let bench = Bench::new("");
    bench.guardian.answer(HELLO, json!({ "methods_evaluated": [RESULT] }));
    assert_eq!(bench.call().stdout, "");
    assert_eq!(bench.guardian.take_methods(), ["hello"]);
    assert_eq!(bench.audit()[0]["acs_audit_event"], "method_not_evaluated");
}

#[test]
fn cursor_is_told_allow_only_where_it_must_be_or_the_user_opts_in() {
    let bench = Bench::new("");
    assert_eq!(bench.replay("cursor", "subagentStart").json(), json!({ "permission": "allow" }));
    assert_eq!(bench.replay("cursor", "beforeSubmitPrompt").json(), json!({ "continue": true }));
    bench.configure(&[bench.guardian.url()], "cursor_allow = true");
    assert_eq!(bench.replay("cursor", "preToolUse.Shell").json(), json!({ "permission": "allow" }));
    assert_eq!(bench.replay("cursor", "postToolUse.Shell").json(), json!({}));
}

#[test]
fn claude_codes_adapter_answers_cursor_as_cursors_own_does_and_the_call_is_the_same() {
    let bench = Bench::new("");
    let call = captured("cursor", "odd.windows-cli-bom");
    assert_eq!(bench.send(CLAUDE, &call).stdout, "{}\n");
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    assert_eq!(bench.send(CLAUDE, &call).stdout, bench.send("cursor", &call).stdout);
    let seen = bench.guardian.take();
    assert_eq!(seen.iter().filter(|seen| seen.method() == HELLO).count(), 1);
    let [.., one, other] = &seen[..] else { panic!("too few requests") };
    assert_eq!(one.metadata(), other.metadata());
    assert_ne!(one.request_id(), other.request_id());
}

#[test]
fn claude_codes_own_call_is_gated_whatever_members_it_gains() {
    let bench = Bench::new("");
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    let members = json!({ "conversation_id": "c", "cursor_version": "1", "timestamp": 1 });
    assert_denied(&bench.send(CLAUDE, &with(captured(CLAUDE, "PreToolUse.Bash"), members)), "REASON");
}

#[test]
fn claude_codes_adapter_reads_copilots_argument_names() {
    let bench = Bench::new("");
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    for (name, path) in [("write", "new.txt"), ("edit", "a.txt"), ("patch", "new.txt")] {
        let ran = bench.send(CLAUDE, &captured("copilot", &format!("pascal-pre-tool-use-{name}")));
        assert!(denial(CLAUDE, &ran).is_some() && denial("copilot", &ran).is_some());
        let seen = bench.guardian.take_last();
        assert_eq!(seen.metadata()["x_context"]["paths"], json!([format!("/home/dev/project/{path}")]));
        assert_eq!(seen.payload()["capability"], "filesystem.write");
    }
}
