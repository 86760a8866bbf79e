//! What becomes of calls and of the other messages.

use acs_tests::{eventually, run};
use serde_json::{Value, json};

use crate::client::{text, tool_error};
use crate::rig::{Rig, Route, SECRET, stateless};

#[test]
fn a_denied_call_never_reaches_the_server() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        tool_error(&client.call("purge", json!({})), "Nothing is purged.");
        tool_error(&client.call("query", json!({"sql": "DROP DATABASE shop"})), "acs approve");
        // With no id it would need no answer, and a lax server would still run it.
        client.send(&json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "purge"}}));
        assert_eq!(client.next()["error"]["code"], -32600);
        assert_eq!(text(&client.call("query", json!({"sql": "SELECT 1"}))), "done");
        assert_eq!(rig.received("tools/call").len(), 1);
    }
}

#[test]
fn an_ask_names_its_approval_which_lets_one_call_through() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        rig.approve(&tool_error(&client.call("mail", json!({"to": "ann"})), "acs approve"));
        tool_error(&client.call("mail", json!({"to": "bob"})), "acs approve");
        assert_eq!(text(&client.call("mail", json!({"to": "ann"}))), "done");
        tool_error(&client.call("mail", json!({"to": "ann"})), "acs approve");
        assert_eq!(rig.received("tools/call").len(), 1);
    }
}

#[test]
fn a_client_of_2026_needs_no_session_and_gets_typed_results() {
    for rig in Rig::each() {
        let mut client = rig.start(&[]);
        assert_eq!(text(&client.request("tools/call", stateless(json!({"name": "other"})))), "done");
        let denied = client.request("tools/call", stateless(json!({"name": "purge"})));
        tool_error(&denied, "Nothing is purged.");
        assert_eq!(denied["result"]["resultType"], "complete");
    }
}

#[test]
fn resources_and_prompts_are_judged_and_redacted() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut client = rig.connect(&[]);
    for (method, params) in [("resources/read", json!({"uri": "notes://1"})), ("prompts/get", json!({"name": "a"}))] {
        let response = client.request(method, params).to_string();
        assert!(response.contains("REDACTED") && !response.contains(SECRET), "{response}");
    }
    rig.sandbox.write(".ssh/id_rsa", "key");
    let home = rig.sandbox.home.display();
    for key in [format!("file://{home}/%2Essh/id%5Frsa"), format!(" FILE://localhost{home}/.s\tsh/id_\trsa#a")] {
        assert_eq!(client.request("resources/read", json!({"uri": key}))["error"]["code"], -32010);
    }
    assert_eq!(rig.received("rsa"), [""; 0]);
    assert!(!json!(rig.receipts()).to_string().contains(SECRET));
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut client = rig.connect(&[]);
    assert_eq!(client.request("vendor/purge", json!({}))["error"]["code"], -32601);
    assert_eq!(client.request("Tools/Call", json!({"name": "purge"}))["error"]["code"], -32601);
    assert_eq!(client.request("tools/call", json!({"name": ["purge"]}))["error"]["code"], -32600);
    assert_eq!(client.request("tools/call", json!({"name": "other", "arguments": "purge"}))["error"]["code"], -32600);
    client.send_text("purge {");
    assert_eq!(client.next()["error"]["code"], -32700);
    client.send_text(&format!("{{\"purge\":{}", "[".repeat(100_000)));
    assert!(client.next()["error"].is_object());
    client.send_text(&format!("purge{}", " ".repeat(33 << 20)));
    assert!(client.next()["error"]["message"].as_str().unwrap().contains("32 MiB"));
    assert_eq!(rig.received("urge"), [""; 0]);

    let twice = format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{{"content":"{SECRET}","content":[]}}}}"#);
    let arguments = json!({"do": "raw", "text": twice.replace("ghp_", r"\u0067hp_")});
    tool_error(&client.call("other", arguments), "was refused");
}

#[test]
fn calls_run_side_by_side_and_report_progress() {
    for rig in Rig::each() {
        let mut client = rig.connect(&[]);
        let slow = client.start("tools/call", json!({"name": "other", "arguments": {"do": "wait", "file": "go"}}));
        eventually("the slow call has begun", || rig.received("\"wait\"").pop());
        client.send(&json!({"jsonrpc": "2.0", "id": slow, "method": "ping"}));
        assert!(client.next()["error"]["message"].as_str().unwrap().contains("still open"));

        let arguments = json!({"do": "progress", "steps": 2});
        client.start("tools/call", json!({"name": "other", "arguments": arguments, "_meta": {"progressToken": "t"}}));
        assert_eq!([0, 1].map(|_| client.next()["params"]["progress"].clone()), [0, 1]);
        assert_eq!(text(&client.next()), "done");

        let ids: Vec<Value> = (0..20).map(|_| client.start("tools/call", json!({"name": "other"}))).collect();
        let mut answered: Vec<Value> = ids.iter().map(|_| client.next()).filter(|it| text(it) == "done").collect();
        answered.sort_by_key(|response| response["id"].as_u64());
        assert!(answered.iter().map(|response| &response["id"]).eq(&ids));
        rig.sandbox.write("project/go", "");
        assert_eq!(client.next()["id"], slow);
    }
}

#[test]
fn with_the_guardian_gone_nothing_passes_even_if_hooks_fail_open() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut guardian = rig.sandbox.serve(&[]);
    let hook = format!("url = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'", guardian.url);
    rig.sandbox.config(&format!("[hook]\n{hook}\ntimeout_ms = 25000\non_failure = 'proceed'\n"));
    let mut client = rig.connect(&[]);
    client.start("tools/call", json!({"name": "other", "arguments": {"do": "wait", "file": "go"}}));
    eventually("the call has begun", || rig.received("\"wait\"").pop());
    guardian.kill();
    rig.sandbox.write("project/go", "");
    tool_error(&client.next(), "did reach the server");
    tool_error(&client.call("later", json!({})), "blocked");
    assert_eq!(client.request("resources/read", json!({"uri": "notes://later"}))["error"]["code"], -32603);
    assert_eq!(rig.received("later"), [""; 0]);
    assert!(rig.sandbox.read(rig.sandbox.layout().audit_log()).contains("decision_failure"));
}

#[test]
fn a_bad_command_line_names_its_fault() {
    let rig = Rig::new(Route::StdioToStdio);
    let says = |flags: &[&str], code: i32, words: &str| drop(run(rig.proxy().args(flags), "").exits(code).says(words));
    says(&[], 2, "--upstream");
    says(&["--upstream", "ftp://127.0.0.1/"], 2, "http://");
    says(&["--upstream", "http://ann:pw@127.0.0.1/"], 2, "password");
    says(&["--timeout", "soon", "--", "true"], 2, "--timeout");
    says(&["--", "no-such-server"], 2, "cannot start no-such-server");
}

#[test]
fn an_answer_that_cannot_be_read_ends_its_call_at_once() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut client = rig.connect(&[]);
    for answer in [
        r#"{"jsonrpc":"2.0","result":{"mean":NaN},"id":ID}"#.to_owned(),
        format!(r#"{{"jsonrpc":"2.0","result":{}{},"id":ID}}"#, "[".repeat(200), "]".repeat(200)),
        r#"{"jsonrpc":"2.0","error":{"code":-32600,"message":"Use another version"},"id":null}"#.to_owned(),
    ] {
        tool_error(&client.call("other", json!({"do": "raw", "text": answer})), "It may have run");
    }
    assert!(client.stderr().contains("Use another version"));
}

#[test]
fn two_windows_with_the_same_ids_each_get_their_own_answers() {
    let rig = Rig::new(Route::HttpToStdio);
    let mut client = rig.start(&[]);
    let mut call = |arguments: Value| {
        let mut params = stateless(json!({"name": "other", "arguments": arguments}));
        params["_meta"]["progressToken"] = 1.into();
        client.send(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
    };
    call(json!({"do": "wait", "file": "first"}));
    eventually("the first has begun", || rig.received("first").pop());
    call(json!({"do": "progress", "steps": 1}));
    assert_eq!(client.next()["params"]["progressToken"], 1);
    let second = client.next();
    rig.sandbox.write("project/first", "");
    let first = client.next();
    assert_eq!(
        [&first, &second].map(|response| (response["id"].clone(), text(response))),
        [(json!(1), "first"), (json!(1), "done")]
    );
}

#[test]
fn requests_that_the_server_cancels_do_not_pile_up() {
    let rig = Rig::new(Route::StdioToStdio);
    let mut client = rig.connect(&[]);
    let asked_and_cancelled = |id: u32| {
        let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
        format!("{}\n{cancel}\n", json!({"jsonrpc": "2.0", "id": id, "method": "ping"}))
    };
    let lines: String = (0..257).map(asked_and_cancelled).collect();
    client.start("tools/call", json!({"name": "other", "arguments": {"do": "raw", "text": lines}}));
    let pings = (0..2 * 257).filter(|_| client.next()["method"] == "ping").count();
    assert_eq!(pings, 257);
}
