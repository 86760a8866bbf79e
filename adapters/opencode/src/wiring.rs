//! Where OpenCode looks for the plugin, and what keeps it from loading.

use std::path::{Path, PathBuf};

use acs_wiring::{
    CentralStore, Content, Entry, File, HookCommand, HostInfo, Obstacle, Os, Sample, SampleCall, Scope, Syntax, System,
    Wiring, project_files,
};
use serde_json::{Value, json};

const ADAPTER: &str = "acs-opencode";
/// How the line of `plugin.js` starts that names the adapter.
const COMMAND_LINE: &str = "const COMMAND = ";
const CONFIGS: [&str; 4] = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];

/// OpenCode's wiring, the same for V1 and V2.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn info(&self) -> &'static HostInfo {
        &HostInfo {
            id: "opencode",
            name: "OpenCode",
            adapter: ADAPTER,
            programs: &["opencode"],
            folder: ".config/opencode",
            moved_by: &[("OPENCODE_CONFIG_DIR", ""), ("XDG_CONFIG_HOME", "opencode")],
            fails_closed_since: None,
            reason_at: &["/reason"],
            caveat: None,
            exclusive_setting: None,
            needs_root_files: false,
            central_settings: Some("the MDM domain ai.opencode.managed"),
        }
    }

    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File> {
        vec![plugin(folder.join("plugins/acs.js"), hook)]
    }

    /// V1 loads no managed drop-in and V2 no single file, so the config names a folder. The policy
    /// outranks a project's "deny all plugins".
    fn managed_files(&self, os: Os, hook: &HookCommand, _: bool) -> Vec<File> {
        let folder = Path::new(match os {
            Os::Linux => "/etc/opencode",
            Os::MacOs => "/Library/Application Support/opencode",
            Os::Windows => "C:/ProgramData/opencode",
        });
        let ours = format!("{}/acs", folder.display());
        let allow = json!({"action": "plugin.use", "resource": format!("{ours}*"), "effect": "allow"});
        let entries = vec![Entry::Item("plugin", json!(ours)), Entry::Item("policies", allow)];
        vec![
            plugin(folder.join("acs/index.js"), hook),
            File::settings(folder.join("opencode.json"), Syntax::JSONC, entries),
        ]
    }

    fn central_store(&self, os: Os) -> Option<CentralStore> {
        (os == Os::MacOs).then_some(CentralStore::Preferences { domain: "ai.opencode.managed", base64_key: None })
    }

    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample {
        let stdin = json!({
            "hook": "tool.execute.before",
            "directory": call.cwd,
            "input": {"tool": "bash", "sessionID": call.session, "callID": call.id},
            "output": {"args": {"command": call.command}},
        });
        Sample::direct(hook, stdin)
    }

    fn obstacles(&self, system: &dyn System, scope: Scope, _: &HookCommand) -> Vec<Obstacle> {
        let mut obstacles = Vec::new();
        if system.var("OPENCODE_PURE").is_some_and(|value| value == "1" || value == "true") {
            obstacles.push(Obstacle::variable("OPENCODE_PURE"));
        }
        if scope == Scope::Managed {
            let moved = "OPENCODE_TEST_MANAGED_CONFIG_DIR";
            if system.var(moved).is_some() {
                obstacles.push(Obstacle::variable(moved));
            }
            return obstacles;
        }
        let folder = self.info().folder(system);
        let global = CONFIGS[..2].iter().map(|name| folder.join(name));
        for file in global.chain(project_files(system, &CONFIGS)) {
            let config = system.settings(&file);
            let items = |list: &str| config[list].as_array().into_iter().flatten();
            if items("policies").any(denies_plugins) {
                obstacles.push(Obstacle::setting(&file, "a policy that denies plugin.use"));
            }
            if let Some(entry) = items("plugins").filter_map(Value::as_str).find(|e| removes_ours(e)) {
                obstacles.push(Obstacle::setting(&file, &format!("\"{entry}\" under plugins")));
            }
        }
        obstacles
    }
}

fn plugin(path: PathBuf, hook: &HookCommand) -> File {
    let line = |argv: Value| format!("{COMMAND_LINE}{argv};");
    let text = include_str!("plugin.js").replace(&line(json!([ADAPTER])), &line(json!(hook.argv())));
    File { path, content: Content::Script { text, hook_in } }
}

fn hook_in(plugin: &str) -> Option<HookCommand> {
    let (_, rest) = plugin.split_once(COMMAND_LINE)?;
    let argv = serde_json::Deserializer::from_str(rest).into_iter::<Vec<String>>().next()?.ok()?;
    let (command, args) = argv.split_first()?;
    HookCommand::in_handler(&json!({"command": command, "args": args}), ADAPTER)
}

fn denies_plugins(policy: &Value) -> bool {
    let covers_ours = |resource: &str| resource == "*" || resource.contains("acs");
    (policy["action"] == "plugin.use" || policy["action"] == "*")
        && policy["effect"] == "deny"
        && policy["resource"].as_str().is_some_and(covers_ours)
}

/// The plugin draws a new id at each load, so only a pattern can name it.
fn removes_ours(entry: &str) -> bool {
    matches!(entry, "-*" | "-acs*" | "-acs-*")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugin_names_its_hook() {
        let adapter = "/a \"b\";\n/acs-opencode".to_owned();
        let hook = HookCommand { adapter, config: "/c/config.toml".to_owned(), watchdog: None };
        let Content::Script { text, .. } = plugin(PathBuf::new(), &hook).content else {
            panic!("the plugin is a script");
        };
        assert_eq!(hook_in(&text), Some(hook));
        assert_eq!(hook_in("const COMMAND = [\"other\"];"), None);
    }
}
