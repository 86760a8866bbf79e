//! Where Gemini CLI's settings live, what to put there and what turns the hook off.

use std::path::{Path, PathBuf};

use acs_wiring::{
    Entry, File, HookCommand, HostInfo, Obstacle, Os, Sample, SampleCall, Scope, Syntax, System, WATCHED_TIMEOUT,
    Wiring, in_force, keys, project_files,
};
use serde_json::{Value, json};

const GATES: [&str; 2] = ["BeforeTool", "BeforeAgent"];
const REPORTS: [&str; 4] = ["AfterTool", "AfterAgent", "SessionStart", "SessionEnd"];

const SYNTAX: Syntax = Syntax::Json { bom: false, comments: true, trailing_commas: false };

/// Gemini CLI's wiring.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn info(&self) -> &'static HostInfo {
        &HostInfo {
            id: "gemini",
            name: "Gemini CLI",
            adapter: "acs-gemini",
            programs: &["gemini"],
            folder: ".gemini",
            moved_by: &[("GEMINI_CLI_HOME", ".gemini")],
            fails_closed_since: None,
            reason_at: &["/reason", "/systemMessage"],
            caveat: Some("it runs no hooks in a folder that you have not trusted"),
            exclusive_setting: None,
            needs_root_files: true,
            central_settings: None,
        }
    }

    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File> {
        vec![File::settings(folder.join("settings.json"), SYNTAX, hooks(hook))]
    }

    fn managed_files(&self, os: Os, hook: &HookCommand, _: bool) -> Vec<File> {
        let mut entries = hooks(hook);
        entries.push(Entry::Pin(keys(&["hooksConfig", "enabled"]), json!(true)));
        vec![File::settings(system_file(os).into(), SYNTAX, entries)]
    }

    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample {
        let stdin = json!({
            "hook_event_name": "BeforeTool",
            "session_id": call.session,
            "cwd": call.cwd,
            "tool_name": "run_shell_command",
            "tool_input": {"command": call.command},
        });
        Sample::through_shell(gate_line(hook), stdin)
    }

    fn obstacles(&self, system: &dyn System, scope: Scope, hook: &HookCommand) -> Vec<Obstacle> {
        const MOVES_SYSTEM_FILE: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";
        let usual = Path::new(system_file(system.os()));
        let system_wide = system.path_var(MOVES_SYSTEM_FILE).unwrap_or_else(|| usual.into());
        let folder = self.info().folder(system);
        let user = folder.join("settings.json");
        let project = project_files(system, &[".gemini/settings.json"]);
        let layers = [std::slice::from_ref(&user), &project, std::slice::from_ref(&system_wide)].concat();

        let mut obstacles = Vec::new();
        if scope == Scope::Managed && system_wide != usual {
            obstacles.push(Obstacle::variable(MOVES_SYSTEM_FILE));
        }
        if let Some((file, Value::Bool(false))) = in_force(system, &layers, "/hooksConfig/enabled") {
            obstacles.push(Obstacle::setting(&file, "hooksConfig.enabled = false"));
        }
        // These lists add up, so even the system file cannot overrule a project's.
        let ours = json!(gate_line(hook));
        for file in &layers {
            let disabled = &system.settings(file)["hooksConfig"]["disabled"];
            if disabled.as_array().is_some_and(|commands| commands.contains(&ours)) {
                obstacles.push(Obstacle::setting(file, "hooksConfig.disabled"));
            }
        }
        if let Some(here) = system.project().first()
            && !is_trusted(system, here, &folder, &[user, system_wide])
        {
            obstacles.push(Obstacle {
                problem: format!("{} is not a trusted folder, so no hook runs in it", here.display()),
                remedy: "trust it when Gemini CLI asks, or with /permissions".to_owned(),
            });
        }
        obstacles
    }
}

fn hooks(hook: &HookCommand) -> Vec<Entry> {
    let group = |event, line: String| {
        let milliseconds = WATCHED_TIMEOUT * 1000;
        Entry::group(event, json!({"type": "command", "command": line, "timeout": milliseconds}))
    };
    // A missing adapter would block these too, and a blocked `AfterAgent` asks for another turn.
    let succeed = if hook.is_for_windows() { "; exit 0" } else { " || true" };
    let reports = REPORTS.map(|event| group(event, hook.line() + succeed));
    GATES.map(|event| group(event, gate_line(hook))).into_iter().chain(reports).collect()
}

/// Gemini CLI has no fail-closed setting. Only text with an exit status of 2 or more blocks.
fn gate_line(hook: &HookCommand) -> String {
    let message = "The ACS gate failed. Run acs doctor in a terminal.";
    if hook.is_for_windows() {
        // `$LASTEXITCODE` stays unset if the adapter is missing.
        let fail = format!("[Console]::Error.WriteLine('{message}'); exit 2");
        return format!("{}; if (-not $?) {{ {fail} }}", hook.watched_line());
    }
    format!("{} || {{ echo '{message}' >&2; exit 2; }}", hook.watched_line())
}

fn system_file(os: Os) -> &'static str {
    match os {
        Os::Linux => "/etc/gemini-cli/settings.json",
        Os::MacOs => "/Library/Application Support/GeminiCli/settings.json",
        Os::Windows => "C:/ProgramData/gemini-cli/settings.json",
    }
}

/// Decides as 0.72.0 does: variables, then the setting, then the longest rule that covers `here`.
fn is_trusted(system: &dyn System, here: &Path, folder: &Path, settings: &[PathBuf]) -> bool {
    match system.var("GEMINI_CLI_TRUST_WORKSPACE").as_deref() {
        Some("true") => return true,
        Some("false") => return false,
        _ => {}
    }
    if let Some((_, Value::Bool(false))) = in_force(system, settings, "/security/folderTrust/enabled") {
        return true;
    }
    let file = system.path_var("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let rules = system.settings(&file.unwrap_or_else(|| folder.join("trustedFolders.json")));
    let here = system.resolve(here);
    let covering = rules.as_object().into_iter().flatten().filter(|&(path, level)| {
        let trusted = Path::new(path).ancestors().nth(usize::from(level == "TRUST_PARENT"));
        trusted.is_some_and(|trusted| here.starts_with(system.resolve(trusted)))
    });
    let rule = covering.max_by_key(|(path, _)| path.len());
    rule.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
