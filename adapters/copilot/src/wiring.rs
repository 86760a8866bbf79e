//! Where Copilot CLI's settings live, what to put there and what turns the hook off.

use std::path::{Path, PathBuf};

use acs_hook::wiring::{
    About, Call, Entry, File, Hazard, Hook, Machine, Os, Sample, Scope, Syntax, WATCHED_TIMEOUT, Wiring, in_force,
    keys, project_files,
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
const POLICY_FILE: &str = "/etc/github-copilot/policy.d/50-acs.json";
const MANAGED_SETTINGS: &str = "/etc/github-copilot/managed-settings.json";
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
    fn about(&self) -> &'static About {
        &About {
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

    fn user_files(&self, folder: &Path, hook: &Hook) -> Vec<File> {
        vec![hooks(folder.join("hooks/acs.json"), hook)]
    }

    fn managed_files(&self, _: Os, hook: &Hook, exclusive: bool) -> Vec<File> {
        let pin = Entry::pin_if(exclusive, keys(&[EXCLUSIVE]), json!(true));
        vec![hooks(POLICY_FILE.into(), hook), File::settings(MANAGED_SETTINGS.into(), Syntax::JSON, vec![pin])]
    }

    fn sample(&self, hook: &Hook, call: &Call) -> Sample {
        let stdin = json!({
            "sessionId": call.session,
            "cwd": call.cwd,
            "toolName": "bash",
            "toolArgs": {"command": call.command},
        });
        Sample::through_shell(line(hook, GATE), stdin)
    }

    fn hazards(&self, machine: &dyn Machine, scope: Scope, _: &Hook) -> Vec<Hazard> {
        // No setting turns a policy hook off.
        if scope == Scope::Managed {
            return Vec::new();
        }
        let folder = self.about().folder(machine);
        let mut layers = vec![folder.join("hooks/acs.json"), folder.join("settings.json")];
        layers.extend(project_files(machine, &PROJECT_SETTINGS));

        let mut hazards = Vec::new();
        if let Some((file, Value::Bool(true))) = in_force(machine, &layers, "/disableAllHooks") {
            hazards.push(Hazard::setting(&file, "disableAllHooks"));
        }
        let managed = Path::new(MANAGED_SETTINGS);
        if machine.settings(managed)[EXCLUSIVE] == true {
            hazards.push(Hazard::setting(managed, EXCLUSIVE).for_administrator());
        }
        hazards
    }
}

fn hooks(path: PathBuf, hook: &Hook) -> File {
    let mut entries = vec![Entry::Required("version", json!(1))];
    entries.extend([GATE].into_iter().chain(REPORTS).map(|event| {
        let bash = line(hook, event);
        Entry::Hook(event, json!({"type": "command", "bash": bash, "timeoutSec": WATCHED_TIMEOUT}))
    }));
    File::settings(path, Syntax::JSON, entries)
}

/// Payloads in this dialect do not name their event.
fn line(hook: &Hook, event: &str) -> String {
    let line = if event == GATE { hook.watched_line() } else { hook.line() };
    format!("{line} --event {event}")
}
