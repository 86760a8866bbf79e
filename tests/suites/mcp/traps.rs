//! Ten faults that users of other MCP proxies have reported.

use std::path::Path;

use acs_config::os;
use acs_tests::eventually;
use serde_json::{Value, json};

use crate::client::{Transport, text, tool_error};
use crate::rig::{Rig, Route, SECRET, refund};

#[test]
fn a_batch_does_not_skip_the_policy() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        client.send(&json!([{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "purge"}}]));
        assert_eq!(client.next()["error"]["code"], -32600);
        assert_eq!(text(&client.call("other", json!({}))), "done");
        assert_eq!(rig.received("purge"), [""; 0]);
    }
}

#[test]
fn a_member_that_a_server_might_read_otherwise_is_refused() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        for members in [
            r#""method":"tools/call","params":{"name":"other","name":"purge"}"#,
            r#""method":"tools/call","params":{"name":"purge","n\u0061me":"other"}"#,
            r#""method":"ping","method":"tools/call","params":{"name":"purge"}"#,
            // Go's decoder takes a name in any letter case.
            r#""method":"tools/call","params":{"name":"other","Name":"purge"}"#,
            r#""method":"ping","METHOD":"tools/call","params":{"name":"purge"}"#,
        ] {
            client.send_text(&format!(r#"{{"jsonrpc":"2.0","id":9,{members}}}"#));
            assert_eq!(client.next()["error"]["code"], -32600, "{members}");
        }
        assert_eq!(rig.received("purge"), [""; 0]);
    }
}

#[test]
fn a_secret_that_is_only_in_the_structured_content_is_redacted() {
    let rig = Rig::new(Route::StdioToStdio);
    let response = rig.connect(&[]).call("other", json!({"do": "data"}));
    let value = response["result"]["structuredContent"]["deep"][0]["value"].as_str().unwrap();
    assert!(value.contains("REDACTED") && !response.to_string().contains(SECRET), "{response}");
}

/// `peers.rs` shows that the SDK's client then gives the reason.
#[test]
fn a_deny_has_no_structured_content_to_check() {
    let rig = Rig::new(Route::StdioToStdio);
    let response = rig.connect(&[]).call("purge", json!({}));
    tool_error(&response, "Nothing is purged.");
    assert_eq!(response["result"].get("structuredContent"), None);
}

#[test]
fn the_servers_own_requests_are_relayed_and_recorded() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        for method in ["sampling/createMessage", "elicitation/create", "roots/list"] {
            client.start("tools/call", json!({"name": "other", "arguments": {"do": "ask", "method": method}}));
            let asked = client.next();
            assert_eq!(asked["method"], method);
            let answer = json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"to": method}});
            client.send(&answer);
            assert_eq!(serde_json::from_str::<Value>(text(&client.next())).unwrap(), answer);
            let step = format!("protocols/MCP/{method}");
            assert_eq!(rig.receipts().iter().filter(|receipt| receipt.to_string().contains(&step)).count(), 2);
        }
    }
}

#[test]
fn a_call_is_not_sent_again_after_a_dropped_connection() {
    for route in [Route::StdioToHttp, Route::HttpToHttp] {
        let rig = Rig::new(route);
        let mut client = rig.connect(&[]);
        // The server has nothing to send, and closes the stream.
        let arguments = json!({"payment_id": "p1", "amount": 10, "do": "raw", "text": ""});
        tool_error(&client.call("refund", arguments), "It may have run");
        assert_eq!(text(&client.call("other", json!({}))), "done");
        assert_eq!((rig.received("p1").len(), rig.effect("p1").as_str()), (1, "ambiguous"));
    }
}

#[test]
fn a_session_that_the_server_has_forgotten_is_replaced() {
    for route in [Route::StdioToHttp, Route::HttpToHttp] {
        let mut rig = Rig::new(route);
        let mut client = rig.connect(&[]);
        eventually("the session is open", || rig.received("notifications/initialized").pop());
        rig.restart_server();
        tool_error(&client.call("refund", refund("p1", "")), "It did not run");
        // Over HTTP the session is the client's own, and it has been told 404.
        if route.listens() {
            client.initialize();
        }
        assert_eq!(text(&client.call("refund", refund("p1", ""))), "done");
        assert_eq!(rig.received("p1").len(), 1);
    }
}

#[test]
fn the_whole_process_tree_ends_however_the_client_goes() {
    for (route, way) in [
        (Route::StdioToStdio, "closes"),
        (Route::StdioToStdio, "terminates"),
        (Route::StdioToStdio, "kills"),
        (Route::HttpToStdio, "terminates"),
        (Route::HttpToStdio, "kills"),
    ] {
        let rig = Rig::new(route);
        let mut client = rig.connect(&[]);
        // Its two children ignore SIGTERM, and one has a session of its own.
        let pids: [u32; 3] = serde_json::from_str(text(&client.call("other", json!({"do": "spawn"})))).unwrap();
        let exists = |pid: &u32| Path::new(&format!("/proc/{pid}/cwd")).exists();
        assert!(pids.iter().all(exists));
        match (way, &mut client.transport) {
            ("closes", Transport::Stdio { proxy, .. }) => drop(proxy.stdin.take()),
            _ => os::terminate(client.pid(), way == "kills").unwrap(),
        }
        eventually(&format!("all have ended after the client {way}"), || (!pids.iter().any(exists)).then_some(()));
    }
}

#[test]
fn a_line_of_megabytes_passes_both_ways() {
    for rig in Rig::each() {
        let arguments = json!({"do": "large", "bytes": 1 << 20, "padding": "y ".repeat(1 << 18)});
        assert_eq!(text(&rig.connect(&[]).call("other", arguments)).len(), 1 << 20);
    }
}

#[test]
fn large_integers_and_all_other_bytes_are_kept() {
    let odd = r#"{ "n" :123456789012345678901234567890,"m":9007199254740993, "f":1.50,"e":"\u00e5\/"}"#;
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        let reply = format!(r#"{{"result": {{"content":[],"structuredContent":{odd}}},  "id":ID,"jsonrpc":"2.0"}}"#);
        let arguments = format!(r#"{{"do":"raw","text":{},"odd":{odd}}}"#, json!(reply));
        let request = format!(
            r#"{{"id":9007199254740993,"jsonrpc":"2.0", "method":"tools/call","params":{{"name":"other","arguments":{arguments}}}}}"#
        );
        client.send_text(&request);
        assert_eq!(client.next_text(), reply.replace("ID", "9007199254740993"));
        assert_eq!(rig.received("odd"), [request]);
    }
}
