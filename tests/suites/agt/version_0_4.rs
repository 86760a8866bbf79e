//! Manifests of AGT 0.4, decided by us and by that version's evaluator.

use std::path::Path;
use std::process::Command;

use acs_tests::{Sandbox, repo, tool};
use serde_json::{Value, json};

use crate::oracle::agreed_with;

const MANIFEST: &str = "
agent_control_specification_version: 0.4.0-alpha.1
policies: {main: {type: rego, bundle: lib, data_paths: [settings.json], query: data.p.verdict}}
intervention_points:
  pre_tool_call: {policy_target: $.tool_call.args.command, policy: {id: main}}
  post_tool_call: {policy_target: $.tool_result.value, policy: {id: main}}
";
const RULES: &str = r#"
package p
import rego.v1
verdict := input.snapshot.tool_call.args.verdict
verdict := {"decision": "transform", "transform": {"path": "$target", "value": data.settings.mask}} if {
    input.policy_target.value == "secret"
}"#;

fn agreed(manifest: &Path, cases: &[Value]) -> Option<Vec<Value>> {
    let mut oracle = Command::new(tool("py/bin/python")?);
    oracle.env_clear().arg(repo("tests/suites/agt/oracle_0_4.py"));
    Some(agreed_with(oracle, manifest, cases))
}

#[test]
fn both_spellings_of_each_verdict_mean_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/p.rego", RULES);
    sandbox.write("settings.json", r#"{"settings": {"mask": "***"}}"#);
    let transform = |path| json!({"decision": "transform", "transform": {"path": path, "value": "v"}});
    let (verdicts, mut expected): (Vec<_>, Vec<_>) = [
        (json!({"decision": "allow", "result_labels": ["a"]}), "allow"),
        (json!({"decision": "deny", "reason": "no"}), "deny"),
        (json!({"decision": "warn", "reason": "odd"}), "warn"),
        (json!({"decision": "allow", "warnings": [{"reason": "odd"}]}), "warn"),
        (json!({"decision": "escalate", "reason": "sure"}), "escalate"),
        (json!({"decision": "deny", "reason": "sure", "approval": {}}), "escalate"),
        (json!({"decision": "allow", "approval": {}}), "deny"),
        (json!({"decision": "allow", "warnings": "odd"}), "deny"),
        (json!({"decision": "allow", "reason": "host_error:x"}), "deny"),
        (transform("$target"), "transform"),
        (transform("$policy_target"), "deny"),
    ]
    .into_iter()
    .unzip();
    let call = |verdict| json!({"tool": "Bash", "args": {"command": "ls", "verdict": verdict}});
    let mut cases: Vec<_> = verdicts.into_iter().map(call).collect();
    cases.push(json!({"tool": "Bash", "output": "secret"}));
    expected.push("transform");
    let Some(answers) = agreed(&sandbox.write("manifest.yaml", MANIFEST), &cases) else { return };
    assert_eq!(answers.iter().map(|answer| &answer["decision"]).collect::<Vec<_>>(), expected);
}
