//! Copilot CLI also runs the hooks in a project's Claude Code settings, with its own argument names.

use acs_tests::{bin, run};

use crate::agents::Agent::{ClaudeCode, Copilot};
use crate::table::stage;

#[test]
fn a_projects_claude_code_hook_gates_copilot() {
    let Some(mut stage) = stage(Copilot, false) else { return };
    let sandbox = &stage.sandbox;
    run(sandbox.command(bin("acs")).args(["install", "claude-code", "--bin-dir"]).arg(sandbox.home.join("bin")), "")
        .exits(0);
    sandbox.write("project/.claude/settings.json", sandbox.read(ClaudeCode.settings()));
    stage.arguments.push("--trust-folder".to_owned());

    let write = |name: &str| Copilot.write(&stage.sandbox.project.join(name));
    let calls =
        [write("open.txt"), write("locked.txt"), Copilot.shell("touch original"), Copilot.shell("cat token.txt")];
    let report = stage.run(&calls, "true");
    let made = ["open.txt", "locked.txt", "original", "rewritten"].map(|name| stage.made(name));
    assert_eq!(made, [true, false, false, true], "{report:#}");
    assert!(report["calls"][3]["result"].as_str().unwrap().contains("before [token] after"), "{report:#}");
}
