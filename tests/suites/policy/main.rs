//! The default policy and people's own rules. Every command here is data: none is ever run.

mod calls;
mod cases;
mod commands;
mod files;
mod gate;
mod hosts;
mod lifting;
mod offered;
mod patterns;
mod powershell;
mod properties;
mod reasons;
mod rules;
mod scripts;
mod secrets;
mod settings;
mod spellings;
mod syntax;
mod tables;
mod traffic;
mod traps;
mod trying;
mod walks;
mod windows;
mod words;

use std::sync::LazyLock;

use acs_core::{CallContext, Method};
use acs_policy::cases::{payload, shell_payload};
use acs_policy::{Policy, Rules, Sources, Step, Verdict};
use serde_json::Value;

static BUILTIN: LazyLock<Rules> = LazyLock::new(|| Rules::open(Sources::default()).unwrap());

fn context_at(project: &str, home: &str) -> CallContext {
    CallContext {
        cwd: Some(project.into()),
        roots: vec![project.into()],
        home: Some(home.into()),
        ..CallContext::default()
    }
}

fn context() -> CallContext {
    context_at("/home/dev/project", "/home/dev")
}

fn decide(rules: &Rules, payload: &Value, context: &CallContext) -> Verdict {
    rules.decide(&Step::new(Method::ToolCallRequest, payload, context))
}

fn shell(rules: &Rules, command: &str) -> Verdict {
    decide(rules, &shell_payload(command), &context())
}

fn tool(rules: &Rules, name: &str, input: Value) -> Verdict {
    decide(rules, &payload(name, input.as_object().unwrap()), &context())
}

/// Such as `ask git.clean`, or just `allow` when no rule spoke.
fn outcome(verdict: &Verdict) -> String {
    let rule = verdict.rule.as_ref().map(|rule| format!(" {}", rule.rule_id)).unwrap_or_default();
    format!("{}{rule}", verdict.ruling.as_str())
}

#[track_caller]
fn expect(rules: &Rules, table: &[(&str, &str)]) {
    for (command, expected) in table {
        assert_eq!(outcome(&shell(rules, command)), *expected, "{command}");
    }
}

/// Holds the rule `id` to stopping each of `stopped`, and none of `spared`. It reports every miss at once.
#[track_caller]
fn expect_stops(rules: &Rules, id: &str, stopped: &[&str], spared: &[&str]) {
    let is_stopped = |command: &str| {
        let verdict = shell(rules, command);
        verdict.standing().any(|finding| finding.rule.as_ref().is_some_and(|rule| rule.rule_id == id))
    };
    let missed: Vec<_> = stopped.iter().filter(|command| !is_stopped(command)).collect();
    let needless: Vec<_> = spared.iter().filter(|command| is_stopped(command)).collect();
    assert!(missed.is_empty() && needless.is_empty(), "missed: {missed:#?}\nneedless: {needless:#?}");
}
