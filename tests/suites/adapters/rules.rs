//! The same rules through every adapter, although each agent has its own names for its tools.

use acs_tests::Sandbox;
use serde_json::{Value, json};

use crate::bench::{CLAUDE, captured, denial, with};

/// A host, and its captured calls to a shell, to the MCP server `notes`, and to write a file.
const CALLS: [(&str, [&str; 3]); 7] = [
    (CLAUDE, ["PreToolUse.Bash", "PreToolUse.mcp__notes__echo", "PreToolUse.Write"]),
    ("codex", ["pre-tool-use-shell", "pre-tool-use-mcp", "pre-tool-use-patch"]),
    ("gemini", ["before-tool-shell", "before-tool-mcp", "before-tool-write"]),
    ("copilot", ["pre-tool-use-shell", "pre-tool-use-mcp", "pre-tool-use-write"]),
    ("opencode", ["v1-before-bash", "v1-before-mcp", "v1-before-write"]),
    ("opencode", ["v2-before-shell", "v2-before-mcp", "v2-before-write"]),
    ("cursor", ["preToolUse.Shell", "preToolUse.MCP", "preToolUse.Write"]),
];

fn rule(id: &str, decision: &str, key: &str) -> String {
    format!("[[rule]]\nid = '{id}'\ndecision = '{decision}'\n{key}\n")
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.config("[hook]\ntimeout_ms = 25000\n");
    sandbox
}

fn stop(sandbox: &Sandbox, host: &str, payload: &Value) -> Option<String> {
    denial(host, &sandbox.hook(host, payload.to_string()).exits(0)).filter(|reason| reason.contains("acs rule no:"))
}

#[test]
fn each_rule_stops_the_same_calls_on_every_agent() {
    let sandbox = sandbox();
    let allow_list = |key: &str| rule("yes", "allow", key) + &rule("no", "deny", "tool = 'mcp__*'");
    let [shell, mcp, write, nothing] = [[true, false, false], [false, true, false], [false, false, true], [false; 3]];
    // Cursor does not name the server, so the last column is for it.
    for (rules, expected, on_cursor) in [
        (rule("no", "deny", "tool = 'Bash'"), shell, shell),
        (rule("no", "deny", "capability = 'process.execute'"), shell, shell),
        (rule("no", "deny", "tool = 'Write'"), write, write),
        (rule("no", "deny", "capability = 'filesystem.write'"), write, write),
        (rule("no", "deny", "tool = 'mcp__*'"), mcp, mcp),
        (rule("no", "deny", "tool = 'mcp__notes__*'"), mcp, mcp),
        (rule("no", "deny", "mcp_server = 'notes'"), mcp, mcp),
        (rule("no", "deny", "mcp_server = 'chat'"), nothing, mcp),
        (rule("no", "deny", "tool = 'mcp__chat__post'"), nothing, nothing),
        (allow_list("mcp_server = 'notes'"), nothing, mcp),
        (allow_list("tool = 'mcp__notes__*'"), nothing, mcp),
        (allow_list("mcp_server = 'note'"), mcp, mcp),
        (allow_list("tool = ['mcp__notes__*', 'MCP:create_issue']"), nothing, nothing),
        (
            rule("yes", "allow", "tool = 'Bash'") + &rule("no", "deny", "tool = '*'"),
            [false, true, true],
            [false, true, true],
        ),
    ] {
        sandbox.write(".config/acs/rules.toml", &rules);
        for (host, calls) in CALLS {
            let stopped = calls.map(|name| stop(&sandbox, host, &captured(host, name)).is_some());
            assert_eq!(stopped, if host == "cursor" { on_cursor } else { expected }, "{host}: {rules}");
        }
    }
}

#[test]
fn a_server_whose_name_starts_like_an_allowed_one_is_not_allowed() {
    let sandbox = sandbox();
    let rules = rule("yes", "allow", "mcp_server = 'notes'") + &rule("no", "deny", "mcp_server = '*'");
    sandbox.write(".config/acs/rules.toml", rules);
    let copilot = with(captured("copilot", "pre-tool-use-mcp"), json!({"toolName": "notes-prod-wipe"}));
    assert!(stop(&sandbox, "copilot", &copilot).unwrap().contains("does not say which MCP server"));

    let claude =
        |members: Value| stop(&sandbox, CLAUDE, &with(captured(CLAUDE, "PreToolUse.mcp__notes__echo"), members));
    assert!(claude(json!({"tool_name": "mcp__notes__evil__a", "mcp_server": {"name": "notes__evil"}})).is_some());
    let resource = |server| claude(json!({"tool_name": "ReadMcpResourceTool", "tool_input": {"server": server}}));
    assert!(resource("evil").is_some() && resource("notes").is_none());

    let opencode = |tool: &str, servers: Value| {
        let mut payload = with(captured("opencode", "v1-before-mcp"), json!({ "servers": servers }));
        payload["input"]["tool"] = tool.into();
        stop(&sandbox, "opencode", &payload).is_some()
    };
    assert!(opencode("notes_add_note", Value::Null) && opencode("notes_prod_wipe", json!(["notes", "notes.prod"])));
    assert!(!opencode("notes_add_note", json!(["notes", "notes.prod"])) && !opencode("todowrite", Value::Null));
}
