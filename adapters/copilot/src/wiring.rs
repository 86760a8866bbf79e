//! Where Copilot CLI's settings live, what to put there and what turns the hook off.

use std::path::{Path, PathBuf};

use acs_wiring::{
    CentralStore, Entry, File, HookCommand, HostInfo, Obstacle, Os, Sample, SampleCall, Scope, Syntax, System,
    WATCHED_TIMEOUT, Wiring, in_force, keys, project_files,
};
use serde_json::{Value, json};

const GATE: &str = "preToolUse";
const REPORTS: [&str; 9] = [
    "userPromptSubmitted",
    "postToolUse",
    "postToolUseFailure",
    "agentStop",
    "subagentStart",
    "subagentStop",
    "preCompact",
    "sessionStart",
    "sessionEnd",
];

const EXCLUSIVE: &str = "allowManagedHooksOnly";
const PROJECT_SETTINGS: [&str; 4] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
];

/// Copilot CLI's wiring.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn info(&self) -> &'static HostInfo {
        &HostInfo {
            id: "copilot",
            name: "Copilot CLI",
            adapter: "acs-copilot",
            programs: &["copilot"],
            folder: ".copilot",
            moved_by: &[("COPILOT_HOME", "")],
            fails_closed_since: Some("1.0.70"),
            reason_at: &["/permissionDecisionReason"],
            caveat: None,
            exclusive_setting: Some(EXCLUSIVE),
            needs_root_files: true,
            central_settings: None,
        }
    }

    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File> {
        vec![hooks(folder.join("hooks/acs.json"), hook)]
    }

    fn managed_files(&self, os: Os, hook: &HookCommand, exclusive: bool) -> Vec<File> {
        let pin = Entry::pin_if(exclusive, keys(&[EXCLUSIVE]), json!(true));
        vec![hooks(policy_file(os).into(), hook), File::settings(managed_settings(os).into(), Syntax::JSON, vec![pin])]
    }

    fn central_store(&self, os: Os) -> Option<CentralStore> {
        let key = r"SOFTWARE\Policies\GitHub\Copilot\acs";
        (os == Os::Windows).then_some(CentralStore::Registry { key, value: "Policy" })
    }

    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample {
        let stdin = json!({
            "sessionId": call.session,
            "cwd": call.cwd,
            "toolName": "bash",
            "toolArgs": {"command": call.command},
        });
        Sample::through_shell(line(hook, GATE), stdin)
    }

    fn obstacles(&self, system: &dyn System, scope: Scope, _: &HookCommand) -> Vec<Obstacle> {
        // No setting turns a policy hook off.
        if scope == Scope::Managed {
            return Vec::new();
        }
        let folder = self.info().folder(system);
        let mut layers = vec![folder.join("hooks/acs.json"), folder.join("settings.json")];
        layers.extend(project_files(system, &PROJECT_SETTINGS));

        let mut obstacles = Vec::new();
        if let Some((file, Value::Bool(true))) = in_force(system, &layers, "/disableAllHooks") {
            obstacles.push(Obstacle::setting(&file, "disableAllHooks"));
        }
        let managed = Path::new(managed_settings(system.os()));
        if system.settings(managed)[EXCLUSIVE] == true {
            obstacles.push(Obstacle::setting(managed, EXCLUSIVE).for_administrator());
        }
        obstacles
    }
}

fn policy_file(os: Os) -> &'static str {
    match os {
        Os::Linux | Os::MacOs => "/etc/github-copilot/policy.d/50-acs.json",
        Os::Windows => "C:/ProgramData/GitHub/Copilot/policy.d/50-acs.json",
    }
}

fn managed_settings(os: Os) -> &'static str {
    match os {
        Os::Linux => "/etc/github-copilot/managed-settings.json",
        Os::MacOs => "/Library/Application Support/GitHubCopilot/managed-settings.json",
        Os::Windows => "C:/Program Files/GitHubCopilot/managed-settings.json",
    }
}

fn hooks(path: PathBuf, hook: &HookCommand) -> File {
    let mut entries = vec![Entry::Required("version", json!(1))];
    let shell = if hook.is_for_windows() { "powershell" } else { "bash" };
    let entry =
        |event| Entry::Hook(event, json!({"type": "command", shell: line(hook, event), "timeoutSec": WATCHED_TIMEOUT}));
    entries.push(entry(GATE));
    entries.extend(REPORTS.map(entry));
    File::settings(path, Syntax::JSON, entries)
}

/// Payloads in this dialect do not name their event.
fn line(hook: &HookCommand, event: &str) -> String {
    let line = if event == GATE { hook.watched_line() } else { hook.line() };
    format!("{line} --event {event}")
}
