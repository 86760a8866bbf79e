//! The failure table, row by row and under both postures; and faults on the adapter's own side.

use std::fs;
use std::process::Stdio;

use acs_core::{Key, SecretEncoding};
use acs_tests::{bin, run};
use serde_json::{Value, json};

use crate::bench::{Bench, CLAUDE, DeadPort, HOSTS, assert_denied, captured, denial, shell_call, with};
use crate::mock::{Act, CALL, HELLO, Mock, RESULT, Scripted, Seen};

const PROCEED: &str = "on_failure = 'proceed'";
/// Whether `on_failure = "proceed"` lets the call go on.
const COVERED: bool = true;
const BLOCKS: bool = false;

/// One test for each way in which a Guardian can fail a step or a hello.
macro_rules! rows {
    ($($name:ident: $class:literal, $is_covered:expr, $script:expr;)*) => {$(
        #[test]
        fn $name() {
            check_row($class, $is_covered, $script);
        }
    )*};
}

rows! {
    silence: "timeout", COVERED, |_| Act::Silence;
    a_reply_that_drips: "timeout", COVERED, |_| Act::Drip;
    a_dropped_connection: "unreachable", COVERED, |_| Act::Raw(Vec::new());
    a_signed_internal_error: "guardian_error", COVERED, |seen| Act::Signed(seen.error(-32603));
    a_bare_503: "guardian_error", COVERED, |_| Act::Http(503, b"<html>down</html>".into());
    a_bare_408: "guardian_error", COVERED, |_| Act::Http(408, Vec::new());
    a_429: "guardian_error", BLOCKS, |_| Act::Http(429, Vec::new());
    a_400: "guardian_error", BLOCKS, |_| Act::Http(400, Vec::new());
    a_413: "guardian_error", BLOCKS, |_| Act::Http(413, Vec::new());
    another_signed_error: "guardian_error", BLOCKS, |seen| Act::Signed(seen.error(-32005));
    a_signed_error_under_a_500: "guardian_error", BLOCKS, |seen| Act::Http(500, seen.sign(seen.error(-32602)));
    an_unsigned_error: "signature_invalid", BLOCKS, |seen| unsigned(&seen.error(-32603));
    a_missing_signature: "signature_invalid", BLOCKS, |seen| unsigned(&seen.result(json!({})));
    a_bad_signature: "signature_invalid", BLOCKS, |seen| signed_by(seen, "test");
    another_key_id: "signature_invalid", BLOCKS, |seen| signed_by(seen, "other");
    another_id: "signature_invalid", BLOCKS, |seen| Act::Signed(with(seen.result(json!({})), json!({ "id": "other" })));
    a_200_that_is_not_json_rpc: "malformed_response", BLOCKS, |_| Act::Http(200, b"<html>Sign in</html>".into());
    a_reply_that_is_not_http: "malformed_response", BLOCKS, |_| Act::Raw(b"SSH-2.0-OpenSSH\r\n\r\n".into());
    a_reply_that_is_cut_short: "unreachable", BLOCKS, |_| Act::Raw(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{".into());
    both_result_and_error: "malformed_response", BLOCKS, |seen| Act::Signed(with(seen.error(-32603), seen.result(json!({}))));
    an_unknown_disposition_or_version: "malformed_response", BLOCKS,
        |seen| Act::Signed(seen.result(json!({ "decision": "ALLOW", "negotiated_version": "9.0.0" })));
}

fn unsigned(envelope: &Value) -> Act {
    Act::Http(200, envelope.to_string().into())
}

fn signed_by(seen: &Seen, key_id: &str) -> Act {
    let key = Key::new(key_id, &[7; 32], SecretEncoding::Raw).unwrap();
    Act::Http(
        200,
        key.for_session(seen.metadata()["session_id"].as_str().unwrap()).sign(&mut seen.result(json!({})), "result"),
    )
}

fn check_row(class: &str, is_covered: bool, script: Scripted) {
    for (method, logged_class) in [(CALL, class), (HELLO, "handshake_failure")] {
        for posture in ["deny", "proceed"] {
            let bench = Bench::new("");
            if method == CALL {
                bench.claude("SessionStart.startup");
            }
            let timeout = if class == "timeout" { "timeout_ms = 1500" } else { "" };
            bench.configure(&[bench.guardian.url()], &format!("on_failure = '{posture}'\n{timeout}"));
            bench.guardian.on(method, script);
            check_outcome(&bench, logged_class, is_covered && posture == "proceed");
        }
    }
}

#[track_caller]
fn check_outcome(bench: &Bench, class: &str, proceeds: bool) {
    let ran = bench.call();
    if proceeds {
        assert_eq!(ran.json().as_object().unwrap().keys().collect::<Vec<_>>(), ["systemMessage"]);
        ran.says("running ungated");
    } else {
        assert_denied(&ran, "The ACS gate failed");
    }
    let line = bench.audit().pop().expect("the failure is audited");
    let posture = if proceeds { "fail_open" } else { "fail_closed" };
    let expected = json!({ "acs_audit_event": "decision_failure", "class": class, "posture": posture, "tool": "Bash" });
    assert_eq!(with(line.clone(), expected), line);
    assert!(!line.to_string().contains("echo hello"));
}

#[test]
fn a_refused_connection() {
    let dead = DeadPort::new();
    for (posture, proceeds) in [("", false), (PROCEED, true)] {
        let bench = Bench::new("");
        bench.configure(&[dead.url()], posture);
        check_outcome(&bench, "handshake_failure", proceeds);
        bench.configure(&[dead.url()], &format!("{posture}\nhandshake = false"));
        check_outcome(&bench, "unreachable", proceeds);
    }
}

#[test]
fn another_request_id() {
    for posture in ["", PROCEED] {
        let bench = Bench::new(posture);
        bench.guardian.answer(CALL, json!({ "request_id": uuid::Uuid::new_v4().to_string() }));
        check_outcome(&bench, "signature_invalid", false);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    for posture in ["", PROCEED] {
        let bench = Bench::new(posture);
        let elsewhere = Mock::start(bench.sandbox.key("test").0, None);
        let redirect = format!("HTTP/1.1 307 X\r\nlocation: {}\r\ncontent-length: 0\r\n\r\n", elsewhere.url());
        bench.guardian.on(CALL, move |_| Act::Raw(redirect.clone().into()));
        check_outcome(&bench, "malformed_response", false);
        assert!(elsewhere.take().is_empty());
    }
}

#[test]
fn a_guardian_that_declares_deny_overrules_proceed() {
    let bench = Bench::new(PROCEED);
    bench.guardian.answer(HELLO, json!({ "on_decision_failure": "deny" }));
    bench.claude("SessionStart.startup");
    bench.guardian.script(|_| Act::Http(503, Vec::new()));
    check_outcome(&bench, "guardian_error", false);
    bench.claude("SessionStart.resume");
    check_outcome(&bench, "handshake_failure", false);
}

#[test]
fn the_negotiated_deadline_applies() {
    let bench = Bench::new("");
    bench.guardian.answer(HELLO, json!({ "timeout_config": { "default_ms": 25_000, "per_method_ms": { CALL: 50 } } }));
    bench.claude("SessionStart.startup");
    bench.guardian.on(CALL, |_| Act::Silence);
    check_outcome(&bench, "timeout", false);
    assert!(bench.audit()[0]["timeout_ms"].as_u64().unwrap() <= 50);
}

#[test]
fn hanging_up_on_a_large_request_is_no_absence() {
    let bench = Bench::new(PROCEED);
    bench.guardian.on(CALL, |_| Act::Raw(Vec::new()));
    let padded = with(shell_call(), json!({ "tool_input": { "command": " ".repeat(200_000) } }));
    assert_denied(&bench.send(CLAUDE, &padded), "past its limit");
}

#[test]
fn a_broken_set_up_blocks_under_any_posture_and_sends_nothing() {
    let bench = Bench::new("");
    bench.sandbox.write("short.key", "short");
    for (settings, cause) in [
        ("on_falure = 'deny'", "line 7"),
        ("key_id = 'test'\nsecret_file = '~/missing.key'", "missing.key"),
        ("key_id = 'test'\nsecret_file = '~/short.key'", "at least 32"),
        ("ca_file = '~/short.key'", "no PEM certificate"),
        ("token_file = '~/missing.jwt'", "missing.jwt"),
        ("proxy = 'socks5://127.0.0.1'", "proxy"),
    ] {
        bench.configure(&[bench.guardian.url()], &format!("{PROCEED}\n{settings}"));
        assert_denied(&bench.call(), cause);
        check_outcome(&bench, "observed_agent_error", false);
    }
    bench.configure(&["guardian.example.com".to_owned()], PROCEED);
    assert_denied(&bench.call(), "not an http");
    assert!(bench.guardian.take().is_empty());
}

#[test]
fn bad_arguments_block() {
    let bench = Bench::new(PROCEED);
    for (arguments, cause) in [
        (&["--nonsense"][..], "--nonsense"),
        (&["--config"], "needs a value"),
        (&["--config=missing.toml"], "missing.toml"),
        (&["--config", "."], "not a regular file"),
    ] {
        let ran = run(bench.sandbox.command(bin("acs-claude-code")).args(arguments), shell_call().to_string());
        assert_denied(&ran.exits(0), cause);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_config_path_need_not_be_utf_8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let bench = Bench::new("");
    let config = bench.sandbox.layout().config_dir.join("config.toml");
    fs::rename(config, bench.sandbox.project.join(OsStr::from_bytes(b"caf\xE9.toml"))).unwrap();
    let mut adapter = bench.sandbox.command(bin("acs-claude-code"));
    adapter.arg(OsStr::from_bytes(b"--config=caf\xE9.toml"));
    assert_eq!(run(&mut adapter, shell_call().to_string()).exits(0).stdout, "");
    assert!(!bench.guardian.take().is_empty());
}

#[test]
fn a_pipe_in_place_of_the_default_config_blocks_at_once() {
    let bench = Bench::new("");
    let config = bench.configure(&[], "");
    fs::remove_file(&config).unwrap();
    run(bench.sandbox.command("mkfifo").arg(config), "").exits(0);
    let ran = run(&mut bench.sandbox.command(bin("acs-claude-code")), shell_call().to_string());
    assert_denied(&ran.exits(0), "not a regular file");
}

#[test]
fn unreadable_input_blocks_on_every_host_under_proceed() {
    let bench = Bench::new(PROCEED);
    for (host, call, _) in HOSTS {
        let whole = captured(host, call).to_string();
        let deep = format!("{}{}", "[".repeat(1000), "]".repeat(1000));
        let mistyped = whole.replace(r#""command":"#, r#""command":7,"was":"#);
        for input in ["", " \n", "null", "[]", "{}", "not json", &whole[..whole.len() - 9], &deep, &mistyped] {
            let ran = bench.sandbox.hook(host, input).exits(0);
            assert!(
                denial(host, &ran).is_some_and(|reason| reason.contains("unreadable")),
                "{host} {input:.60}: {ran:?}"
            );
        }
    }
    assert!(bench.guardian.take().is_empty());
}

#[test]
fn input_of_16_mib_works_and_one_byte_more_blocks() {
    let bench = Bench::new(PROCEED);
    let write =
        |size| with(captured(CLAUDE, "PreToolUse.Write"), json!({ "tool_input": { "content": "x".repeat(size) } }));
    let room = (16 << 20) - write(0).to_string().len();
    assert_eq!(bench.send(CLAUDE, &write(room)).stdout, "");
    assert_eq!(bench.guardian.take_last().payload()["arguments"]["content"]["value"].as_str().unwrap().len(), room);
    assert_denied(&bench.send(CLAUDE, &write(room + 1)), "16 MiB");
}

#[test]
fn an_unreadable_result_is_withheld_and_an_unreadable_stop_traps_nobody() {
    let bench = Bench::new("");
    let cut = br#"{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":{"stdout":"sec"#;
    let reply = bench.sandbox.hook(CLAUDE, cut).exits(0).json();
    assert!(reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap().contains("withheld"));
    assert_eq!(
        bench.sandbox.hook(CLAUDE, br#"{"hook_event_name":"Stop","last_assistant_message":"cu"#).exits(0).stdout,
        ""
    );
}

#[test]
fn with_the_guardian_down_results_and_prompts_stop_and_the_turn_can_still_end() {
    let bench = Bench::new("");
    bench.guardian.script(|_| Act::Http(503, Vec::new()));
    assert!(!bench.claude("PostToolUse.Read").says("withheld").says("do not repeat").stdout.contains("alpha"));
    assert_eq!(bench.claude("UserPromptSubmit").says("acs install --local").json()["decision"], "block");
    for event in ["Stop", "SubagentStop", "SessionEnd.other"] {
        assert_eq!(bench.claude(event).stdout, "");
    }
    assert_eq!(bench.audit().len(), 5);
}

#[test]
fn input_that_never_ends_is_blocked_at_the_deadline() {
    let bench = Bench::new("");
    let config = bench.configure(&[bench.guardian.url()], &format!("{PROCEED}\ntimeout_ms = 100"));
    let mut command = bench.sandbox.command(bin("acs-gemini"));
    let mut child = command.arg("--config").arg(config).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["decision"], "deny");
}

#[test]
fn a_deny_that_cannot_be_printed_exits_2() {
    let bench = Bench::new("");
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    let input = bench.sandbox.write("call.json", shell_call().to_string());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut adapter = bench.sandbox.command(bin("acs-claude-code"));
    let output = adapter.stdin(fs::File::open(&input).unwrap()).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(2), &b"REASON\n"[..]));

    for (redirection, status) in [(">&-", 2), (">&- 2>&-", 2), (">/dev/full", 2), (">/dev/null", 0)] {
        let mut shell = bench.sandbox.command("sh");
        run(shell.args(["-c", &format!("\"$0\" {redirection}")]).arg(bin("acs-claude-code")), shell_call().to_string())
            .exits(status);
    }
}

#[test]
fn an_invalid_modify_is_a_deny_and_no_failure() {
    for modifications in [
        json!({}),
        json!({ "modified_content": "x" }),
        json!({ "redactions": [{ "path": "/arguments/missing/value" }] }),
        json!({ "redactions": [{ "path": "/arguments/command/value" }], "parameter_overrides": { "command": "x" } }),
    ] {
        let bench = Bench::new(PROCEED);
        bench
            .guardian
            .answer(CALL, json!({ "decision": "modify", "reasoning": "REASON", "modifications": modifications }));
        assert_denied(&bench.call(), "REASON");
        assert_eq!(bench.audit()[0]["acs_audit_event"], "modify_invalid");
    }
    let bench = Bench::new(PROCEED);
    bench
        .guardian
        .answer(RESULT, json!({ "decision": "modify", "modifications": { "redactions": [{ "path": "/outputs/9" }] } }));
    assert!(!bench.claude("PostToolUse.Read").says("updatedToolOutput").stdout.contains("alpha"));
}

/// A wait for input ends at the adapter's own deadline, in the host's words. Only the watchdog ends it with no reply.
#[test]
fn an_adapter_that_hangs_gives_up_with_the_status_that_blocks() {
    use std::process::Stdio;
    let sandbox = acs_tests::Sandbox::new();
    let mut command = sandbox.command(acs_tests::bin("acs-gemini"));
    command.arg("--config").arg(sandbox.config("[hook]\ntimeout_ms = 25000\n")).args(["--give-up-after", "1"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open_input = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(2), Vec::new()));
}
