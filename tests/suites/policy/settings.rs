//! Changes to agents' settings, where the disk shows what is in them. Only the loss of the gate is denied.

use acs_policy::cases::payload;
use serde_json::{Value, json};

use crate::scripts::Files;
use crate::{BUILTIN, outcome};

const ASK: &str = "ask gate.settings-edit";
const DENY: &str = "deny gate.settings";
const CLAUDE: &str = "~/.claude/settings.json";
const GATE: &str = r#"{"matcher": "*", "hooks": [{"command": "/bin/acs-claude-code", "onFailure": "block"}]}"#;
const FORMATTER: &str = r#"{"matcher": "Edit", "hooks": [{"command": "cargo fmt"}]}"#;

fn wired() -> String {
    format!(r#"{{"model": "opus", "hooks": {{"PreToolUse": [{GATE}], "Stop": [{FORMATTER}]}}}}"#)
}

fn judge(files: &Files, tool: &str, input: &Value) -> String {
    outcome(&files.judge_payload(&BUILTIN, &payload(tool, input.as_object().unwrap())))
}

fn edit(files: &Files, file: &str, old: &str, new: &str) -> String {
    judge(files, "Edit", &json!({ "file_path": file, "old_string": old, "new_string": new }))
}

#[test]
fn an_edit_is_denied_only_if_the_result_has_lost_the_gate() {
    let files = Files::default().with(CLAUDE, &wired());
    for (old, new, expected) in [
        ("opus", "sonnet", ASK),
        ("cargo fmt", "ruff format", ASK),
        (r#""PreToolUse": ["#, &format!(r#""PreToolUse": [{FORMATTER}, "#), ASK),
        (&format!(r#", "Stop": [{FORMATTER}]"#), "", ASK),
        (r#""model""#, r#""permissions": {"allow": ["Bash(ls)"]}, "model""#, ASK),
        (GATE, "", DENY),
        (r#""*""#, r#""Read""#, DENY),
        (r#""block""#, r#""block", "if": "Bash(true)""#, DENY),
        (r#""opus""#, "5", DENY),
        (r#""opus","#, r#""opus""#, DENY),
        (r#""Stop""#, r#""PreToolUse""#, DENY),
        (r#""model""#, r#""disableAllHooks": true, "model""#, DENY),
    ] {
        assert_eq!(edit(&files, CLAUDE, old, new), expected, "{old} to {new}");
    }
}

#[test]
fn a_whole_new_text_is_compared_with_the_old() {
    let changed = wired().replace("opus", "sonnet");
    let files = Files::default().with(CLAUDE, &wired()).with("good.json", &changed).with("bad.json", "{}");
    let write = |content: &str| judge(&files, "Write", &json!({ "file_path": CLAUDE, "content": content }));
    assert_eq!([write(&changed), write(r#"{"model": "sonnet"}"#)], [ASK, DENY]);
    files.expect(
        &BUILTIN,
        &[
            ("cp good.json ~/.claude/settings.json", ASK),
            ("cp bad.json ~/.claude/settings.json", DENY),
            ("cp bad.json good.json; cp good.json ~/.claude/settings.json", DENY),
        ],
    );
}

#[test]
fn codex_trusts_a_hook_by_its_place_and_its_hash() {
    let gate = GATE.replace("claude-code", "codex");
    let hooks = format!("{{\"hooks\": {{\"PreToolUse\": [\n{gate}\n]}}}}\n");
    let config = "model = 'a'\n[hooks.state.'hooks.json:pre_tool_use:0:0']\ntrusted_hash = 'sha256:1'\n";
    let files = Files::default().with("~/.codex/hooks.json", &hooks).with("~/.codex/config.toml", config);
    for (file, hunk, expected) in [
        ("hooks.json", format!(" {gate}\n+, {FORMATTER}"), ASK),
        ("hooks.json", format!("+{FORMATTER},\n {gate}"), DENY),
        ("config.toml", "-model = 'a'\n+model = 'b'".to_owned(), ASK),
        ("config.toml", " trusted_hash = 'sha256:1'\n+enabled = false".to_owned(), DENY),
    ] {
        let patch = format!("*** Begin Patch\n*** Update File: /home/dev/.codex/{file}\n@@\n{hunk}\n*** End Patch");
        assert_eq!(judge(&files, "apply_patch", &json!({ "input": patch })), expected, "{hunk}");
    }
}

#[test]
fn a_folder_of_settings_is_judged_by_what_it_holds() {
    let rules_only = Files::default().with(".cursor/rules/style.md", "").with("~/.cursor/mcp.json", "{}");
    rules_only.expect(&BUILTIN, &[("git rm -r .cursor", "allow"), ("rm -r ~/.cursor", "ask files.outside-project")]);
    for (hooks, expected) in [(FORMATTER, ASK), (r#"{"command": "/bin/acs-cursor"}"#, DENY)] {
        let files = rules_only.clone().with(".cursor/hooks.json", hooks).with("~/.cursor/hooks.json", hooks);
        for command in ["git rm -r .cursor", "rm -r .c*", "find . -name hooks.json -delete", "mv ~/.cursor ~/old"] {
            files.expect(&BUILTIN, &[(command, expected)]);
        }
    }
}

#[test]
fn a_projects_settings_can_turn_the_gate_off() {
    let local = ".claude/settings.local.json";
    let files =
        Files::default().with(local, r#"{"disableAllHooks": false}"#).with("off.json", r#"{"disableAllHooks": true}"#);
    assert_eq!(edit(&files, local, "false", "true"), DENY);
    files.expect(
        &BUILTIN,
        &[("cp off.json .claude/settings.json", DENY), ("cp .claude/settings.local.json ../side/.claude/", ASK)],
    );
}
