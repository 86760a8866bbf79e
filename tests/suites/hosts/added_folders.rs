//! A folder that a real agent is given on its command line is a root.

use crate::agents::Agent::{self, ClaudeCode, Codex, Copilot, Gemini};
use crate::agents::Stage;

fn check(agent: Agent, option: &str) {
    let Some(mut stage) = Stage::new(agent) else { return };
    stage.sandbox.config("[hook]\ntimeout_ms = 25000\n[guardian]\ninspect = false");
    stage.install();
    let files = ["lib/a", "other/a"].map(|file| stage.sandbox.write(file, "mine"));
    stage.arguments.extend([option.to_owned(), stage.sandbox.home.join("lib").display().to_string()]);
    let report = stage.run(&files.each_ref().map(|file| agent.shell(&format!("rm {}", file.display()))), "true");
    assert_eq!(files.map(|file| file.exists()), [false, true], "{report:#}");
    assert!(report.to_string().contains("files.outside-project"), "{report:#}");
}

#[test]
fn claude_code() {
    check(ClaudeCode, "--add-dir");
}

#[test]
fn codex() {
    check(Codex, "--add-dir");
}

#[test]
fn copilot() {
    check(Copilot, "--add-dir");
}

#[test]
fn gemini() {
    check(Gemini, "--include-directories");
}
