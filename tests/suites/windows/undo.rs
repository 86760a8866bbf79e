//! Looking at the disk, saving and restoring.

use std::fs;

use acs_config::os;
use serde_json::json;

use crate::{payload, sandbox, verdict};

#[test]
fn a_deleted_folder_comes_back_with_its_own_spelling() {
    let sandbox = sandbox();
    let file = sandbox.write(r"project\Notes\Plan å.md", "mine\r\n");
    assert_eq!(verdict(&sandbox, r"Remove-Item -Recurse .\NOTES"), "pass");
    assert!(os::is_private(&sandbox.layout().saves_dir()).unwrap());
    fs::remove_dir_all(file.parent().unwrap()).unwrap();
    sandbox.acs(&["undo", "--yes"]).exits(0).says("Restored 2 of 2");
    assert_eq!(sandbox.read(&file), "mine\r\n");
    let names: Vec<_> = fs::read_dir(&sandbox.project).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["Notes"]);
}

#[test]
fn an_overwritten_file_comes_back_even_over_a_read_only_one() {
    let sandbox = sandbox();
    let file = sandbox.write(r"project\a.txt", "mine");
    let write = payload(&sandbox, "Write", json!({"file_path": file, "content": "theirs"}));
    sandbox.hook("claude-code", write).exits(0).says("acs undo");
    fs::write(&file, "theirs").unwrap();
    let mut permissions = fs::metadata(&file).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&file, permissions).unwrap();
    sandbox.acs(&["undo", "--yes"]).exits(0);
    assert_eq!(sandbox.read(&file), "mine");
}

#[test]
fn a_pattern_saves_what_it_matches() {
    let sandbox = sandbox();
    let file = sandbox.write(r"project\docs\a.md", "mine");
    sandbox.write(r"project\docs\b.txt", "stays");
    assert_eq!(verdict(&sandbox, r"Remove-Item docs\*.md"), "pass");
    fs::remove_file(&file).unwrap();
    sandbox.acs(&["undo", "--yes"]).exits(0).says("Restored 1 of 1");
    assert_eq!(sandbox.read(&file), "mine");
}
