//! Where Codex's settings live, what to put there, and the trust without which it skips a hook.

use std::path::{Path, PathBuf};

use acs_wiring::Member::{self, Nullable, Optional, Required};
use acs_wiring::Shape::{Count, Switch, Text, Word};
use acs_wiring::{
    CentralStore, Entry, File, HookCommand, HostInfo, Keys, Obstacle, Os, Sample, SampleCall, Scope, Syntax, System,
    TIMEOUT, Wiring, handlers, in_force, keys, misshapen_groups, project_files,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Events on which a failing hook must block. On `PostToolUse` that withholds the result.
const GATES: [&str; 3] = ["PreToolUse", "UserPromptSubmit", "PostToolUse"];
const REPORTS: [&str; 6] = ["SessionStart", "Stop", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact"];
/// The most that Codex grants a `SessionEnd` hook.
const SESSION_END_TIMEOUT: u64 = 3;

const ADAPTER: &str = "acs-codex";
const EXCLUSIVE: &str = "allow_managed_hooks_only";

/// What 0.177.3 demands of each handler. For one that differs, it drops the whole file.
#[rustfmt::skip]
const HANDLERS: [(&str, &[Member]); 4] = [
    ("command", &[
        Required("command", Text), Nullable("timeout", Count), Optional("async", Switch),
        Nullable("statusMessage", Text), Nullable("onFailure", Word(&["block", "continue"])),
    ]),
    ("mcp_tool", &[Required("server", Text), Required("tool", Text), Nullable("timeout", Count)]),
    ("prompt", &[]),
    ("agent", &[]),
];

/// Codex's wiring.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn info(&self) -> &'static HostInfo {
        &HostInfo {
            id: "codex",
            name: "Codex",
            adapter: ADAPTER,
            programs: &["codex"],
            folder: ".codex",
            moved_by: &[("CODEX_HOME", "")],
            fails_closed_since: Some("0.177.3"),
            reason_at: &["/hookSpecificOutput/permissionDecisionReason"],
            caveat: None,
            exclusive_setting: Some(EXCLUSIVE),
            needs_root_files: false,
            central_settings: Some("requirements from MDM"),
        }
    }

    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File> {
        vec![hooks(folder, hook)]
    }

    /// Unless the requirements pin the feature, a user or a project can turn managed hooks off.
    fn managed_files(&self, os: Os, hook: &HookCommand, exclusive: bool) -> Vec<File> {
        let folder = managed_folder(os);
        let pins = vec![
            Entry::pin_if(exclusive, keys(&[EXCLUSIVE]), json!(true)),
            Entry::Pin(keys(&["features", "hooks"]), json!(true)),
        ];
        vec![hooks(folder, hook), File::settings(folder.join("requirements.toml"), Syntax::Toml, pins)]
    }

    fn central_store(&self, os: Os) -> Option<CentralStore> {
        let base64_key = Some("requirements_toml_base64");
        (os == Os::MacOs).then_some(CentralStore::Preferences { domain: "com.openai.codex", base64_key })
    }

    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample {
        Sample::through_shell(hook.line(), call.as_pre_tool_use())
    }

    fn obstacles(&self, system: &dyn System, scope: Scope, _: &HookCommand) -> Vec<Obstacle> {
        let managed = managed_folder(system.os());
        let requirements = managed.join("requirements.toml");
        let mut layers = vec![managed.join("config.toml"), self.home(system).join("config.toml")];
        layers.extend(project_files(system, &[".codex/config.toml"]));
        layers.push(requirements.clone());

        let mut obstacles = Vec::new();
        // The older name counts only where no layer has the newer one.
        let switch = |name| Some((name, in_force(system, &layers, &format!("/features/{name}"))?));
        if let Some((name, (file, Value::Bool(false)))) = ["hooks", "codex_hooks"].into_iter().find_map(switch) {
            obstacles.push(Obstacle::setting(&file, &format!("features.{name} = false")));
        }
        if scope == Scope::User && system.settings(&requirements)[EXCLUSIVE] == true {
            obstacles.push(Obstacle::setting(&requirements, EXCLUSIVE).for_administrator());
        }
        obstacles
    }

    fn rejects(&self, settings: &Value) -> Option<String> {
        let mut names = settings.as_object()?.keys();
        if let Some(name) = names.find(|name| !["description", "hooks"].contains(&name.as_str())) {
            return Some(format!("\"{name}\" is not a key of this file"));
        }
        let misshapen = |(event, groups): (&String, &Value)| {
            misshapen_groups(event, groups, &[Nullable("matcher", Text)], &HANDLERS)
        };
        settings["hooks"].as_object()?.iter().find_map(misshapen)
    }

    /// A trust record names a hook by its position. When ours come or go and shift other people's
    /// hooks, their records move with them; otherwise Codex would stop running those.
    fn consent(&self, system: &dyn System, before: &Value, after: &Value) -> Option<File> {
        let home = self.home(system);
        let file = home.join("hooks.json");
        let (ours_before, others_before) = slots(&file, before);
        let (ours, others) = slots(&file, after);

        let gone = ours_before.iter().filter(|old| ours.iter().all(|new| new.record != old.record));
        let mut entries: Vec<Entry> =
            gone.flat_map(|old| ["trusted_hash", "enabled"].map(|name| Entry::Delete(old.field(name)))).collect();
        let shifted = others_before.into_iter().zip(others).filter(|(old, new)| old.record != new.record);
        entries.extend(shifted.map(|(old, new)| Entry::Move(old.record, new.record)));
        let config = home.join("config.toml");
        let state = system.settings(&config);
        for slot in &ours {
            entries.push(Entry::Pin(slot.field("trusted_hash"), json!(slot.hash)));
            if slot.field("enabled").iter().fold(&state, |table, key| &table[key]) == false {
                entries.push(Entry::Pin(slot.field("enabled"), json!(true)));
            }
        }
        Some(File::settings(config, Syntax::Toml, entries))
    }
}

impl Setup {
    /// The settings folder as Codex spells it in trust records: it resolves only `CODEX_HOME`.
    fn home(&self, system: &dyn System) -> PathBuf {
        let folder = self.info().folder(system);
        if system.var("CODEX_HOME").is_some() { system.resolve(&folder) } else { folder }
    }
}

fn managed_folder(os: Os) -> &'static Path {
    Path::new(match os {
        Os::Linux | Os::MacOs => "/etc/codex",
        Os::Windows => "C:/ProgramData/OpenAI/Codex",
    })
}

fn hooks(folder: &Path, hook: &HookCommand) -> File {
    let handler = |timeout| json!({"type": "command", "command": hook.line(), "timeout": timeout});
    let mut gate = handler(TIMEOUT);
    gate["onFailure"] = json!("block");
    let mut entries = Vec::from(GATES.map(|event| Entry::group(event, gate.clone())));
    entries.extend(REPORTS.map(|event| Entry::group(event, handler(TIMEOUT))));
    entries.push(Entry::group("SessionEnd", handler(SESSION_END_TIMEOUT)));
    File::settings(folder.join("hooks.json"), Syntax::JSON, entries)
}

/// A handler's place in `hooks.json`.
struct Slot {
    /// Its table in `config.toml`.
    record: Keys,
    /// What that table must hold if the handler is one of ours.
    hash: String,
}

impl Slot {
    fn field(&self, name: &str) -> Keys {
        [self.record.as_slice(), &[name.to_owned()]].concat()
    }
}

/// Our handlers and everyone else's, each in order.
fn slots(file: &Path, settings: &Value) -> (Vec<Slot>, Vec<Slot>) {
    let mut ours = Vec::new();
    let mut others = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        let event = snake_case(event);
        for (index, group) in groups.as_array().into_iter().flatten().enumerate() {
            for (slot, handler) in handlers(group).iter().enumerate() {
                let name = format!("{}:{event}:{index}:{slot}", file.display());
                let record = keys(&["hooks", "state", &name]);
                let is_ours = HookCommand::in_handler(handler, ADAPTER).is_some();
                let list = if is_ours { &mut ours } else { &mut others };
                list.push(Slot { record, hash: trusted_hash(&event, handler) });
            }
        }
    }
    (ours, others)
}

/// Codex's digest of a handler as we write it: with a timeout, in a group with no matcher.
fn trusted_hash(event: &str, handler: &Value) -> String {
    let mut handler = handler.as_object().cloned().unwrap_or_default();
    handler.insert("async".to_owned(), json!(false));
    let mut hashed = json!({"event_name": event, "hooks": [handler]});
    hashed.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(hashed.to_string())))
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for c in event.chars() {
        if c.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(c.to_ascii_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_codex_reports() {
        // `currentHash` in the answer of Codex 0.177.3 to `hooks/list`.
        let handler = json!({"type": "command", "command": "/å a", "timeout": 3, "onFailure": "block"});
        assert_eq!(
            trusted_hash(&snake_case("SessionStart"), &handler),
            "sha256:57df1161bb1321870cd35a6b5c141cdded70b71f97cd0dfd6049eb0800f3ce69"
        );
    }
}
