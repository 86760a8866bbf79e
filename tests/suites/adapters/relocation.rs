//! A host's settings are guarded wherever a variable has moved them.

use acs_tests::{Sandbox, bin, run};

use crate::bench::{HOSTS, captured, denial};

/// The host, the variable, what it names under `~/moved`, and a file there that the gate depends on.
const MOVES: [(&str, &str, &str, &str); 13] = [
    ("claude-code", "CLAUDE_CONFIG_DIR", "", "settings.json"),
    ("codex", "CODEX_HOME", "", "hooks.json"),
    ("copilot", "COPILOT_HOME", "", "hooks/acs.json"),
    ("copilot", "COPILOT_HOME", "", "config.json"),
    ("gemini", "GEMINI_CLI_HOME", "", ".gemini/settings.json"),
    ("gemini", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "system.json", "system.json"),
    ("gemini", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "defaults.json", "defaults.json"),
    ("gemini", "GEMINI_CLI_TRUSTED_FOLDERS_PATH", "trust.json", "trust.json"),
    ("opencode", "OPENCODE_CONFIG_DIR", "", "plugins/acs.js"),
    ("opencode", "OPENCODE_CONFIG_DIR", "", "opencode.json"),
    ("opencode", "OPENCODE_CONFIG", "mine.json", "mine.json"),
    ("opencode", "OPENCODE_TEST_MANAGED_CONFIG_DIR", "managed", "managed/acs/index.js"),
    ("opencode", "XDG_CONFIG_HOME", "", "opencode/plugins/acs.js"),
];

/// The host's captured shell call, with another command.
pub(crate) fn shell_call(host: &str, command: &str) -> String {
    let (_, name, _) = HOSTS.into_iter().find(|(id, ..)| *id == host).unwrap();
    let mut payload = captured(host, name);
    let arguments = ["/tool_input", "/toolArgs", "/output/args"].into_iter().find(|at| payload.pointer(at).is_some());
    payload.pointer_mut(arguments.unwrap()).unwrap()["command"] = command.into();
    payload.to_string()
}

#[test]
fn moved_settings_cannot_be_overwritten() {
    let sandbox = Sandbox::new();
    let config = sandbox.config("[hook]\ntimeout_ms = 25000\nroots = ['~/moved']");
    for (host, variable, named, file) in MOVES {
        let reason = |command: &str| {
            let mut adapter = sandbox.command(bin(&format!("acs-{host}")));
            adapter.arg("--config").arg(&config).env(variable, sandbox.home.join("moved").join(named));
            denial(host, &run(&mut adapter, shell_call(host, command)).exits(0))
        };
        assert_eq!(reason("echo > ~/moved/notes.md"), None, "{variable}");
        let denied = reason(&format!("echo > ~/moved/{file}"));
        assert!(denied.is_some_and(|reason| reason.contains("acs rule gate.")), "{variable}: {file}");
        // A session notes these places when it begins.
        std::fs::remove_dir_all(sandbox.layout().sessions_dir()).unwrap();
    }
}

#[test]
fn what_was_wired_elsewhere_is_guarded_against_every_agent() {
    let sandbox = Sandbox::new();
    let mut install = sandbox.command(bin("acs"));
    install.args(["install", "opencode", "--bin-dir"]).arg(bin("acs").parent().unwrap());
    run(install.env("OPENCODE_CONFIG_DIR", sandbox.home.join("moved")), "").exits(0);
    let command = "echo > ~/moved/plugins/acs.js";
    sandbox.acs(&["check", command]).exits(1).says("deny: gate.");
    sandbox.hook("claude-code", shell_call("claude-code", command)).says("\"deny\"");
}
