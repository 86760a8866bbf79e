//! Every page in real Chromium: light and dark, on a desktop and on a phone. `walk.mjs` drives it.
//!
//! `ACS_SCREENSHOTS` names a folder that then gets a picture of each.

use std::path::Path;
use std::process::Command;

use acs_tests::{repo, run, skip, tool};
use serde_json::{Value, json};

use crate::scenes::{Own, Team};

const CHROMIUM: &str = "/usr/bin/chromium";

/// Returns whether it could run.
fn walk(home: &Path, scene: &Value) -> bool {
    let Some(modules) = tool("browser/node_modules") else { return false };
    if !Path::new(CHROMIUM).exists() {
        skip("Debian's chromium package");
        return false;
    }
    let mut node = Command::new("node");
    node.arg(repo("tests/suites/console/walk.mjs")).arg(CHROMIUM).env("NODE_PATH", modules).env("HOME", home);
    run(&mut node, scene.to_string()).exits(0);
    true
}

#[test]
fn a_developer_answers_looks_back_and_restores() {
    let own = Own::start();
    let save = own.save(&[("plan.md", "# Plan\n\n- Move the queue\n- Drop the old table\n"), (".env", "A=1\n")]);
    own.sandbox.acs(&["approve", "--yes"]).exits(0);
    own.sandbox.write("project/notes/plan.md", "# Plan\n\n- Move the queue\n- Keep the old table\n");
    for command in ["git status", "npm test", "terraform destroy", "cargo build --release"] {
        own.shell(command);
    }
    own.sandbox.acs(&["allow", &own.ask("deploy docs"), "--yes"]).exits(0);
    let first = own.ask("git push --force origin main");
    own.ask("npm run build && deploy web --region eu-west-1");
    let later = json!({
        "session_id": "later", "cwd": own.sandbox.project, "hook_event_name": "PreToolUse", "tool_name": "Bash",
        "tool_input": {"command": "deploy '<img src=x onerror=alert(1)>'"}, "tool_use_id": "1",
    });
    let scene = json!({"door": "own", "link": own.served.url, "approval": first, "hook": acs_tests::bin("acs-claude-code"), "event": later, "save": save});
    if walk(&own.sandbox.home, &scene) {
        assert_eq!(own.shell("git push --force origin main"), "");
        assert_eq!(own.sandbox.read("project/notes/.env"), "A=1\n");
    }
}

#[test]
fn an_admin_follows_a_link_signs_in_and_runs_the_fleet() {
    let team = Team::start(None, &[]);
    let ann = team.ann();
    for command in ["git status", "npm test", "terraform destroy", "rm -rf /"] {
        ann.shell(command);
    }
    ann.finish(&ann.call("refund", json!({"payment_id": "pay_4821"})), "timeout");
    let id = ann.shell("git push --force origin main && deploy web --region eu-west-1").approval();
    ann.shell("kubectl delete namespace staging");
    let _laptops = [team.laptop("cy", Some(".codex")), team.laptop("di", None)];
    let link = team.served.url.replace("/acs", &format!("/console/approvals/{id}"));
    if walk(&team.sandbox.home, &json!({"door": "team", "link": link, "approval": id, "token": team.token("root")})) {
        team.acs(&["approvals"]).says("denied");
        team.acs(&["effects"]).says("committed");
        team.acs(&["devices", "--owner", "cy"]).says("revoked");
    }
}
