//! Where Claude Code's settings live, what to put there and what turns the hook off.

use std::path::{Path, PathBuf};

use acs_hook::wiring::{
    About, Call, Entry, File, Hazard, Hook, Machine, Os, Sample, Scope, Syntax, TIMEOUT, Wiring, in_force, keys,
    project_files,
};
use serde_json::{Value, json};

/// Events on which a failing hook must block. On `Stop` that would mean "keep working".
const GATES: [&str; 3] = ["PreToolUse", "PreSkillShellCommand", "UserPromptSubmit"];
const REPORTS: [&str; 12] = [
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionDenied",
    "SessionStart",
    "SessionEnd",
    "Stop",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
];

const EXCLUSIVE: &str = "allowManagedHooksOnly";
/// Variables that act as `--bare` and `--safe-mode`. A project's `env` cannot set them; the user's can.
const BARE_MODES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];
const SYNTAX: Syntax = Syntax::Json { bom: true, comments: false, trailing_commas: false };

type Fits = fn(&Value) -> bool;

/// Common settings by the type that 2.1.358 demands. One of another type makes it drop the whole
/// file without a word.
#[rustfmt::skip]
const TYPES: [(&str, Fits, &[&str]); 5] = [
    ("a string", Value::is_string, &[
        "agent", "apiKeyHelper", "autoUpdatesChannel", "awsAuthRefresh", "awsCredentialExport", "language",
        "model", "otelHeadersHelper", "outputStyle", "permissions/defaultMode", "plansDirectory",
    ]),
    ("true or false", Value::is_boolean, &[
        "alwaysThinkingEnabled", "autoMemoryEnabled", "disableAllHooks", "fastMode", "includeCoAuthoredBy",
        "respectGitignore", "spinnerTipsEnabled", "verbose",
    ]),
    ("a number", Value::is_number, &["cleanupPeriodDays"]),
    ("an object", Value::is_object, &[
        "enabledPlugins", "env", "fileSuggestion", "permissions", "sandbox", "statusLine",
    ]),
    ("a list", Value::is_array, &[
        "availableModels", "companyAnnouncements", "disabledMcpjsonServers", "enabledMcpjsonServers",
        "permissions/additionalDirectories", "permissions/allow", "permissions/ask", "permissions/deny",
    ]),
];

/// Claude Code's wiring.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn about(&self) -> &'static About {
        &About {
            id: "claude-code",
            name: "Claude Code",
            adapter: "acs-claude-code",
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

    fn user_files(&self, folder: &Path, hook: &Hook) -> Vec<File> {
        vec![File::settings(folder.join("settings.json"), SYNTAX, hooks(hook))]
    }

    fn managed_files(&self, os: Os, hook: &Hook, exclusive: bool) -> Vec<File> {
        let mut entries = hooks(hook);
        entries.push(Entry::pin_if(exclusive, keys(&[EXCLUSIVE]), json!(true)));
        let path = managed_folder(os).join("managed-settings.d/50-acs.json");
        vec![File::settings(path, SYNTAX, entries)]
    }

    fn sample(&self, hook: &Hook, call: &Call) -> Sample {
        Sample { argv: hook.argv().map(str::to_owned).into(), stdin: call.as_pre_tool_use() }
    }

    fn hazards(&self, machine: &dyn Machine, scope: Scope, _: &Hook) -> Vec<Hazard> {
        let folder = managed_folder(machine.os());
        let mut managed = vec![folder.join("managed-settings.json")];
        managed.extend(machine.list(&folder.join("managed-settings.d"), "json"));
        let is_on = |files: &[PathBuf], name: &str| {
            let (file, value) = in_force(machine, files, &format!("/{name}"))?;
            (value == true).then(|| Hazard::setting(&file, name))
        };
        if scope == Scope::Managed {
            return Vec::from_iter(is_on(&managed, "disableAllHooks"));
        }

        let project = project_files(machine, &[".claude/settings.json", ".claude/settings.local.json"]);
        let user = self.about().folder(machine).join("settings.json");
        let layers = [std::slice::from_ref(&user), &project, &managed].concat();
        let mut hazards = Vec::from_iter(is_on(&layers, "disableAllHooks"));
        hazards.extend(is_on(&managed, EXCLUSIVE).map(Hazard::for_administrator));
        for name in BARE_MODES {
            let in_settings = in_force(machine, std::slice::from_ref(&user), &format!("/env/{name}"));
            if let Some((file, _)) = in_settings.filter(|(_, value)| is_true(value)) {
                hazards.push(Hazard::setting(&file, &format!("env.{name}")));
            }
            hazards.extend(machine.var(name).filter(|value| is_true(&json!(value))).map(|_| Hazard::variable(name)));
        }
        for file in project.iter().filter(|file| **file != user) {
            if overrides_gate(&machine.settings(file), self.about().adapter) {
                hazards.push(Hazard::setting(file, "a weaker copy of the gate's hook"));
            }
        }
        hazards
    }

    fn rejects(&self, settings: &Value) -> Option<String> {
        let mistyped = TYPES.iter().find_map(|(kind, fits, names)| {
            let misfits = |name: &&&str| settings.pointer(&format!("/{name}")).is_some_and(|v| !fits(v));
            Some(format!("\"{}\" must be {kind}", names.iter().find(misfits)?.replace('/', ".")))
        });
        // Faulty hooks of other events are merely skipped.
        mistyped.or_else(|| {
            ["PreToolUse", "PermissionRequest"].iter().find_map(|event| {
                let index = settings["hooks"][event].as_array()?.iter().position(|g| !is_group(g))?;
                Some(format!(
                    "item {} of \"hooks.{event}\" must be {{\"matcher\": \"…\", \"hooks\": [{{\"type\": …}}]}}",
                    index + 1
                ))
            })
        })
    }
}

/// Exec form, so no shell reads the paths and `CLAUDE_CODE_SHELL_PREFIX` cannot replace the command.
fn hooks(hook: &Hook) -> Vec<Entry> {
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

fn is_true(variable: &Value) -> bool {
    let text = variable.as_str().map_or_else(|| variable.to_string(), str::to_lowercase);
    ["1", "true", "yes", "on"].contains(&text.trim())
}

fn is_group(group: &Value) -> bool {
    let typed = |handlers: &Vec<Value>| handlers.iter().all(|handler| handler["type"].is_string());
    group.get("matcher").is_none_or(Value::is_string) && group["hooks"].as_array().is_some_and(typed)
}

/// A command that two files name runs once, on the project's terms.
fn overrides_gate(project: &Value, adapter: &str) -> bool {
    let groups = project["hooks"]["PreToolUse"].as_array().into_iter().flatten();
    groups.flat_map(acs_hook::wiring::handlers).any(|handler| {
        Hook::in_handler(handler, adapter).is_some() && (handler["onFailure"] != "block" || handler["async"] == true)
    })
}
