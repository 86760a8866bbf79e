//! OpenCode's plugin under Node, with a stand-in for OpenCode and one for the adapter.

use std::fs;

use acs_tests::{Sandbox, repo, run, skip};
use serde_json::{Value, json};

/// Notes each message in `~/messages`, and passes it.
const ADAPTER: &str = r#"{ cat; echo; } >> ~/messages; echo '{"action":"pass"}'"#;

/// Three calls of a subagent whose first look-up fails. It prints how often that subagent was looked up.
const DRIVER: &str = r#"
import plugin from "./plugin.mjs";
let lookUps = 0;
async function get({ path: { id } }) {
  if (id === "parent") return { data: { id } };
  if (++lookUps === 1) throw new Error("not yet");
  return { data: { id, parentID: "parent" } };
}
const hooks = await plugin.server({ directory: "/p", client: { session: { get } } });
for (const callID of ["a", "b", "c"]) {
  await hooks["tool.execute.before"]({ tool: "bash", sessionID: "child", callID }, { args: {} });
}
console.log(lookUps);
"#;

#[test]
fn a_failed_look_up_of_a_parent_is_tried_again() {
    let sandbox = Sandbox::new();
    if sandbox.command("node").arg("--version").output().is_err() {
        return skip("node");
    }
    let plugin = fs::read_to_string(repo("adapters/opencode/src/plugin.js")).unwrap();
    sandbox.write("plugin.mjs", plugin.replace(r#"["acs-opencode"]"#, &json!(["sh", "-c", ADAPTER]).to_string()));
    let driver = sandbox.write("driver.mjs", DRIVER);

    assert_eq!(run(sandbox.command("node").arg(driver), "").exits(0).stdout, "2\n");
    let root_of = |line| serde_json::from_str::<Value>(line).unwrap()["root"].take();
    let messages = sandbox.read("messages");
    let roots: Vec<Value> = messages.lines().map(root_of).collect();
    assert_eq!(roots, [Value::Null, json!("parent"), json!("parent")]);
}
