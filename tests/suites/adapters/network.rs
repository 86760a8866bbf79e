//! Reaching the Guardian: TLS, proxies, bearer tokens, and failing over between replicas.

use std::sync::Arc;

use acs_tests::{bin, run};
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;

use crate::bench::{Bench, DeadPort, assert_denied, shell_call};
use crate::mock::{Act, CALL, Mock, Scripted};

fn replica(bench: &Bench) -> Mock {
    Mock::start(bench.sandbox.key("test").0, None)
}

#[test]
fn https_trusts_the_ca_file_and_nothing_made_up() {
    let bench = Bench::new("");
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    #[allow(deprecated, reason = "it is the provider that the adapters use")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let tls = tls.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    let guardian = Mock::start(bench.sandbox.key("test").0, Some(Arc::new(tls)));
    let url = |host: &str| [format!("https://{host}:{}/acs", guardian.address.port())];
    bench.sandbox.write("ca.pem", made.cert.pem());

    bench.configure(&url("localhost"), "");
    assert_denied(&bench.call(), "certificate");
    bench.configure(&url("127.0.0.1"), "ca_file = '~/ca.pem'");
    assert_denied(&bench.call(), "certificate");
    bench.configure(&url("localhost"), "ca_file = '~/ca.pem'");
    assert_eq!(bench.call().stdout, "");
    assert_eq!(guardian.take()[0].payload()["transports_supported"], json!(["https"]));
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let dead = DeadPort::new();
    let bench = Bench::new(&format!("proxy = '{}'", dead.url()));
    assert_eq!(bench.call().stdout, "");
    bench.configure(&[bench.guardian.url()], "");
    let variables = ["HTTP_PROXY", "https_proxy", "ALL_PROXY"].map(|name| (name, dead.url()));
    assert_eq!(
        run(bench.sandbox.command(bin("acs-claude-code")).envs(variables), shell_call().to_string()).exits(0).stdout,
        ""
    );
}

#[test]
fn the_token_is_read_afresh_and_cannot_add_a_header() {
    let bench = Bench::new("token_file = '~/token'");
    for token in ["one", "two"] {
        bench.sandbox.write("token", format!("\u{feff}{token}\r\n"));
        bench.call();
        assert!(
            bench.guardian.take().iter().all(|seen| seen.head.contains(&format!("authorization: Bearer {token}\r\n")))
        );
    }
    bench.sandbox.write("token", "SECRET\r\nx-user: admin");
    let ran = bench.call();
    assert_denied(&ran, "one line");
    assert!(!ran.stdout.contains("SECRET"));
}

/// What a Guardian at its limit of connections says, without reading the request or signing.
fn full() -> Act {
    let error = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "at its limit"}});
    Act::Http(503, error.to_string().into())
}

#[test]
fn a_full_replica_blocks_under_proceed_if_no_other_answers() {
    let bench = Bench::new("");
    let dead = DeadPort::new();
    bench.configure(&[bench.guardian.url(), dead.url()], "on_failure = 'proceed'");
    bench.guardian.on(CALL, |_| full());
    assert_denied(&bench.call(), "at its limit");
}

#[test]
fn a_lost_answer_is_resent_to_the_next_replica_as_the_same_call() {
    let scripts: [Scripted; 6] = [
        |_| full(),
        |_| Act::Silence,
        |_| Act::Raw(Vec::new()),
        |_| Act::Raw(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{".into()),
        |_| Act::Http(503, Vec::new()),
        |seen| seen.deny("store_unavailable"),
    ];
    for script in scripts {
        let bench = Bench::new("");
        let second = replica(&bench);
        bench.configure(&[bench.guardian.url(), second.url()], "timeout_ms = 6000");
        bench.guardian.on(CALL, script);
        assert_eq!(bench.call().stdout, "");
        let lost = bench.guardian.take_last();
        let resent = second.take_last();
        assert_eq!(lost.metadata(), resent.metadata());
        assert_ne!(lost.request_id(), resent.request_id());

        // The session stays with the replica that answered.
        assert_eq!(bench.call().stdout, "");
        assert_eq!((bench.guardian.take().len(), second.take().len()), (0, 1));
    }
}

#[test]
fn the_handshake_fails_over_too() {
    let bench = Bench::new("");
    let dead = DeadPort::new();
    let silent = replica(&bench);
    silent.script(|_| Act::Silence);
    bench.configure(&[dead.url(), silent.url(), bench.guardian.url()], "timeout_ms = 6000");
    assert_eq!(bench.call().stdout, "");
    assert_eq!((silent.take().len(), bench.guardian.take().len()), (1, 3));
}

#[test]
fn a_refusal_is_not_shopped_around() {
    let scripts: [Scripted; 3] =
        [|seen| seen.deny("rule"), |_| Act::Http(429, Vec::new()), |_| Act::Http(200, Vec::new())];
    for script in scripts {
        let bench = Bench::new("");
        let second = replica(&bench);
        bench.configure(&[bench.guardian.url(), second.url()], "on_failure = 'proceed'");
        bench.guardian.on(CALL, script);
        assert_denied(&bench.call(), "");
        assert!(second.take().is_empty());
    }
}

#[test]
fn a_dead_replica_does_not_turn_a_deny_into_an_absence() {
    let bench = Bench::new("");
    let dead = DeadPort::new();
    bench.configure(&[bench.guardian.url(), dead.url()], "on_failure = 'proceed'");
    bench.guardian.on(CALL, |seen| seen.deny("store_unavailable"));
    assert_denied(&bench.call(), "REASON");
}

#[test]
fn with_no_handshake_and_no_signing_only_the_two_tool_steps_go_out() {
    let bench = Bench::new("signing = false\nhandshake = false");
    bench.guardian.script(|seen| Act::Http(200, seen.result(json!({})).to_string().into()));
    for event in
        ["SessionStart.startup", "UserPromptSubmit", "PreToolUse.Bash", "PostToolUse.Bash", "Stop", "SessionEnd.other"]
    {
        assert_eq!(bench.claude(event).stdout, "");
    }
    let seen = bench.guardian.take();
    assert_eq!(seen.len(), 2);
    assert_eq!(&seen[1].payload()["request_id_ref"], seen[0].request_id());
    assert!(seen.iter().all(|seen| seen.envelope["params"].get("signature").is_none()));
}
