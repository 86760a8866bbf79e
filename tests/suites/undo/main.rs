//! `acs undo`, with no Guardian running. What a restore does to files and Git is tested in `acs-disk`.

use std::fs;
use std::time::{Duration, Instant};

use acs_config::Config;
use acs_disk::saves::{Call, Fate, Item, Saves, Thing};
use acs_tests::{Sandbox, bin, run};

const CONFIG: &str = "[guardian]\nundo_min_free = 0\n";

/// Writes `text` to a file of the project, saves it as the Guardian would, and deletes it. Returns the save's id.
fn lose(sandbox: &Sandbox, name: &str, text: &str) -> String {
    let config = Config::parse(CONFIG, &sandbox.config(CONFIG), &sandbox.home).unwrap();
    let path = sandbox.write(sandbox.project.join(name), text);
    let project = sandbox.project.clone();
    let call = Call { summary: format!("rm {name}"), tool: "Bash".into(), project, session_id: "s".into() };
    let item =
        Item { thing: Thing::Entry { path: path.clone(), fate: Fate::Deleted, committed: None }, is_users: true };
    let id = Saves::of(&config).save(&call, &[item], Instant::now() + Duration::from_secs(60)).unwrap();
    fs::remove_file(path).unwrap();
    id
}

#[test]
fn it_shows_asks_restores_and_records() {
    let sandbox = Sandbox::new();
    let file = sandbox.project.join("notes.txt");
    let id = lose(&sandbox, "notes.txt", "mine");
    sandbox.acs(&["undo"]).exits(1).says("rm notes.txt").says("--yes");
    run(sandbox.command(bin("acs")).arg("undo"), "n\n").exits(1).says("Nothing was restored");
    assert!(!file.exists());
    run(sandbox.command(bin("acs")).arg("undo"), "y\n").exits(0).says("Restored 1 of 1");
    assert_eq!(sandbox.read(file), "mine");
    sandbox.acs(&["undo", "--yes"]).exits(1).says("nothing to undo");
    sandbox.acs(&["undo", &id]).exits(0).says("already as it was saved");
    sandbox.acs(&["log"]).exits(0).says(&format!("restored {id}  rm notes.txt"));
    sandbox.acs(&["verify"]).exits(0);
}

#[test]
fn it_prints_the_command_that_reverses_it() {
    let sandbox = Sandbox::new();
    let id = lose(&sandbox, "a", "first");
    let file = sandbox.write(sandbox.project.join("a"), "second");
    let printed = sandbox.acs(&["undo", &id, "--yes"]).exits(0).says("overwrite").stdout;
    assert_eq!(sandbox.read(&file), "first");
    let reverse = printed.split("`acs undo ").nth(1).unwrap().split('`').next().unwrap();
    sandbox.acs(&["undo", reverse, "--yes"]).exits(0);
    assert_eq!(sandbox.read(&file), "second");
}

#[test]
fn what_cannot_come_back_is_named_and_is_no_success() {
    let sandbox = Sandbox::new();
    lose(&sandbox, "a", "mine");
    fs::create_dir(sandbox.project.join("a")).unwrap();
    sandbox.acs(&["undo", "--yes"]).exits(1).says("a folder is in its place");
}

#[test]
fn a_broken_store_stops_no_restore() {
    let sandbox = Sandbox::new();
    lose(&sandbox, "a", "mine");
    fs::create_dir(sandbox.layout().store()).unwrap();
    sandbox.acs(&["undo", "--yes"]).exits(0).says("not in the record");
    assert_eq!(sandbox.read(sandbox.project.join("a")), "mine");
}

#[test]
fn saves_are_listed_and_dropped() {
    let sandbox = Sandbox::new();
    sandbox.acs(&["undo", "--list"]).exits(0).says("Nothing is saved");
    let [first, second] = ["a", "b"].map(|name| lose(&sandbox, name, "text"));
    sandbox.acs(&["undo", "--list"]).exits(0).says(&first).says("rm b").says(sandbox.project.to_str().unwrap());
    let listed = || sandbox.acs(&["undo", "--list", "--json"]).exits(0).json_lines();
    assert_eq!(listed()[0]["id"], second);
    assert_eq!(listed()[1]["call"], "rm a");

    sandbox.acs(&["undo", "--drop"]).exits(2);
    sandbox.acs(&["undo", "--drop", &first, "sav_0"]).exits(2).says("there is no save sav_0");
    sandbox.acs(&["undo", "--older-than", "1d"]).exits(0);
    assert_eq!(listed().len(), 2);
    sandbox.acs(&["undo", "--drop", &first]).exits(0);
    sandbox.acs(&["undo", &first]).exits(2);
    sandbox.acs(&["undo", "--drop", "--older-than", "0s"]).exits(0);
    assert!(listed().is_empty());
    sandbox.acs(&["log"]).exits(0).says(&format!("dropped  {second}"));
}

#[test]
#[cfg(unix)]
fn names_stay_text_in_the_terminal() {
    let sandbox = Sandbox::new();
    lose(&sandbox, "a\u{1b}[2J\nb", "text");
    for args in [["undo", "--list"], ["undo", "--yes"]] {
        let printed = sandbox.acs(&args).exits(0).stdout;
        assert!(!printed.contains('\u{1b}') && !printed.contains("\nb"), "{printed}");
    }
}
