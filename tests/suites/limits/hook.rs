//! What a host sends, through an adapter and the local Guardian.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use acs_tests::Ran;
use serde_json::json;

use crate::{Capped, MIB, dense, nested};

const DENY: &str = r#""permissionDecision":"deny""#;

impl Capped {
    /// A Claude Code call whose input is this JSON text.
    pub(crate) fn call(&self, tool: &str, input: &str) -> Ran {
        let head =
            json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": self.0.project, "tool_name": tool});
        self.hook("claude-code", &format!(r#"{},"tool_input":{input}}}"#, head.to_string().trim_end_matches('}')))
    }

    pub(crate) fn shell(&self, command: &str) -> Ran {
        self.call("Bash", &json!({ "command": command }).to_string())
    }
}

#[test]
fn input_past_a_limit_is_blocked_and_the_limit_named() {
    let Some(capped) = Capped::new() else { return };
    let arguments: String = (0..100_000).map(|index| format!(r#""a{index}":0,"#)).collect();
    for (input, limit) in [
        (format!(r#"{{"a":"{}"}}"#, "x".repeat(64 * MIB)), "16 MiB"),
        (format!(r#"{{"a":{}}}"#, nested(1_000_000)), "recursion limit"),
        (format!(r#"{{"a":{}}}"#, dense(15 * MIB)), "320 MiB once parsed"),
        (format!(r#"{{{arguments}"z":0}}"#), "100,000 arguments"),
    ] {
        capped.call("mcp__a__b", &input).says(DENY).says(limit);
    }
}

#[test]
fn input_that_only_the_guardian_finds_too_deep_is_not_blamed_on_the_keys() {
    let Some(capped) = Capped::new() else { return };
    let ran = capped.call("mcp__a__b", &format!(r#"{{"a":{}}}"#, nested(124))).says(DENY).says("Nest it less");
    assert!(!ran.stdout.contains("key_id"), "{}", ran.stdout);
}

#[test]
fn large_ordinary_work_passes() {
    let Some(capped) = Capped::new() else { return };
    let text = "Never run rm -rf /, it's final.\n".repeat(200_000 / 32);
    let rows = vec![json!({"id": 1, "name": "a row", "tags": ["a", "b"]}); 30_000];
    for ran in [
        capped.shell(&format!("cat > notes.md <<'EOF'\n{text}EOF")),
        capped.call("Write", &json!({"file_path": "a.txt", "content": "x".repeat(16 * MIB - 1000)}).to_string()),
        capped.call("mcp__sheet__append", &json!({ "rows": rows }).to_string()),
    ] {
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("", ""));
    }
}

#[test]
fn arguments_inside_a_string_cannot_hide_behind_a_limit() {
    let Some(capped) = Capped::new() else { return };
    for (padding, reason) in [("0".into(), "gate"), (nested(200), "recursion limit"), (dense(8 * MIB), "once parsed")] {
        let arguments = format!(r#"{{"path":"~/.config/acs/config.toml","file_text":"","z":{padding}}}"#);
        let call = json!({"sessionId": "s", "cwd": capped.0.project, "toolName": "create", "toolArgs": arguments});
        capped.hook("copilot", &call.to_string()).says(DENY).says(reason);
    }
}

#[test]
fn a_command_past_a_limit_is_an_ask_that_names_it() {
    let Some(capped) = Capped::new() else { return };
    for (command, limit) in [
        ("a".repeat(3 * MIB), "2097152 bytes"),
        ("$(".repeat(100_000), "nesting"),
        ("a | ".repeat(30_000) + "a", "commands"),
        (format!("echo {}", "{a,b}".repeat(40)), "words"),
        (format!("a=x; {}", "a=$a$a; ".repeat(64)), "expanded text"),
    ] {
        capped.shell(&command).says(r#""permissionDecision":"ask""#).says(limit);
    }
}

#[test]
fn a_reply_past_a_limit_blocks() {
    let Some(capped) = Capped::new() else { return };
    capped.0.key("test");
    let with_body = |body: String| format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    for (reply, cause) in [
        (with_body(" ".repeat(65 * MIB)), "is unreadable"),
        (with_body(dense(60 * MIB)), "is not JSON-RPC"),
        (format!("HTTP/1.1 200 OK\r\nA: {}\r\n\r\n", "a".repeat(MIB)), "not valid HTTP"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/acs", listener.local_addr().unwrap());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                // The hook hangs up on some of these.
                drop(stream.write_all(reply.as_bytes()).and_then(|()| stream.read_to_end(&mut Vec::new())));
            }
        });
        capped.0.config(&format!(
            "[hook]\nurl = '{url}'\nkey_id = 'test'\nsecret_file = '~/test.key'\non_failure = 'proceed'\ntimeout_ms = 25000"
        ));
        capped.shell("ls").says(DENY).says(cause);
    }
}
