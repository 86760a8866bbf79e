//! The Guardian's requirements of ACS-Core.

use std::time::Duration;

use acs_core::chain::Entry;
use acs_core::{Decision, Envelope, Key, Method, SecretEncoding};
use acs_tests::upstream::Upstream;
use acs_tests::{Client, repo};
use serde_json::{Value, json};

use crate::rig::Rig;

on_both_stores! {
    fn every_step_is_decided_legally_and_chained_as_a_client_can_recompute(rig) {
        let (_served, client) = rig.start(&[]);
        let examples: Value = serde_json::from_slice(&std::fs::read(repo("tests/acs/examples.json")).unwrap()).unwrap();
        let mut steps: Vec<_> = Method::native().filter(|method| method.is_step()).collect();
        steps.sort_by_key(|&method| method == Method::SessionEnd);
        let mut head = None;
        for method in steps {
            let reply = client.step(method.as_str(), examples[method.as_str()]["params"]["payload"].clone());
            let decision = Decision::parse(reply.result()["decision"].as_str().unwrap()).unwrap();
            assert!(reply.is_signed && method.permits(decision) && reply.body["id"] == reply.request["id"], "{reply:#?}");
            let sent = Envelope::from(reply.request.clone());
            let entry = Entry::after(head.as_deref(), sent.request_id(), sent.method(), &sent.request_hash(), sent.timestamp());
            assert_eq!(reply.result()["chain_hash"], entry.entry_hash, "{method}");
            head = Some(entry.entry_hash);
        }
        client.shell("ls").is_denied("session_closed");
        assert_eq!(client.step("handshake/hello", Client::offer()).fails(-32000).body["error"]["data"]["reason"], "session_closed");
        rig.acs(&["verify"]).exits(0).says("21 records");
    }

    fn a_repeated_request_id_or_nonce_is_refused_even_after_a_restart(rig) {
        let (mut served, mut client) = rig.start(&[]);
        let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
        envelope["params"]["nonce"] = "0123456789abcdef".into();
        client.send(envelope.clone()).is("allow");
        served.kill();
        let served = rig.serve(&[]);
        client.url.clone_from(&served.url);
        assert!(client.send(envelope.clone()).fails(-32005).is_signed);
        envelope["params"]["request_id"] = envelope["params"]["request_id"].as_str().unwrap().to_uppercase().into();
        envelope["params"]["nonce"] = "another nonce 123456".into();
        client.send(envelope.clone()).fails(-32005);
        envelope["params"]["request_id"] = uuid::Uuid::new_v4().to_string().into();
        envelope["params"]["nonce"] = "0123456789abcdef".into();
        client.send(envelope).fails(-32005);
        client.shell("ls").is("allow");
    }

    fn a_session_belongs_to_the_key_that_opened_it(rig) {
        let (other_key, other_file) = rig.sandbox.key("other");
        let (_served, owner) = rig.start(&["--key", &format!("other={}", other_file.display())]);
        let mut other = owner.clone();
        other.key = Some(other_key);
        other.shell("ls").is_denied("key_not_bound");
        other.step("handshake/hello", Client::offer()).fails(-32000);
        assert!(rig.receipts().is_empty());
    }

    fn a_store_of_a_newer_format_is_refused_untouched(rig) {
        rig.serve(&[]).terminate();
        rig.sql(if rig.postgres.is_some() { "UPDATE store_format SET format = 3" } else { "PRAGMA user_version = 3" });
        let before = std::fs::read(&rig.store).ok();
        rig.acs(&["guardian", "serve", "--port", "0"]).exits(2).says("format 3");
        rig.acs(&["log"]).exits(2).says("upgrade acs");
        assert_eq!(std::fs::read(&rig.store).ok(), before);
    }
}

#[test]
fn every_kind_of_answer_fits_upstreams_schema() {
    let Some(upstream) = Upstream::load() else { return };
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let mut leak = client.result_envelope(&client.shell("ls"), "success");
    leak["params"]["payload"]["outputs"] = json!([{"value": format!("ghp_{}", "aB3dE6gH9jK2".repeat(3))}]);
    let replies = [
        client.step("handshake/hello", Client::offer()),
        client.step("system/ping", json!({})),
        client.shell("ls").is("allow"),
        client.shell("deploy").is("ask"),
        client.shell("rm -rf /").is("deny"),
        client.send(leak).is("modify"),
        client.step("steps/toolCallRequest", json!({})).is("deny"),
        client.step("steps/none", json!({})).fails(-32601),
        client.post(b"{").unwrap().fails(-32700),
    ];
    replies.iter().for_each(|reply| upstream.check_response(&reply.body).unwrap());
}

#[test]
fn only_the_named_key_verifies_a_request() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let with_key = |key| {
        let mut other = client.clone();
        other.key = key;
        other.shell("ls").fails(-32004).body["error"].get("signature").is_some()
    };
    let secret = rig.sandbox.read("test.key");
    assert!(!with_key(None));
    assert!(!with_key(Key::new("unknown", secret.as_bytes(), SecretEncoding::Text).ok()));
    assert!(with_key(Key::new("test", &[1; 32], SecretEncoding::Raw).ok()));
    let tampered = client.shell("ls").request.to_string().replace("\"ls\"", "\"id\"");
    client.post(tampered.as_bytes()).unwrap().fails(-32004);
    assert_eq!(rig.receipts().len(), 1);
}

#[test]
fn a_stale_or_future_timestamp_is_refused() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let sent_at = |time| {
        let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
        envelope["params"]["timestamp"] = json!(time);
        client.send(envelope)
    };
    let now = acs_config::now();
    let minute = Duration::from_secs(60);
    for time in [now - 6 * minute, now + 7 * minute] {
        assert_eq!(sent_at(time).fails(-32006).body["error"]["data"]["skew_window_ms"], 300_000);
    }
    sent_at(now + 4 * minute).is("allow");
}

#[test]
fn the_handshake_fixes_the_terms() {
    let rig = Rig::sqlite();
    let served = rig.serve(&[]);
    let client = Client::new(&served.url, Some(rig.sandbox.key("test").0));
    let hello = |name: &str, value| {
        let mut offer = Client::offer();
        offer[name] = value;
        client.step("handshake/hello", offer)
    };
    assert!(client.shell("ls").fails(-32003).is_signed);
    assert_eq!(
        hello("acs_versions_supported", json!(["1.0.0"])).fails(-32001).body["error"]["data"]["supported_versions"],
        json!(["0.1.0"])
    );
    hello("transports_supported", json!(["stdio"])).fails(-32000);
    let few = json!(["steps/toolCallRequest", "protocols/A2A/message/send"]);
    for _ in 0..2 {
        let terms = hello("methods_implemented", few.clone());
        assert_eq!(terms.result()["methods_evaluated"], json!(["steps/toolCallRequest"]));
        assert_eq!(terms.result()["on_decision_failure"], "deny");
    }
    hello("provenance_producer", "deterministic".into()).fails(-32000);
    client.step("steps/sessionStart", json!({})).fails(-32003);
    client.step("protocols/MCP/tools/list", json!({})).fails(-32003);
    let mut newer = client.call_envelope("Bash", json!({"command": "ls"}));
    newer["params"]["acs_version"] = "1.0.0".into();
    client.send(newer).fails(-32001);
}

#[test]
fn behind_a_proxy_it_selects_the_transport_that_the_client_offers() {
    let rig = Rig::sqlite();
    let served = rig.serve(&[]);
    let mut offer = Client::offer();
    offer["transports_supported"] = json!(["https"]);
    let reply = Client::new(&served.url, Some(rig.sandbox.key("test").0)).step("handshake/hello", offer);
    assert_eq!(reply.result()["selected_transport"], "https");
}

#[test]
fn an_authenticated_step_that_is_invalid_gets_a_signed_deny() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let invalid =
        client.step("steps/toolCallRequest", json!({"tool": {"name": "Bash"}, "arguments": {"command": "hunter2"}}));
    assert!(!invalid.clone().is_denied("payload_invalid").body.to_string().contains("hunter2"));
    assert_eq!(rig.receipt(&invalid)["decision"], "deny");
    for (member, value) in [("environment", json!("moon")), ("x_context", json!({"roots": "/"}))] {
        let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
        envelope["params"]["metadata"][member] = value;
        client.send(envelope).is_denied("envelope_invalid");
    }
    assert!(client.step("steps/turnEnd", json!({})).fails(-32602).is_signed, "a deny is illegal there");
}

#[test]
fn promised_provenance_is_required() {
    let rig = Rig::sqlite();
    let served = rig.serve(&[]);
    let client = Client::new(&served.url, Some(rig.sandbox.key("test").0));
    let mut offer = Client::offer();
    offer["provenance_producer"] = "deterministic".into();
    client.step("handshake/hello", offer);
    let mut envelope = client.shell("ls").is_denied("payload_invalid").request;
    envelope["params"]["request_id"] = uuid::Uuid::new_v4().to_string().into();
    envelope["params"]["payload"]["arguments"]["command"]["provenance"] =
        json!({"provenance_id": "p", "origin": "user_input"});
    assert_eq!(rig.receipt(&client.send(envelope).is("allow"))["provenance"][0]["origin"], "user_input");
}

#[test]
fn unknown_members_are_signed_and_ignored_and_an_id_keeps_its_type() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
    envelope["id"] = 7.into();
    envelope["params"]["new"] = json!([1.5]);
    envelope["params"]["payload"]["new"] = json!({});
    assert_eq!(client.send(envelope).is("allow").body["id"], 7);
}

#[test]
fn whatever_arrives_the_answer_is_json_rpc() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let deep = "[".repeat(100_000);
    let bodies = [
        ("", -32700),
        ("<html>", -32700),
        (&deep, -32700),
        (r#"{"a":1,"a":2}"#, -32700),
        ("[{}]", -32600),
        ("7", -32600),
    ];
    for (body, code) in bodies {
        assert_eq!(client.post(body.as_bytes()).unwrap().fails(code).body["id"], Value::Null);
    }
    for (path, status) in [("/acs", 405), ("/", 404)] {
        assert!(matches!(client.get(path), (got, text) if got == status && text.contains("\"jsonrpc\":\"2.0\"")));
    }
}

#[test]
fn a_ping_needs_no_signature_and_leaves_no_record() {
    let rig = Rig::sqlite();
    let (served, signing) = rig.start(&[]);
    for client in [signing, Client::new(&served.url, None)] {
        let reply = client.step("system/ping", json!({"echo": "hi"})).is("allow");
        assert_eq!(
            (&reply.result()["payload"]["status"], &reply.result()["payload"]["echo"]),
            (&json!("ok"), &json!("hi"))
        );
    }
    assert!(rig.receipts().is_empty());
}

#[test]
fn a_result_that_names_no_known_request_is_recorded_with_a_finding() {
    let rig = Rig::sqlite();
    let (served, client) = rig.start(&[]);
    let call = client.shell("ls");
    assert_eq!(
        rig.receipt(&rig.client(&served).finish(&call, "success").is("allow"))["findings"],
        json!(["request_id_ref_unresolved"])
    );
    assert_eq!(rig.receipt(&client.finish(&call, "success"))["findings"], Value::Null);
}

#[test]
fn a_skill_loads_only_with_the_digest_that_was_registered() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let digest = |value| json!({"algorithm": "sha-256", "value": value});
    let load = |value| {
        let payload =
            json!({"skill_id": "s", "digest": digest(value), "load_trigger": "user", "load_path": [{"skill_id": "s"}]});
        client.step("steps/skillLoad", payload)
    };
    client.step(
        "steps/skillRegister",
        json!({"skill_id": "s", "definition": {"digest": digest("a")}, "declared_capabilities": []}),
    );
    load("a").is("allow");
    load("b").is_denied("skill_not_registered");
}

#[test]
fn a_subagent_may_stop_with_no_chain_hash() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let payload = json!({"subagent_session_id": uuid::Uuid::new_v4().to_string(), "outcome": "completed"});
    client.step("steps/subagentStop", payload).is("allow");
}
