//! MCP messages that a client wraps itself, and its reports of its parts.

use acs_tests::upstream::Upstream;
use acs_tests::{Client, Reply, Served};
use serde_json::{Value, json};

use crate::rig::Rig;

const SECRET: &str = concat!("ghp_", "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc");

fn open(rig: &Rig) -> (Served, Client) {
    let served = rig.serve(&[]);
    let client = Client::new(&served.url, Some(rig.sandbox.key("test").0));
    let mut offer = Client::offer();
    let methods = ["protocols/MCP/tools/call", "protocols/MCP/prompts/get", "wrapped:mcp-2025-11-25/ping"];
    offer["methods_implemented"].as_array_mut().unwrap().extend(methods.map(Value::from));
    offer["wrapped_protocols"] = json!([{"protocol": "MCP", "version": "2025-11-25"}]);
    let hello = client.step("handshake/hello", offer);
    let evaluated = hello.result()["methods_evaluated"].as_array().unwrap();
    assert!(methods.iter().all(|method| evaluated.contains(&json!(method))), "{hello:#?}");
    (served, client)
}

fn refund(client: &Client, id: Value, payment: &str, amount: u32) -> Reply {
    let params = json!({"name": "refund", "arguments": {"payment_id": payment, "amount": amount}});
    client
        .step("protocols/MCP/tools/call", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}))
}

fn respond(client: &Client, id: Value, text: &str) -> Reply {
    let result = json!({"content": [{"type": "text", "text": text}]});
    client.step("protocols/MCP/tools/call", json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn tool(version: &str) -> Value {
    json!({"id": "t", "type": "tool", "name": "add", "version": version, "provider": "notes", "tool_fields": {"capability": "mcp.call"}})
}

on_both_stores! {
    fn a_wrapped_call_is_held_to_rules_and_effects_and_paired_with_one_response(rig) {
        let (_served, client) = open(rig);
        refund(&client, json!(3), "p1", 10).is("allow");
        refund(&client, json!(3.0), "p2", 10).is_denied("mcp_id_mismatch");
        respond(&client, json!("3"), "done").is_denied("mcp_id_mismatch");
        let redacted = respond(&client, json!(3), SECRET).is("modify");
        assert_eq!(redacted.result()["modifications"]["redactions"][0]["path"], "/result/content/0/text");
        respond(&client, json!(3), "done").is_denied("mcp_id_mismatch");
        rig.acs(&["effects"]).says("refund:p1").says("committed");

        // An id that was answered or denied may be used again.
        refund(&client, json!(3), "p1", 10).is("deny");
        rig.approve(&refund(&client, json!(3), "p2", 500).is_denied("approval_required"));
        refund(&client, json!(3), "p2", 500).is("allow");
        rig.acs(&["verify"]).exits(0);
        Upstream::load().inspect(|upstream| upstream.check_response(&redacted.body).unwrap());
    }

    fn any_other_method_must_be_negotiated_and_hold_its_own_message(rig) {
        let (_served, client) = open(rig);
        let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
        assert!(client.step("wrapped:mcp-2025-11-25/ping", ping.clone()).is("allow").result()["chain_hash"].is_string());
        client.step("protocols/MCP/tools/list", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).fails(-32003);
        client.step("protocols/MCP/prompts/get", ping).is_denied("payload_invalid");

        let result = json!({"messages": [{"role": "user", "content": {"type": "text", "text": SECRET}}]});
        let redacted = client.step("protocols/MCP/prompts/get", json!({"jsonrpc": "2.0", "id": 1, "result": result})).is("modify");
        assert_eq!(redacted.result()["modifications"]["redactions"][0]["path"], "/result/messages/0/content/text");
    }

    fn the_inventory_follows_snapshots_and_changes(rig) {
        let (_served, client) = open(rig);
        let document = json!({"agbom_version": "0.1.0", "agent": {"agent_id": "tester"}, "components": [tool("1.0")]});
        client.step("agbom/snapshot", json!({"agbom": document})).is("allow");
        rig.acs(&["inventory"]).exits(0).says("add  1.0");

        let change = json!({"id": "t", "type": "tool", "before": tool("1.0"), "after": tool("2.0")});
        let changed = client.step("agbom/changed", json!({"diff": {"changed": [change]}})).is("allow");
        assert_eq!(rig.receipt(&changed)["rule"], "mcp.tool-changed");
        rig.acs(&["inventory"]).exits(0).says("add  2.0  CHANGED");

        client.step("agbom/changed", json!({"diff": {"removed": [{"id": "t", "type": "tool"}]}})).is("allow");
        assert!(!rig.acs(&["inventory"]).exits(0).stdout.contains("add"));
    }
}
