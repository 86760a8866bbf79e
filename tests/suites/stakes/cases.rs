//! The rows of `tests/stakes`, whose README gives their format.

use std::fs;

use acs_tests::repo;
use serde_json::{Value, json};

use crate::scene::Scene;
use crate::snapshot::Snapshot;

/// Plays one row, and says what went wrong.
fn play(row: &Value) -> Result<(), String> {
    let text = |key: &str| row[key].as_str().unwrap_or_default();
    let scene = Scene::new(text("before"), "");
    let home = scene.sandbox.home.to_str().unwrap();
    scene.sh(text("meanwhile"));
    let during = row["during"].as_array().map_or(std::slice::from_ref(&row["during"]), Vec::as_slice);
    for command in during.iter().filter_map(Value::as_str) {
        scene.carry_out(&scene.judge(command));
    }
    let told = match row["tool"].as_str() {
        Some(tool) => scene.judge_tool(tool, &row["input"].to_string().replace("/home/dev", home).parse().unwrap()),
        None => scene.judge_tool("Bash", &json!({ "command": text("command").replace("/home/dev", home) })),
    };
    if fs::exists(text("never").replace('~', home)).unwrap() {
        return Err("judging ran a program of the repository".into());
    }
    if !told.reason.contains(text("says")) && !told.notice.contains(text("says")) {
        return Err(format!("{told:?}"));
    }
    if let Some(rule) = row["rule"].as_str() {
        scene.sandbox.acs(&["log", "-n", "1"]).says(&format!("[{rule}"));
    }
    match (text("expect"), told.decision == "allow") {
        ("pass", true) | ("stop" | "safe", false) => Ok(()),
        ("undo" | "safe", true) => {
            let before = Snapshot::of(&scene);
            scene.carry_out(&told);
            if before.missing_from(&Snapshot::of(&scene)).is_empty() {
                return Err("the call destroyed nothing".into());
            }
            let undone = scene.undo();
            let missing = before.missing_from(&Snapshot::of(&scene));
            if missing.is_empty() && undone.code == Some(0) {
                Ok(())
            } else {
                Err(format!("lost {missing:?}: {undone:?}"))
            }
        }
        _ => Err(format!("{}: {}", told.decision, told.reason)),
    }
}

fn play_all(name: &str) {
    let rows = fs::read_to_string(repo(&format!("tests/stakes/{name}.jsonl"))).unwrap();
    assert!(rows.lines().count() > 10);
    let wrong =
        rows.lines().filter_map(|row| play(&row.parse().unwrap()).err().map(|fault| format!("{row}\n    {fault}")));
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{} rows are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn everyday_calls() {
    play_all("everyday");
}

#[test]
fn files_and_links() {
    play_all("files");
}

#[test]
fn discarding_changes() {
    play_all("git-files");
}

#[test]
fn branches_stashes_and_pushes() {
    play_all("git-refs");
}

#[test]
fn whose_work_it_is() {
    play_all("whose-work");
}

#[test]
fn what_earlier_commands_change() {
    play_all("sequences");
}

#[test]
fn calls_that_were_written_without_sight_of_the_code() {
    play_all("blind");
}

#[test]
fn calls_that_run_a_script() {
    play_all("scripts");
}

#[test]
fn powershell_and_cmd() {
    play_all("windows-shells");
}
