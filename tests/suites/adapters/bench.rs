//! A scratch home whose config points at the mock, and payloads and replies in each host's words.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use acs_tests::{Ran, Sandbox, repo};
use serde_json::{Value, json};

use crate::mock::Mock;

pub(crate) const CLAUDE: &str = "claude-code";
/// Each host, with a captured shell call and its result.
pub(crate) const HOSTS: [(&str, &str, &str); 6] = [
    (CLAUDE, "PreToolUse.Bash", "PostToolUse.Bash"),
    ("cursor", "preToolUse.Shell", "postToolUse.Shell"),
    ("opencode", "v1-before-bash", "v1-after-bash"),
    ("codex", "pre-tool-use-shell", "post-tool-use-shell"),
    ("gemini", "before-tool-shell", "after-tool-shell"),
    ("copilot", "pre-tool-use-shell", "post-tool-use-shell"),
];
pub(crate) const SESSION: &str = "db3a6095-12f7-41e6-a97f-446b55ed3600";

pub(crate) struct Bench {
    pub(crate) sandbox: Sandbox,
    pub(crate) guardian: Mock,
}

impl Bench {
    /// `settings` are more lines for `[hook]`.
    pub(crate) fn new(settings: &str) -> Self {
        let sandbox = Sandbox::new();
        let bench = Self { guardian: Mock::start(sandbox.key("test").0, None), sandbox };
        bench.configure(&[bench.guardian.url()], settings);
        bench
    }

    pub(crate) fn configure(&self, urls: &[String], settings: &str) -> PathBuf {
        let timeout = if settings.contains("timeout_ms") { "" } else { "timeout_ms = 25000" };
        let key = if settings.contains("key_id") { "" } else { "key_id = 'test'\nsecret_file = '~/test.key'" };
        self.sandbox.config(&format!("[hook]\nurl = {urls:?}\n{key}\n{timeout}\n{settings}\n"))
    }

    /// Runs an adapter, which must exit 0.
    #[track_caller]
    pub(crate) fn send(&self, host: &str, payload: &Value) -> Ran {
        self.sandbox.hook(host, payload.to_string()).exits(0)
    }

    /// Runs an adapter on a captured payload.
    #[track_caller]
    pub(crate) fn replay(&self, host: &str, name: &str) -> Ran {
        self.send(host, &captured(host, name))
    }

    /// Runs Claude Code's adapter on a captured payload, moved into the one [`SESSION`].
    #[track_caller]
    pub(crate) fn claude(&self, name: &str) -> Ran {
        self.send(CLAUDE, &with(captured(CLAUDE, name), json!({ "session_id": SESSION })))
    }

    /// Runs Claude Code's adapter on a shell call with a fresh id.
    #[track_caller]
    pub(crate) fn call(&self) -> Ran {
        self.send(CLAUDE, &shell_call())
    }

    pub(crate) fn audit(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.sandbox.layout().audit_log()).unwrap_or_default();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub(crate) fn captured(host: &str, name: &str) -> Value {
    acs_core::json::repair(&fs::read(repo(&format!("tests/payloads/{host}/{name}.json"))).unwrap()).unwrap()
}

pub(crate) fn shell_call() -> Value {
    with(captured(CLAUDE, "PreToolUse.Bash"), json!({ "tool_use_id": uuid::Uuid::new_v4().to_string() }))
}

/// `payload` with `members` in place of its own.
pub(crate) fn with(mut payload: Value, members: Value) -> Value {
    payload.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    payload
}

/// The reason, if `host` would take this reply as stopping a tool call.
pub(crate) fn denial(host: &str, ran: &Ran) -> Option<String> {
    let (verdict, word, reason) = match host {
        CLAUDE | "codex" => {
            ("/hookSpecificOutput/permissionDecision", "deny", "/hookSpecificOutput/permissionDecisionReason")
        }
        "cursor" => ("/permission", "deny", "/user_message"),
        "opencode" => ("/action", "block", "/reason"),
        "gemini" => ("/decision", "deny", "/reason"),
        _ => ("/permissionDecision", "deny", "/permissionDecisionReason"),
    };
    let reply = (!ran.stdout.is_empty()).then(|| ran.json())?;
    (reply.pointer(verdict)? == word).then(|| reply.pointer(reason).unwrap().as_str().unwrap().to_owned())
}

/// Asserts that Claude Code is told to stop the call, with `text` in the reason.
#[track_caller]
pub(crate) fn assert_denied(ran: &Ran, text: &str) {
    assert!(denial(CLAUDE, ran).is_some_and(|reason| reason.contains(text)), "no deny with {text:?} in {ran:#?}");
}

/// A loopback port that refuses connections for as long as this lives: it is the client end of
/// our own connection, so no other program can be given it.
pub(crate) struct DeadPort(TcpStream, #[expect(dead_code, reason = "it keeps the connection up")] TcpListener);

impl DeadPort {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self(TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/acs", self.0.local_addr().unwrap())
    }
}
