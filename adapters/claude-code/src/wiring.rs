//! Where Claude Code's settings live, what to put there and what turns the hook off.

use std::path::{Path, PathBuf};

use acs_wiring::{
    Entry, File, HookCommand, HostInfo, Obstacle, Os, Sample, SampleCall, Scope, Syntax, System, TIMEOUT, Wiring,
    in_force, keys, project_files,
};
use serde_json::{Value, json};

use crate::settings::{self, ADAPTER, BARE_MODES, is_true, overrides_gate};

/// Events on which a failing hook must block. On `Stop` that would mean "keep working".
const GATES: [&str; 3] = ["PreToolUse", "PreSkillShellCommand", "UserPromptSubmit"];
const REPORTS: [&str; 14] = [
    // If a failure blocked this one, no edit could free a session from a hook that is gone.
    "ConfigChange",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionDenied",
    "SessionStart",
    "SessionEnd",
    "Stop",
    "StopFailure",
    "Interrupt",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
];

const EXCLUSIVE: &str = "allowManagedHooksOnly";
const SYNTAX: Syntax = Syntax::Json { bom: true, comments: false, trailing_commas: false };

/// Claude Code's wiring.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn info(&self) -> &'static HostInfo {
        &HostInfo {
            id: "claude-code",
            name: "Claude Code",
            adapter: ADAPTER,
            programs: &["claude"],
            folder: ".claude",
            moved_by: &[("CLAUDE_CONFIG_DIR", "")],
            fails_closed_since: Some("2.1.295"),
            reason_at: &["/hookSpecificOutput/permissionDecisionReason"],
            caveat: None,
            exclusive_setting: Some(EXCLUSIVE),
            needs_root_files: false,
            central_settings: Some("MDM or server-managed settings"),
        }
    }

    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File> {
        vec![File::settings(folder.join("settings.json"), SYNTAX, hooks(hook))]
    }

    fn managed_files(&self, os: Os, hook: &HookCommand, exclusive: bool) -> Vec<File> {
        let mut entries = hooks(hook);
        entries.push(Entry::pin_if(exclusive, keys(&[EXCLUSIVE]), json!(true)));
        let path = managed_folder(os).join("managed-settings.d/50-acs.json");
        vec![File::settings(path, SYNTAX, entries)]
    }

    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample {
        Sample::direct(hook, call.as_pre_tool_use())
    }

    fn obstacles(&self, system: &dyn System, scope: Scope, _: &HookCommand) -> Vec<Obstacle> {
        let folder = managed_folder(system.os());
        let mut managed = vec![folder.join("managed-settings.json")];
        managed.extend(system.list(&folder.join("managed-settings.d"), "json"));
        let is_on = |files: &[PathBuf], name: &str| {
            let (file, value) = in_force(system, files, &format!("/{name}"))?;
            (value == true).then(|| Obstacle::setting(&file, name))
        };
        if scope == Scope::Managed {
            return Vec::from_iter(is_on(&managed, "disableAllHooks"));
        }

        let project = project_files(system, &[".claude/settings.json", ".claude/settings.local.json"]);
        let user = self.info().folder(system).join("settings.json");
        let layers = [std::slice::from_ref(&user), &project, &managed].concat();
        let mut obstacles = Vec::from_iter(is_on(&layers, "disableAllHooks"));
        obstacles.extend(is_on(&managed, EXCLUSIVE).map(Obstacle::for_administrator));
        for name in BARE_MODES {
            let in_settings = in_force(system, std::slice::from_ref(&user), &format!("/env/{name}"));
            if let Some((file, _)) = in_settings.filter(|(_, value)| is_true(value)) {
                obstacles.push(Obstacle::setting(&file, &format!("env.{name}")));
            }
            if system.var(name).is_some_and(|value| is_true(&json!(value))) {
                obstacles.push(Obstacle::variable(name));
            }
        }
        for file in project.iter().filter(|file| **file != user) {
            if overrides_gate(&system.settings(file)) {
                obstacles.push(Obstacle::setting(file, "a weaker copy of the gate's hook"));
            }
        }
        obstacles
    }

    fn rejects(&self, settings: &Value) -> Option<String> {
        settings::rejects(settings)
    }
}

/// Exec form, so no shell reads the paths and `CLAUDE_CODE_SHELL_PREFIX` cannot replace the command.
fn hooks(hook: &HookCommand) -> Vec<Entry> {
    let [command, args @ ..] = hook.argv();
    let report = json!({"type": "command", "command": command, "args": args, "timeout": TIMEOUT});
    let mut gate = report.clone();
    gate["onFailure"] = json!("block");
    let gates = GATES.map(|event| Entry::group(event, gate.clone()));
    gates.into_iter().chain(REPORTS.map(|event| Entry::group(event, report.clone()))).collect()
}

fn managed_folder(os: Os) -> &'static Path {
    Path::new(match os {
        Os::Linux => "/etc/claude-code",
        Os::MacOs => "/Library/Application Support/ClaudeCode",
    })
}
