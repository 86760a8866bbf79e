//! The proxy knows whether a call has left it, and settles the call's effect by that.

use acs_tests::eventually;
use serde_json::json;

use crate::client::{text, tool_error};
use crate::rig::{Rig, Route, SECRET, refund, stateless};

#[test]
fn an_effect_happens_once() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        assert_eq!(text(&client.call("refund", refund("p1", ""))), "done");
        tool_error(&client.call("refund", refund("p1", "")), "refund:p1");
        assert_eq!((rig.received("p1").len(), rig.effect("p1").as_str()), (1, "committed"));
        // A tool's error does not say that nothing happened.
        tool_error(&client.call("refund", refund("p2", "fail")), "declined");
        assert_eq!(rig.effect("p2"), "ambiguous");
    }
}

#[test]
fn a_call_that_was_never_sent_frees_its_effect() {
    for route in [Route::StdioToHttp, Route::HttpToHttp] {
        let mut rig = Rig::new(route);
        let mut client = rig.start(&[]);
        let call = stateless(json!({"name": "refund", "arguments": refund("p1", "")}));
        rig.server.as_mut().unwrap().kill();
        tool_error(&client.request("tools/call", call.clone()), "It did not run");
        assert_eq!(rig.effect("p1"), "failed");
        rig.restart_server();
        assert_eq!(text(&client.request("tools/call", call)), "done");
    }
}

#[test]
fn a_call_that_the_server_turns_away_unread_frees_its_effect() {
    let rig = Rig::new(Route::StdioToHttp);
    let error = r#"{"jsonrpc":"2.0","id":ID,"error":{"code":-32020,"message":"A header is missing"}}"#;
    let arguments = json!({"payment_id": "p1", "amount": 10, "do": "raw", "text": error});
    assert_eq!(rig.connect(&[]).call("refund", arguments)["error"]["code"], -32020);
    assert_eq!(rig.effect("p1"), "failed");
}

#[test]
fn a_timeout_or_a_lost_server_makes_it_ambiguous() {
    for (action, flags) in [("hang", &["--timeout", "3s"][..]), ("die", &[])] {
        for rig in Rig::each() {
            let mut client = rig.start(flags);
            let call = stateless(json!({"name": "refund", "arguments": refund("p1", action)}));
            tool_error(&client.request("tools/call", call), "It may have run");
            assert_eq!(rig.effect("p1"), "ambiguous");
            assert_eq!(rig.received("\"p1\"").len(), 1);
        }
    }
}

#[test]
fn progress_puts_off_the_timeout() {
    let rig = Rig::new(Route::StdioToStdio);
    let arguments = json!({"do": "progress", "steps": 16, "pause": 0.25});
    let call = json!({"name": "other", "arguments": arguments, "_meta": {"progressToken": 1}});
    assert_eq!(text(&rig.start(&["--timeout", "3s"]).request("tools/call", call)), "done");
}

#[test]
fn a_cancellation_reaches_the_server_and_leaves_it_ambiguous() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        let id = client.start("tools/call", json!({"name": "refund", "arguments": refund("p1", "hang")}));
        eventually("the call has begun", || rig.received("p1").pop());
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        eventually("the server is told", || rig.received("notifications/cancelled").pop());
        assert_eq!(rig.effect("p1"), "ambiguous");
        tool_error(&client.call("refund", refund("p1", "")), "refund:p1");

        // A late answer would pass for this call's.
        let params = json!({"name": "refund", "arguments": refund("p2", "")});
        client.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
        assert!(client.next()["error"]["message"].as_str().unwrap().contains("may still answer"));
    }
}

#[test]
fn a_timeout_cancels_the_call_in_a_session() {
    for rig in Rig::each() {
        let mut client = rig.connect(&["--timeout", "3s"]);
        tool_error(&client.call("other", json!({"do": "hang"})), "It may have run");
        eventually("the server is told", || rig.received("notifications/cancelled").pop());
    }
}

#[test]
fn a_call_that_comes_back_after_its_effect_went_to_another_is_denied() {
    let rig = Rig::new(Route::StdioToStdio);
    rig.sandbox.config("[hook]\ntimeout_ms = 25000\n[guardian]\nlease = '1s'");
    let mut client = rig.start(&[]);
    let mut call = stateless(json!({"name": "refund", "arguments": refund("p1", "input")}));
    assert_eq!(client.request("tools/call", call.clone())["result"]["resultType"], "input_required");
    eventually("the lease has ended", || (rig.effect("p1") == "ambiguous").then_some(()));
    rig.sandbox.acs(&["resolve", "refund:p1", "--failed"]).exits(0);
    assert_eq!(
        text(&client.request("tools/call", stateless(json!({"name": "refund", "arguments": refund("p1", "")})))),
        "done"
    );

    call["inputResponses"] = json!({"roots": {"roots": []}});
    tool_error(&client.request("tools/call", call), "refund:p1");
    assert_eq!(rig.received("p1").len(), 2);
    assert!(json!(rig.receipts()).to_string().contains("protocols/MCP/roots/list"));
}

#[test]
fn a_call_that_comes_back_with_input_is_not_its_own_duplicate() {
    for rig in Rig::each() {
        let mut client = rig.start(&[]);
        let arguments = json!({"payment_id": "p1", "amount": 500, "do": "input"});
        let call = stateless(json!({"name": "refund", "arguments": arguments}));
        rig.approve(&tool_error(&client.request("tools/call", call.clone()), "acs approve"));
        assert_eq!(client.request("tools/call", call.clone())["result"]["resultType"], "input_required");
        assert_eq!(rig.effect("p1"), "executing");

        let mut again = call;
        again["inputResponses"] = json!({"roots": {"roots": []}});
        let mut larger = again.clone();
        larger["arguments"]["amount"] = 5000.into();
        assert_eq!(client.request("tools/call", larger)["result"]["isError"], true);
        assert_eq!(text(&client.request("tools/call", again.clone())), "done");
        assert_eq!(client.request("tools/call", again)["result"]["isError"], true);
        assert_eq!((rig.received("p1").len(), rig.effect("p1").as_str()), (2, "committed"));
    }
}

#[test]
fn a_task_ends_with_the_result_that_is_fetched_later() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut client = rig.connect(&[]);
    let started =
        client.request("tools/call", json!({"name": "refund", "arguments": refund("p1", "task"), "task": {}}));
    assert_eq!((&started["result"]["task"]["taskId"], rig.effect("p1").as_str()), (&json!("t1"), "executing"));
    for _ in 0..2 {
        let fetched = client.request("tasks/result", json!({"taskId": "t1"}));
        assert!(text(&fetched).starts_with("finished") && !text(&fetched).contains(SECRET), "{fetched}");
        assert_eq!(rig.effect("p1"), "committed");
    }
}
