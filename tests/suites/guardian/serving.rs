//! Settings, TLS, limits, probes and shutdown.

use std::io::{Read, Write};
use std::net::TcpStream;

use acs_config::os;
use acs_tests::{Client, Served, bin, eventually, repo, run};
use serde_json::{Value, json};

use crate::rig::{Rig, hook};

fn connect(served: &Served) -> std::io::Result<TcpStream> {
    TcpStream::connect(served.url.trim_start_matches("http://").trim_end_matches("/acs"))
}

fn rest(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

/// Sends raw HTTP and reads until the server closes.
pub(crate) fn exchange(served: &Served, request: &str) -> String {
    let mut stream = connect(served).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    rest(stream)
}

#[test]
fn flags_beat_variables_which_beat_the_config_file() {
    let rig = Rig::sqlite();
    rig.sandbox
        .config("[guardian]\nlisten = '127.0.0.3:0'\non_decision_failure = 'deny'\nenvelope_log = '~/envelopes'");
    let serve = |posture: &str, flags: &[&str]| {
        let mut command = rig.sandbox.command(bin("acs"));
        command
            .env("ACS_GUARDIAN_HOST", "127.0.0.2")
            .env("ACS_GUARDIAN_PORT", "0")
            .env("ACS_ON_DECISION_FAILURE", posture);
        command.args(["guardian", "serve"]).args(flags);
        command
    };
    let mut served = Served::start(&mut serve("proceed", &[]));
    assert!(served.url.starts_with("http://127.0.0.2:") && served.read_line().contains("proceed"));
    assert!((0..6).any(|_| served.read_line().ends_with("/envelopes\n")));
    let mut served = Served::start(&mut serve("proceed", &["--host", "127.0.0.1", "--on-decision-failure", "deny"]));
    assert!(served.url.starts_with("http://127.0.0.1:") && served.read_line().contains("deny"));
    run(&mut serve("allow", &[]), "").exits(2).says("proceed");
    rig.acs(&["guardian", "serve", "--port", "0", "--rules", "typo.toml"]).exits(2).says("typo.toml");
}

#[test]
fn the_example_config_is_valid() {
    let config = acs_config::Config::load(Some(&repo("examples/team/guardian.toml"))).unwrap();
    assert!(config.guardian.store.unwrap().starts_with("postgres://"));
}

#[test]
fn an_adapter_reaches_it_over_tls_with_the_ca_file() {
    let rig = Rig::sqlite();
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let certificate = rig.sandbox.write("project/cert.pem", issued.cert.pem());
    rig.sandbox.write("project/key.pem", issued.signing_key.serialize_pem());
    let served = rig.serve(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    let config = format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'\n", served.url);
    rig.sandbox.config(&config);
    assert!(served.url.starts_with("https://") && hook(&rig.sandbox, "ls").contains("deny"));
    rig.sandbox.config(&format!("{config}ca_file = '{}'", certificate.display()));
    assert_eq!(hook(&rig.sandbox, "ls"), "");
}

#[test]
fn a_large_body_and_a_slow_client_are_refused_and_others_still_served() {
    let rig = Rig::sqlite();
    let (served, client) = rig.start(&["--max-body-bytes", "10000", "--read-timeout", "1s"]);
    let large = client.post(&vec![b' '; 2_000_000]).unwrap();
    assert!(large.status == 413 && large.body.to_string().contains("10000 bytes"));
    let chunked = format!(
        "POST /acs HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n3000\r\n{:12288}\r\n0\r\n\r\n",
        ""
    );
    assert!(exchange(&served, &chunked).starts_with("HTTP/1.1 413"));
    assert!(exchange(&served, "POST /acs HTTP/1.1\r\nContent-Length: 100\r\n\r\n{").starts_with("HTTP/1.1 408"));
    assert_eq!(exchange(&served, "POST /acs HTT"), "");
    rig.client(&served).shell("ls").is("allow");
}

#[test]
fn a_connection_past_the_limit_is_told_so() {
    let rig = Rig::sqlite();
    let served = rig.serve(&["--max-connections", "2", "--read-timeout", "5m"]);
    let idle = [connect(&served).unwrap(), connect(&served).unwrap()];
    let health = || exchange(&served, "GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n");
    assert!(health().contains("limit of connections"));
    drop(idle);
    eventually("there is room", || health().starts_with("HTTP/1.1 200").then_some(()));
}

#[test]
fn a_noisy_key_is_denied_and_a_quiet_one_served() {
    let rig = Rig::sqlite();
    let (quiet_key, quiet_file) = rig.sandbox.key("quiet");
    let (served, noisy) = rig.start(&["--rate-limit", "2", "--key", &format!("quiet={}", quiet_file.display())]);
    (0..1000).map(|_| noisy.shell("ls")).find(|reply| reply.status == 429).unwrap().is_denied("rate_limited");
    Client::open(&served.url, quiet_key).shell("ls").is("allow");
}

#[test]
fn the_defaults_admit_32_sessions_on_one_key_at_full_speed() {
    let rig = Rig::sqlite();
    let served = rig.serve(&[]);
    std::thread::scope(|scope| {
        for client in (0..32).map(|_| rig.client(&served)).collect::<Vec<_>>() {
            scope.spawn(move || (0..10).for_each(|_| drop(client.shell("ls").is("allow"))));
        }
    });
    rig.acs(&["verify"]).exits(0).says("320 records");
}

#[test]
fn probes_metrics_and_logs_tell_the_state_and_no_secret() {
    let rig = Rig::sqlite();
    let (served, client) = rig.start(&[]);
    client.shell("rm -rf / # hunter2");
    client
        .post(br#"{"jsonrpc":"2.0","id":1,"method":"steps/x","params":{"metadata":{"session_id":"hunter2"}}}"#)
        .unwrap();
    assert_eq!((client.get("/healthz").0, client.get("/readyz").0), (200, 200));
    let metrics = client.get("/metrics").1;
    for line in
        ["acs_decisions_total{decision=\"deny\"} 1", "acs_errors_total 1", "acs_request_duration_seconds_count 3"]
    {
        assert!(metrics.lines().any(|have| have == line), "{line} in {metrics}");
    }
    let log = served.stderr();
    let events: Vec<Value> =
        log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].clone()).collect();
    assert!(events.contains(&json!("request_refused")) && !log.contains("hunter2"), "{log}");
}

#[test]
fn sigterm_lets_an_open_request_finish() {
    let rig = Rig::sqlite();
    let (mut served, client) = rig.start(&[]);
    let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
    let body = client.key.as_ref().unwrap().for_session(&client.session).sign(&mut envelope, "params");
    let mut stream = connect(&served).unwrap();
    write!(stream, "POST /acs HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    os::terminate(served.pid(), false).unwrap();
    eventually("it stops listening", || connect(&served).err());
    stream.write_all(&body).unwrap();
    assert!(rest(stream).contains("\"decision\":\"allow\""));
    assert_eq!(served.terminate(), Some(0));
}
