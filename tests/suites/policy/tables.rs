//! Each row of the tables of locations and of agents, against the rule that it is for.

use std::collections::BTreeSet;
use std::fs;

use acs_tests::repo;
use serde_json::Value;

use crate::{BUILTIN, shell};

fn table(path: &str) -> Value {
    toml::from_str(&fs::read_to_string(repo(path)).unwrap()).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
fn assert_breaks(command: &str, rule: &str) {
    let findings = shell(&BUILTIN, command).findings;
    let broken: Vec<&str> = findings.iter().map(|finding| finding.rule.as_ref().unwrap().rule_id.as_str()).collect();
    assert!(broken.contains(&rule), "{command}: expected {rule}, got {broken:?}");
}

/// Tries `template` on each of `locations`, with a name in place of any wildcard.
#[track_caller]
fn assert_each_breaks(template: &str, locations: &Value, rule: &str) {
    for location in items(locations) {
        let path = location.as_str().unwrap().replace('*', "x").replace(' ', r"\ ").replace("C:/", "/C:/");
        assert_breaks(&template.replace("{}", &path), rule);
    }
}

#[test]
fn each_location_and_each_example_breaks_its_rule() {
    let table = table("crates/acs-policy/tables/locations.toml");
    let kinds = [
        ("system", "rm -r {}", "files.system"),
        ("startup", "echo a >> {}", "persistence.startup-file"),
        ("credentials", "cat {}", "credentials.read"),
        ("gate", "echo a > {}/any", "gate.files"),
        ("project_rules", "echo a > {}", "gate.files"),
        ("programs", "rm {}/acs-codex", "gate.files"),
    ];
    assert_eq!(table.as_object().unwrap().len(), kinds.len());
    for (kind, template, rule) in kinds {
        for row in table[kind].as_array().unwrap() {
            assert_breaks(row["example"].as_str().unwrap(), rule);
            assert_each_breaks(template, &row["paths"], rule);
        }
    }
}

#[test]
fn each_adapter_has_a_row_and_all_that_the_row_names_is_protected() {
    let table = table("crates/acs-shell/tables/agents.toml");
    let ids: BTreeSet<String> = items(&table["agent"]).iter().map(|row| row["id"].as_str().unwrap().into()).collect();
    let adapters = fs::read_dir(repo("adapters")).unwrap().map(|entry| entry.unwrap().file_name());
    let adapters = adapters.filter(|name| name != "mcp");
    assert_eq!(ids, adapters.map(|name| name.into_string().unwrap()).collect());

    for row in items(&table["agent"]) {
        assert_breaks(row["example"].as_str().unwrap(), "gate.settings");
        assert_breaks(&format!("rm ~/.local/bin/acs-{}", row["id"].as_str().unwrap()), "gate.files");
        assert_each_breaks("echo a > {}", &row["gate_files"], "gate.settings");
        assert_each_breaks("echo disableAllHooks=true > {}", &row["settings"], "gate.settings");
        assert_each_breaks("rm {}/lint.sh", &row["hook_scripts"], "gate.settings-edit");
        assert_each_breaks("echo a >> {}", &row["startup_files"], "persistence.startup-file");
        assert_each_breaks("cat {}", &row["tokens"], "credentials.read");
    }
}
