//! With a hook and the proxy both in place, a call needs one approval and is not its own duplicate.

use serde_json::{Value, json};

use crate::client::{text, tool_error};
use crate::rig::{Rig, Route, refund};

/// Puts one event of a call through Claude Code's adapter. Returns its decision and its reason.
fn hook(rig: &Rig, event: &str, id: &str, tool: &str, input: &Value) -> (String, String) {
    let payload = json!({
        "session_id": "5e55104e-0000-4000-8000-000000000001", "cwd": rig.sandbox.project, "hook_event_name": event,
        "permission_mode": "default", "tool_name": format!("mcp__billing__{tool}"), "tool_input": input,
        "tool_use_id": id, "tool_response": [{"type": "text", "text": "done"}],
    });
    let reply: Value =
        serde_json::from_str(&rig.sandbox.hook("claude-code", payload.to_string()).exits(0).stdout).unwrap_or_default();
    let member = |name: &str| reply["hookSpecificOutput"][name].as_str().map(str::to_owned);
    (member("permissionDecision").unwrap_or("allow".into()), member("permissionDecisionReason").unwrap_or_default())
}

#[test]
fn an_effect_is_not_its_own_duplicate_but_a_second_call_is() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        let input = refund("p1", "");
        assert_eq!(hook(&rig, "PreToolUse", "1", "refund", &input).0, "allow");
        assert_eq!(text(&client.call("refund", input.clone())), "done");
        tool_error(&client.call("refund", input.clone()), "refund:p1");
        hook(&rig, "PostToolUse", "1", "refund", &input);
        assert_eq!(hook(&rig, "PreToolUse", "2", "refund", &input).0, "deny");
        assert_eq!((rig.received("p1").len(), rig.effect("p1").as_str()), (1, "committed"));
    }
}

#[test]
fn one_approval_serves_both() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        let input = json!({"payment_id": "p1", "amount": 500});
        let (decision, reason) = hook(&rig, "PreToolUse", "1", "refund", &input);
        assert_eq!(decision, "deny");
        rig.approve(&reason);
        assert_eq!(hook(&rig, "PreToolUse", "2", "refund", &input).0, "allow");
        assert_eq!(client.call("refund", json!({"payment_id": "p1", "amount": 5000}))["result"]["isError"], true);
        assert_eq!(text(&client.call("refund", input.clone())), "done");
        assert_eq!(client.call("refund", input)["result"]["isError"], true);
        assert_eq!(rig.received("p1").len(), 1);
    }
}

#[test]
fn a_yes_at_the_hosts_prompt_serves_a_proxy_that_the_host_started() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut client = rig.connect(&[]);
    let input = json!({"to": "ann"});
    assert_eq!(hook(&rig, "PreToolUse", "1", "mail", &input).0, "ask");
    tool_error(&client.call("mai_l", input.clone()), "acs approve");
    assert_eq!(text(&client.call("mail", input.clone())), "done");
    tool_error(&client.call("mail", input), "acs approve");
}

/// The agent can reach a listening proxy by itself, so a call's arrival there does not show that a person said yes.
#[test]
fn before_a_listening_proxy_the_hook_asks_for_an_approval_in_place_of_a_prompt() {
    let rig = Rig::new(Route::HttpToHttp);
    let mut client = rig.connect(&[]);
    let input = json!({"to": "ann"});
    let (decision, reason) = hook(&rig, "PreToolUse", "1", "mail", &input);
    assert_eq!(decision, "deny");
    tool_error(&client.call("mail", input.clone()), "acs approve");
    rig.approve(&reason);
    assert_eq!(hook(&rig, "PreToolUse", "2", "mail", &input).0, "allow");
    assert_eq!(text(&client.call("mail", input)), "done");
    assert_eq!(rig.received("tools/call").len(), 1);
}

#[test]
fn what_the_proxy_knows_of_an_effect_outlasts_the_hooks_report() {
    let rig = Rig::new(Route::StdioToHttp);
    let mut client = rig.connect(&[]);
    let input = refund("p1", "die");
    assert_eq!(hook(&rig, "PreToolUse", "1", "refund", &input).0, "allow");
    tool_error(&client.call("refund", input.clone()), "It may have run");
    hook(&rig, "PostToolUse", "1", "refund", &input);
    assert_eq!(rig.effect("p1"), "ambiguous");
}
