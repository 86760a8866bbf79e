//! `acs-client` alone, as a proxy would use it: one process, state in memory, no host, and a real Guardian.

use std::time::{Duration, Instant};

use acs_client::{Answered, Connection, Phase, Session, SessionOptions, SessionState};
use acs_config::Config;
use acs_core::{Decided, Method, Outcome};
use acs_tests::{Sandbox, Served};
use serde_json::json;
use uuid::Uuid;

const RULES: &str = "[[rule]]\nid = 'no-drop'\ntool = 'mcp__db__drop'\ndecision = 'deny'\nreason = 'Tables stay.'";

fn serve(sandbox: &Sandbox) -> Served {
    sandbox.serve(&["--rules", sandbox.write("rules.toml", RULES).to_str().unwrap()])
}

fn session(sandbox: &Sandbox, urls: &[&str]) -> Session<SessionState> {
    let text = format!("[hook]\nurl = {urls:?}\nkey_id = 'test'\nsecret_file = '~/test.key'");
    let config = Config::parse(&text, &sandbox.home.join("config.toml"), &sandbox.home).unwrap();
    let mut options = SessionOptions::new("proxy");
    options.methods = &[Method::SessionStart, Method::ToolCallRequest, Method::SessionEnd];
    let state = SessionState::new(Uuid::new_v4().to_string(), "proxy:db".to_owned());
    Session::new(Connection::new(&config).unwrap(), options, state)
}

/// It only keeps a broken test from hanging.
fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

#[track_caller]
fn call(session: &mut Session<SessionState>, tool: &str) -> Answered<Decided> {
    let payload = json!({ "tool": { "name": tool }, "arguments": {} });
    session.step(Method::ToolCallRequest, payload, deadline()).unwrap().unwrap()
}

fn send_end(session: &mut Session<SessionState>) {
    session.send(&mut session.end_request("completed"), deadline()).unwrap().unwrap();
}

#[test]
fn a_session_is_opened_judged_ended_and_recorded() {
    let sandbox = Sandbox::new();
    let guardian = serve(&sandbox);
    let mut session = session(&sandbox, &[&guardian.url]);

    assert_eq!(call(&mut session, "mcp__db__query").answer.outcome, Outcome::Allow);
    let denied = call(&mut session, "mcp__db__drop");
    assert_eq!(denied.answer.outcome, Outcome::Deny);
    assert!(denied.answer.reason.contains("Tables stay."), "{denied:?}");
    send_end(&mut session);
    session.mark_ended(deadline());
    assert!(matches!(session.state().phase, Phase::Ended));

    let receipts = sandbox.acs(&["log", "--json", "--session", &session.state().session_id]).exits(0).json_lines();
    let methods: Vec<_> = receipts.iter().filter_map(|receipt| receipt["method"].as_str()).collect();
    assert_eq!(methods, ["steps/sessionStart", "steps/toolCallRequest", "steps/toolCallRequest", "steps/sessionEnd"]);
    assert!(receipts.iter().any(|receipt| receipt["request_id"] == denied.request_id.to_string()));
}

#[test]
fn a_session_that_the_guardian_has_closed_goes_on_under_a_new_id() {
    let sandbox = Sandbox::new();
    let guardian = serve(&sandbox);
    let mut session = session(&sandbox, &[&guardian.url]);
    call(&mut session, "mcp__db__query");
    let closed = session.state().session_id.clone();
    send_end(&mut session);

    assert_eq!(call(&mut session, "mcp__db__query").answer.outcome, Outcome::Allow);
    assert_eq!(session.state().continues, Some(closed));
}

#[test]
fn a_session_fails_over_and_then_reports_an_absence() {
    let sandboxes = [Sandbox::new(), Sandbox::new()];
    sandboxes[0].key("test");
    sandboxes[1].write("test.key", sandboxes[0].read("test.key"));
    let mut first = serve(&sandboxes[0]);
    let mut second = serve(&sandboxes[1]);
    let mut session = session(&sandboxes[0], &[&first.url, &second.url]);
    call(&mut session, "mcp__db__query");

    first.kill();
    assert!(call(&mut session, "mcp__db__drop").answer.reason.contains("Tables stay."));
    second.kill();
    let fault = session.send(&mut session.end_request("completed"), deadline()).unwrap_err();
    assert!(fault.failure.is_absence(), "{fault:?}");
}
