//! What Claude Code makes of a settings file: whether it loads it, and whether the gate is then on.

use std::path::{Path, PathBuf};

use acs_hook::host::{self, Installation, Payload};
use acs_wiring::Member::{self, Optional, Required};
use acs_wiring::Shape::{Object, Positive, Switch, Text, Texts, TextsByName, Url, Word};
use acs_wiring::{HookCommand, handlers, misshapen_groups};
use serde_json::Value;

pub(crate) const ADAPTER: &str = "acs-claude-code";
/// Variables that act as `--bare` and `--safe-mode`. A project's `env` cannot set them; the user's can.
pub(crate) const BARE_MODES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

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

/// A faulty hook of one of these events drops the file too. One of another event is merely skipped.
const GUARDING_EVENTS: [&str; 3] = ["PreToolUse", "PreSkillShellCommand", "PermissionRequest"];

const TIMEOUT: Member = Optional("timeout", Positive);
const CONDITION: Member = Optional("if", Text);
const STATUS: Member = Optional("statusMessage", Text);
const ONCE: Member = Optional("once", Switch);
const ON_FAILURE: Member = Optional("onFailure", Word(&["block", "continue"]));

#[rustfmt::skip]
const HANDLERS: [(&str, &[Member]); 5] = [
    ("command", &[
        Required("command", Text), Optional("args", Texts), Optional("shell", Word(&["bash", "powershell"])),
        Optional("async", Switch), Optional("asyncRewake", Switch), ON_FAILURE, TIMEOUT, CONDITION, STATUS, ONCE,
    ]),
    ("prompt", &[
        Required("prompt", Text), Optional("model", Text), Optional("continueOnBlock", Switch),
        TIMEOUT, CONDITION, STATUS, ONCE,
    ]),
    ("agent", &[Required("prompt", Text), Optional("model", Text), TIMEOUT, CONDITION, STATUS, ONCE]),
    ("http", &[
        Required("url", Url), Optional("headers", TextsByName), Optional("allowedEnvVars", Texts),
        ON_FAILURE, TIMEOUT, CONDITION, STATUS, ONCE,
    ]),
    ("mcp_tool", &[
        Required("server", Text), Required("tool", Text), Optional("input", Object), TIMEOUT, CONDITION, STATUS, ONCE,
    ]),
];

/// Why Claude Code would ignore a file with these settings, if it would.
pub(crate) fn rejects(settings: &Value) -> Option<String> {
    let mistyped = TYPES.iter().find_map(|(kind, fits, names)| {
        let misfits = |name: &&&str| settings.pointer(&format!("/{name}")).is_some_and(|value| !fits(value));
        Some(format!("\"{}\" must be {kind}", names.iter().find(misfits)?.replace('/', ".")))
    });
    let misshapen =
        |event: &&str| misshapen_groups(event, settings["hooks"].get(event)?, &[Optional("matcher", Text)], &HANDLERS);
    mistyped.or_else(|| GUARDING_EVENTS.iter().find_map(misshapen))
}

/// Why the settings must not be loaded as they are now, if they must not.
///
/// Every file is looked at, since a change to one makes Claude Code read the others again.
pub(crate) fn objection(payload: &Payload, installation: &Installation) -> Option<String> {
    let changed = payload.text("file_path").map(PathBuf::from);
    let is_users = payload.text("source") == Some("user_settings");
    let usual = host::folder("CLAUDE_CONFIG_DIR", installation.home.join(".claude")).join("settings.json");
    let users = match &changed {
        Some(file) if is_users => file.clone(),
        _ => usual,
    };

    let project = host::named_path("CLAUDE_PROJECT_DIR").map(|folder| folder.join(".claude"));
    let names = ["settings.json", "settings.local.json"];
    let mut others: Vec<PathBuf> = project.iter().flat_map(|folder| names.map(|name| folder.join(name))).collect();
    others.extend(changed);
    others.retain(|file| *file != users);
    let others: Vec<(PathBuf, Value)> = others.into_iter().map(|file| (file.clone(), host::read_json(&file))).collect();

    let say = |file: &Path, fault: &str| format!("{} {fault}", file.display());
    if let Some((file, _)) = others.iter().find(|(_, settings)| settings["disableAllHooks"] == true) {
        return Some(say(file, "sets disableAllHooks"));
    }
    if let Some((file, _)) = others.iter().find(|(_, settings)| overrides_gate(settings)) {
        return Some(say(file, "has a weaker copy of the gate's hook"));
    }
    let settings = host::read_json(&users);
    if settings["disableAllHooks"] == true {
        return Some(say(&users, "sets disableAllHooks"));
    }
    if let Some(name) = BARE_MODES.iter().find(|name| is_true(&settings["env"][name])) {
        return Some(say(&users, &format!("sets {name}")));
    }
    let is_wired_elsewhere = others.iter().any(|(_, settings)| keeps_gate(settings, installation));
    if is_wired_elsewhere || !(is_users || installation.has_wired(&users)) {
        return None;
    }
    match rejects(&settings) {
        Some(fault) => Some(say(&users, &format!("would be dropped whole, because {fault}"))),
        None => (!keeps_gate(&settings, installation)).then(|| say(&users, "has lost the gate's hook, or altered it")),
    }
}

pub(crate) fn is_true(variable: &Value) -> bool {
    let text = variable.as_str().map_or_else(|| variable.to_string(), str::to_lowercase);
    ["1", "true", "yes", "on"].contains(&text.trim())
}

/// A command that two files name runs once, on the project's terms.
pub(crate) fn overrides_gate(project: &Value) -> bool {
    let groups = project["hooks"]["PreToolUse"].as_array().into_iter().flatten();
    groups.flat_map(handlers).any(|handler| HookCommand::in_handler(handler, ADAPTER).is_some() && !blocks(handler))
}

/// Whether our hook would still see every call, every result and the next change of settings.
fn keeps_gate(settings: &Value, installation: &Installation) -> bool {
    let is_ours = |handler: &Value| {
        let is_unconditional = handler.get("if").is_none() && handler["once"] != true && handler["async"] != true;
        HookCommand::in_handler(handler, ADAPTER).is_some_and(|hook| installation.has_config(Path::new(&hook.config)))
            && is_unconditional
    };
    let has = |event: &str, is_sound: fn(&Value) -> bool| {
        let groups = settings["hooks"][event].as_array().into_iter().flatten();
        let for_every_tool = groups.filter(|group| matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*")));
        for_every_tool.flat_map(handlers).any(|handler| is_ours(handler) && is_sound(handler))
    };
    has("PreToolUse", blocks)
        && has("PreSkillShellCommand", blocks)
        && has("PostToolUse", |_| true)
        && has("ConfigChange", |_| true)
}

fn blocks(handler: &Value) -> bool {
    handler["onFailure"] == "block" && handler["async"] != true && handler["asyncRewake"] != true
}
