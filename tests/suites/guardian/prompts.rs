//! An ask at Claude Code's own prompt: how it reads, and what each answer leaves behind.

use acs_tests::{Sandbox, bin, run};
use serde_json::{Value, json};

use crate::rig::{Rig, line_with};

/// A session of Claude Code, in a turn whose call `deploy` has been asked about.
struct Asked {
    sandbox: Sandbox,
    entry_point: &'static str,
    reason: String,
}

impl Asked {
    fn under(entry_point: &'static str) -> Self {
        let mut asked = Self { sandbox: Rig::sqlite().sandbox, entry_point, reason: String::new() };
        asked.sandbox.config("");
        asked.send("UserPromptSubmit", json!({"prompt": "Deploy it."}));
        let reply: Value = serde_json::from_str(&asked.send("PreToolUse", call("first"))).unwrap();
        asked.reason = reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().into();
        asked
    }

    fn send(&self, name: &str, mut event: Value) -> String {
        event["hook_event_name"] = name.into();
        event["session_id"] = "5e55104e-0000-4000-8000-000000000001".into();
        event["cwd"] = json!(self.sandbox.project);
        let mut hook = self.sandbox.command(bin("acs-claude-code"));
        run(hook.env("CLAUDE_CODE_ENTRYPOINT", self.entry_point), event.to_string()).exits(0).stdout
    }

    fn report_refusal(&self, response: &str) {
        let mut refused = call("first");
        refused["tool_response"] = response.into();
        self.send("PostToolBatch", json!({"tool_calls": [refused]}));
    }

    fn id(&self) -> &str {
        &self.reason[self.reason.find("apr_").unwrap()..][..16]
    }

    fn waits(&self) -> bool {
        self.sandbox.acs(&["approvals"]).exits(0).stdout.contains(self.id())
    }

    fn logged(&self) -> String {
        line_with(&self.sandbox.acs(&["log"]).stdout, "Bash  deploy").to_owned()
    }
}

fn call(id: &str) -> Value {
    json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": "deploy"}})
}

#[test]
fn a_prompt_shows_the_id_and_sends_no_one_to_another_terminal() {
    let asked = Asked::under("cli");
    assert!(asked.waits());
    assert!(!asked.reason.contains("terminal") && !asked.reason.contains("acs approve"), "{}", asked.reason);
    assert!(asked.logged().contains("waiting"));
}

#[test]
fn each_way_of_saying_no_closes_the_approval() {
    let ways: [fn(&Asked); 3] = [
        |asked| drop(asked.send("Interrupt", json!({"reason": "permission_denied"}))),
        |asked| asked.report_refusal("The user doesn't want to proceed with this tool use."),
        |asked| drop(asked.send("UserPromptSubmit", json!({"prompt": "Not that."}))),
    ];
    for say_no in ways {
        let asked = Asked::under("cli");
        say_no(&asked);
        assert!(!asked.waits());
        assert!(asked.logged().contains("declined"), "{}", asked.logged());
        // One who changes their mind need not be asked again.
        asked.sandbox.acs(&["approve", asked.id(), "--yes"]).exits(0);
        assert_eq!(asked.send("PreToolUse", call("second")), "");
    }
}

#[test]
fn a_yes_is_never_logged_as_a_no() {
    let finished = Asked::under("cli");
    finished.send("PostToolUse", call("first"));
    finished.send("Interrupt", json!({"reason": "permission_denied"}));
    assert!(finished.logged().contains("ran") && finished.logged().contains("approved at the prompt"));

    let stopped = Asked::under("cli");
    stopped.send("Interrupt", json!({"reason": "stop"}));
    assert!(stopped.logged().contains("interrupted") && !stopped.waits());
}

#[test]
fn with_no_one_there_the_approval_waits_and_the_model_learns_how_to_get_it() {
    let asked = Asked::under("sdk-cli");
    assert!(asked.reason.contains(&format!("acs approve {}", asked.id())));
    asked.report_refusal(&asked.reason);
    asked.send("SessionEnd", json!({"reason": "other"}));
    assert!(asked.waits());
}
