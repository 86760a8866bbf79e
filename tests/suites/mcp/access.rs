//! Who may use a proxy that listens.

use std::io::{Read, Write};
use std::net::TcpStream;

use acs_tests::{Served, run};
use serde_json::json;

use crate::client::{Client, text, tool_error};
use crate::rig::{ANNS_TOKEN, Rig, Route, stateless};

const BOBS_TOKEN: &str = "bob-0123456789abcdef";

/// The whole reply to a POST with these header lines, which may repeat a name.
fn post(proxy: &Served, headers: &[&str], body: &str) -> String {
    let address = proxy.url.trim_start_matches("http://").trim_end_matches("/mcp");
    let host = if headers.iter().any(|line| line.starts_with("Host:")) {
        String::new()
    } else {
        format!("Host: {address}\r\n")
    };
    let more: String = headers.iter().flat_map(|line| [line, "\r\n"]).collect();
    let fixed = format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", body.len());
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(format!("POST /mcp HTTP/1.1\r\n{host}{more}{fixed}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn status(reply: &str) -> &str {
    &reply[9..12]
}

fn call() -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": stateless(json!({"name": "other"}))})
        .to_string()
}

#[test]
fn a_request_needs_one_token_and_an_allowed_origin() {
    let rig = Rig::new(Route::HttpToHttp);
    let proxy = Served::start(&mut rig.command(&["--allow-origin", "https://app.example.com"]));
    let ann = format!("Authorization: Bearer {ANNS_TOKEN}");
    for (headers, expected) in [
        (&[][..], "401"),
        (&["Authorization: Bearer not-0123456789abcdef"], "401"),
        (&[&ann, &ann], "400"),
        (&[&ann, "Mcp-Session-Id: a", "mcp-session-id: b"], "400"),
        (&[&ann, "Origin: https://app.example.com.example.net"], "403"),
        (&[&ann, "Origin: null"], "403"),
        (&[&ann, "Mcp-Name: purge"], "400"),
        (&[&ann, "Mcp-Method: ping"], "400"),
        (&[&ann, "Mcp-Param-Region: us"], "400"),
    ] {
        assert_eq!(status(&post(&proxy, headers, &call())), expected, "{headers:?}");
    }
    assert_eq!(rig.received(""), [""; 0]);
    assert_eq!(status(&post(&proxy, &[&ann, "Origin: https://app.example.com", "Mcp-Name: other"], &call())), "200");
    assert!(json!(rig.receipts()).to_string().contains("mcp:billing for ann"));
}

#[test]
fn a_session_belongs_to_the_client_that_opened_it() {
    for route in [Route::HttpToHttp, Route::HttpToStdio] {
        let rig = Rig::new(route);
        let bob = format!("bob={}", rig.sandbox.write("bob.token", BOBS_TOKEN).display());
        let proxy = Served::start(&mut rig.command(&["--client", &bob]));
        let [ann, bob] = [ANNS_TOKEN, BOBS_TOKEN].map(|token| format!("Authorization: Bearer {token}"));
        let opening =
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}});
        let opened = post(&proxy, &[&ann], &opening.to_string());
        let session = opened.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
        let ping = r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#;
        assert_eq!(
            [&bob, &ann].map(|client| status(&post(&proxy, &[client, session], ping)).to_owned()),
            ["404", "200"]
        );
    }
}

#[test]
fn one_clients_approval_is_not_anothers() {
    let rig = Rig::new(Route::HttpToHttp);
    let bob = format!("bob={}", rig.sandbox.write("bob.token", BOBS_TOKEN).display());
    let proxy = Served::start(&mut rig.command(&["--client", &bob]));
    let mail =
        |token: &str| post(&proxy, &[&format!("Authorization: Bearer {token}")], &call().replace("other", "mail"));
    rig.approve(&mail(ANNS_TOKEN));
    assert!(mail(BOBS_TOKEN).contains("acs approve"));
    assert!(mail(ANNS_TOKEN).contains("done"));
}

#[test]
fn without_clients_it_serves_only_this_machine_and_holds_no_credential() {
    let rig = Rig::new(Route::HttpToHttp);
    let listen = |address: &str| {
        let mut command = rig.proxy();
        command.args(["--listen", address, "--upstream", &rig.server.as_ref().unwrap().url]);
        command
    };
    let file = rig.sandbox.write("credential", "plain-looking-words");
    run(listen("127.0.0.1:0").arg("--bearer-file").arg(&file), "").exits(2).says("--client");
    run(&mut listen("0.0.0.0:0"), "").exits(2).says("--client");
    run(listen("0.0.0.0:0").arg(format!("--client=ann={}", file.display())), "").exits(2).says("--tls-cert");

    let proxy = Served::start(&mut listen("127.0.0.1:0"));
    assert_eq!(status(&post(&proxy, &["Host: rebound.example.com"], &call())), "403");
    assert_eq!(status(&post(&proxy, &[], &call())), "200");
}

#[test]
fn one_proxy_reaches_another_over_tls_with_its_token() {
    let rig = Rig::new(Route::HttpToStdio);
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let chain = rig.sandbox.write("chain.pem", identity.cert.pem()).display().to_string();
    let key = rig.sandbox.write("key.pem", identity.signing_key.serialize_pem()).display().to_string();
    let far = Served::start(&mut rig.command(&["--tls-cert", &chain, "--tls-key", &key]));
    let near = |flags: &[&str]| {
        let mut command = rig.proxy();
        command.args(["--upstream", &far.url, "--bearer-file"]).arg(rig.sandbox.home.join("ann.token")).args(flags);
        Client::over_stdio(&mut command).request("tools/call", stateless(json!({"name": "other"})))
    };
    tool_error(&near(&[]), "It did not run");
    assert_eq!(text(&near(&["--ca-file", &chain])), "done");
}
