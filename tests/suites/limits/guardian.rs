//! Requests and policies, in a Guardian that goes on serving.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use acs_core::Ungated;
use serde_json::json;

use crate::{Capped, MIB, dense, nested};

#[test]
fn a_request_past_a_limit_is_refused() {
    let Some(capped) = Capped::new() else { return };
    let (_served, client) = capped.serve(&[]);
    let large = client.post(&vec![b' '; 41 * MIB]).unwrap();
    assert!(large.status == 413 && large.body.to_string().contains("41943040 bytes"));
    for (body, limit) in [(nested(1_000_000), "recursion limit"), (format!("x{}", dense(39 * MIB)), "once parsed")] {
        assert!(client.post(body.as_bytes()).unwrap().fails(-32700).body.to_string().contains(limit));
    }

    let mut windows = client.call_envelope("Bash", json!({"command": "ls"}));
    let now = acs_config::now();
    windows["params"]["metadata"]["x_ungated"] = json!(vec![Ungated::new(now, now, "timeout".into(), 1); 1001]);
    client.send(windows).is_denied("envelope_invalid");

    let mut late = client.call_envelope("Bash", json!({"command": "ls"}));
    late["params"]["timestamp"] = json!(now - Duration::from_secs(301));
    client.send(late).fails(-32006);
    client.shell("ls").is("allow");
}

#[test]
fn long_headers_are_refused() {
    let Some(capped) = Capped::new() else { return };
    let (served, _) = capped.serve(&[]);
    let mut stream = TcpStream::connect(served.url.split('/').nth(2).unwrap()).unwrap();
    stream.write_all(format!("POST /acs HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(65 << 10)).as_bytes()).unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 431");
}

#[test]
fn a_rule_past_a_limit_denies() {
    let Some(capped) = Capped::new() else { return };
    let slow = "some a in numbers.range(1, 10000); some b in numbers.range(1, 100000); a + b < 0";
    capped.0.write(
        "project/rego/slow.rego",
        format!("package acs\ndeny contains \"no\" if {{ input.tool == \"slow\"; {slow} }}"),
    );
    capped.0.write("project/rules.toml", "[[rule]]\nid = 'a'\ntool = 'mail'\ndecision = 'allow'\neffect = 'mail:{id}'");
    let (_served, client) = capped.serve(&["--policy-dir", "rego", "--rules", "rules.toml"]);
    let reason = |tool, arguments| client.call(tool, arguments).is("deny").result()["reasoning"].to_string();
    assert!(reason("slow", json!({})).contains("2000 ms"));
    assert!(reason("mail", json!({"id": "x".repeat(257)})).contains("256"));
    client.call("mail", json!({"id": "x".repeat(256)})).is("allow");
}

#[test]
fn a_snapshot_past_a_limit_denies() {
    let Some(capped) = Capped::new() else { return };
    let manifest = acs_tests::repo("examples/agt/manifest.yaml");
    let (_served, client) = capped.serve(&["--manifest", manifest.to_str().unwrap()]);
    let deep: serde_json::Value = serde_json::from_str(&nested(70)).unwrap();
    for arguments in [json!({"command": "x".repeat(MIB)}), json!({"command": "ls", "a": deep})] {
        client.call("Bash", arguments).is_denied("runtime_error:resource_limit_exceeded");
    }
}

#[test]
fn a_pause_or_a_waiver_past_its_longest_is_refused() {
    let Some(capped) = Capped::new() else { return };
    let (_served, client) = capped.serve(&[]);
    let id = client.shell("git reset --hard").is("ask").approval();
    capped.acs(&["approve", &id, "--yes", "--for", "31d"]).exits(2).says("30 days");
    capped.acs(&["pause", "25h"]).exits(2).says("24 hours");
}
