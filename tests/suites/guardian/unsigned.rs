//! `--allow-unsigned`, for upstream's TypeScript clients.

use acs_tests::Client;
use serde_json::json;

use crate::rig::{Rig, refund};

#[test]
fn a_client_with_no_key_and_no_real_hello_is_served_with_a_warning() {
    let rig = Rig::sqlite();
    let served = rig.serve(&["--allow-unsigned"]);
    let client = Client::new(&served.url, None);
    client.shell("ls").is("allow");
    let methods = client.step("handshake/hello", json!({})).result()["methods_evaluated"].clone();
    assert_eq!(methods.as_array().unwrap().len(), 21);
    client.shell("rm -rf /").is("deny");
    client.step("steps/toolCallRequest", json!({"tool": 1})).is_denied("payload_invalid");
    let with = |member: &str, value: &str| {
        let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
        envelope["params"][member] = value.into();
        client.send(envelope)
    };
    with("timestamp", "2020-01-01T00:00:00Z").is("allow");
    with("acs_version", "1.0.0").is_denied("envelope_invalid");
    client.step("steps/modelCall", json!({})).fails(-32601);
    assert!(served.stderr().contains("unsigned"));
}

#[test]
fn a_repeated_request_id_is_decided_with_a_finding_and_has_one_effect() {
    let rig = Rig::sqlite();
    let served = rig.serve(&["--allow-unsigned"]);
    let client = Client::new(&served.url, None);
    let again = client.send(client.shell("ls").request).is("allow");
    assert_eq!(rig.receipt(&again)["findings"], json!(["request_id_duplicate"]));
    let call = refund(&client, "p", 1).is("allow");
    client.send(call.request.clone()).is_denied("in_progress");
    client.finish(&call, "success");
    refund(&client, "p", 1).is_denied("committed");
}

#[test]
fn an_unsigned_request_never_touches_a_signed_session() {
    let rig = Rig::sqlite();
    let (served, signed) = rig.start(&["--allow-unsigned"]);
    let call = refund(&signed, "p", 1).is("allow");
    let mut intruder = signed.clone();
    intruder.key = None;
    intruder.finish(&call, "blocked").is_denied("key_not_bound");
    assert_eq!(rig.receipts().len(), 1);

    let mut squatter = Client::new(&served.url, None);
    squatter.shell("ls").is("allow");
    squatter.key.clone_from(&signed.key);
    squatter.step("handshake/hello", Client::offer());
    assert_eq!(rig.receipt(&squatter.shell("ls").is("allow"))["seq"], 1);
}

#[test]
fn what_a_web_page_could_send_is_refused() {
    let rig = Rig::sqlite();
    let served = rig.serve(&["--allow-unsigned"]);
    let body = Client::new(&served.url, None).call_envelope("Bash", json!({"command": "ls"})).to_string();
    let status = |headers: &str| {
        let request = format!(
            "POST /acs HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.len()
        );
        crate::serving::exchange(&served, &request)[9..12].to_owned()
    };
    assert_eq!(status("Host: localhost\r\nContent-Type: application/json\r\nOrigin: null"), "403");
    assert_eq!(status("Host: localhost.example.com\r\nContent-Type: application/json"), "403");
    assert_eq!(status("Host: localhost\r\nContent-Type: text/plain"), "415");
    assert!(rig.receipts().is_empty());
    assert_eq!(status("Host: [::1]:80\r\nContent-Type: Application/JSON; charset=utf-8"), "200");
}

#[test]
fn it_is_for_loopback_only_and_any_other_bind_needs_keys() {
    let rig = Rig::sqlite();
    rig.acs(&["guardian", "serve", "--listen", "0.0.0.0:0", "--allow-unsigned"]).exits(2).says("loopback only");
    rig.acs(&["guardian", "serve", "--listen", "0.0.0.0:0"]).exits(2).says("needs keys");
}
