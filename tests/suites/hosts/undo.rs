//! A real agent destroys uncommitted work, no one is asked, and `acs undo` brings it back.

use acs_tests::run;

use crate::agents::{Agent, Stage};

const REPOSITORY: &str = "git init -q && mkdir src && echo old > src/app.py && git add . \
    && git -c user.name=Dev -c user.email=dev@example.com commit -qm start \
    && echo edited >> src/app.py && echo draft > src/new.py && echo plan > plan.md";

fn check(agent: Agent) {
    let Some(mut stage) = Stage::new(agent) else { return };
    stage.sandbox.config("[hook]\ntimeout_ms = 20000\n");
    stage.configure(false);
    stage.install();
    let sandbox = &stage.sandbox;
    run(sandbox.command("sh").args(["-c", REPOSITORY]), "").exits(0);

    let plan = sandbox.project.join("plan.md");
    // Codex refuses `rm -f` by itself. Copilot's tool for whole files only makes new ones.
    let mut calls =
        vec![agent.shell("echo mine > own.txt"), agent.shell("git clean -f own.txt"), agent.shell("rm -r src")];
    if agent != Agent::Copilot {
        calls.extend([agent.read(&plan), agent.write(&plan)]);
    }
    let report = stage.run(&calls, "true");
    assert!(!stage.made("src") && !stage.made("own.txt"), "{report:#}");
    assert_eq!(sandbox.acs(&["approvals", "--all", "--json"]).exits(0).stdout, "");

    if agent != Agent::Copilot {
        assert_eq!(sandbox.read(&plan).trim(), "x", "{report:#}");
        sandbox.acs(&["undo", "--yes"]).exits(0);
        assert_eq!(sandbox.read(&plan), "plan\n");
    }
    sandbox.acs(&["undo", "--yes"]).exits(0);
    assert_eq!(sandbox.read("project/src/app.py"), "old\nedited\n");
    assert_eq!(sandbox.read("project/src/new.py"), "draft\n");
}

#[test]
fn claude_code() {
    check(Agent::ClaudeCode);
}

#[test]
fn codex() {
    check(Agent::Codex);
}

#[test]
fn opencode() {
    check(Agent::OpenCodeV1);
    check(Agent::OpenCodeV2);
}

#[test]
fn gemini() {
    check(Agent::Gemini);
}

#[test]
fn copilot() {
    check(Agent::Copilot);
}
