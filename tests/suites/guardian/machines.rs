//! Machines that share a home never have one SQLite file open together.

use acs_tests::{Ran, Sandbox, bin, run, skip};
use serde_json::json;

use crate::released::rig_of_release;
use crate::rig::event;

/// Runs programs under a host name of its own.
struct Machine<'a> {
    name: &'static str,
    sandbox: &'a Sandbox,
}

impl<'a> Machine<'a> {
    fn new(name: &'static str, sandbox: &'a Sandbox) -> Option<Self> {
        if run(sandbox.command("unshare").args(["-ru", "hostname", name]), "").code != Some(0) {
            skip("a private UTS namespace");
            return None;
        }
        Some(Self { name, sandbox })
    }

    fn run(&self, program: &str, args: &[&str], stdin: String) -> Ran {
        let mut command = self.sandbox.command("unshare");
        command.args(["-ru", "sh", "-c", r#"hostname "$0" && exec "$@""#, self.name]);
        run(command.arg(bin(program)).args(args), stdin)
    }

    fn acs(&self, args: &[&str]) -> Ran {
        self.run("acs", args, String::new())
    }

    /// The hook's reply: empty for an allow.
    fn call(&self, tool: &str, input: serde_json::Value) -> String {
        let config = self.sandbox.layout().config_dir.join("config.toml");
        let call = event(self.sandbox, "PreToolUse", self.name, &uuid::Uuid::new_v4().to_string(), tool, input);
        self.run("acs-claude-code", &["--config", config.to_str().unwrap()], call).exits(0).stdout
    }

    fn shell(&self, command: &str) -> String {
        self.call("Bash", json!({ "command": command }))
    }
}

#[test]
fn a_second_machine_gets_its_own_file_with_all_that_was_stored() {
    let sandbox = rig_of_release().sandbox;
    sandbox.config("");
    let (Some(first), Some(second)) = (Machine::new("one", &sandbox), Machine::new("two", &sandbox)) else { return };
    let own_file = sandbox.layout().state_dir.join("guardian@two.db");
    let asked = first.shell("deploy db");
    let approval = &asked[asked.find("apr_").unwrap()..][..16];

    second.acs(&["log"]).exits(0).says("reads a copy").says("deploy web").says("deploy db");
    second.acs(&["approve", approval, "--yes"]).exits(2).says("the machine one has it open");
    assert!(!own_file.exists());
    first.acs(&["approve", approval, "--yes"]).exits(0);

    assert!(second.shell("deploy db").contains("\"ask\""), "one grant served two machines");
    assert!(own_file.exists());
    assert_eq!(first.shell("deploy db"), "");
    assert!(second.call("mcp__billing__refund", json!({"payment_id": "p1", "amount": 5})).contains("The effect"));
    assert_eq!(second.shell("echo on-two"), "");
    assert!(!first.acs(&["log"]).says("deploy web").stdout.contains("on-two"));

    first.acs(&["guardian", "stop"]).exits(0);
    assert_eq!(second.shell("echo again"), "");
    second.acs(&["log"]).says("deploy web").says("on-two").says("again");
    for machine in [first, second] {
        machine.acs(&["verify", "--heads", "heads.jsonl"]).exits(0).says("is whole");
    }
}

#[test]
fn a_machine_that_was_renamed_carries_on_in_the_same_file() {
    let sandbox = Sandbox::new();
    sandbox.config("");
    let (Some(old), Some(new)) = (Machine::new("old", &sandbox), Machine::new("new", &sandbox)) else { return };
    assert_eq!(old.shell("echo before"), "");
    old.acs(&["guardian", "stop"]).exits(0);
    assert_eq!(new.shell("echo after"), "");
    new.acs(&["log", "--store", sandbox.layout().store().to_str().unwrap()]).says("before").says("after");
}
