//! Moves, which are recorded and not copied.

use std::os::unix::fs::MetadataExt;

use acs_disk::saves::Item;

use crate::scratch::Scratch;

/// With the files `a`, `c` and `d/x`, undoing `script` must bring back all, and a second undo must do nothing.
#[track_caller]
fn comes_back(items: impl Fn(&Scratch) -> Vec<Item>, script: &str) {
    let scratch = Scratch::new();
    scratch.sh("echo A >a; echo C >c; mkdir d; echo X >d/x");
    let before = scratch.snapshot();
    let id = scratch.save(&items(&scratch));
    assert_eq!(scratch.latest(), None);
    scratch.sh(script);
    assert_eq!(scratch.latest(), Some(id.clone()));
    for _ in 0..2 {
        scratch.undo(&id);
        assert_eq!(scratch.snapshot(), before);
    }
}

#[test]
fn a_folder_is_renamed_back() {
    comes_back(|it| vec![it.moved("d", "e")], "mv d e");
}

#[test]
fn a_name_that_is_used_again() {
    comes_back(|it| vec![it.moved("a", "b"), it.moved("c", "a")], "mv a b; mv c a");
    comes_back(|it| vec![it.moved("a", "b"), it.changed("a"), it.moved("c", "a")], "mv a b; mv c a");
}

#[test]
fn a_swap() {
    comes_back(|it| vec![it.moved("a", "t"), it.moved("c", "a"), it.moved("t", "c")], "mv a t; mv c a; mv t c");
}

#[test]
fn a_move_over_a_file() {
    comes_back(|it| vec![it.changed("c"), it.moved("a", "c")], "mv a c");
    comes_back(|it| vec![it.moved("a", "c"), it.changed("c")], "mv a c");
}

#[test]
fn a_move_and_then_a_loss_under_the_new_name() {
    comes_back(|it| vec![it.moved("a", "b"), it.changed("b")], "mv a b; rm b");
    comes_back(|it| vec![it.moved("d", "e"), it.changed("e/x")], "mv d e; echo new >e/x");
    comes_back(|it| vec![it.changed("c"), it.moved("a", "c"), it.changed("c")], "mv a c; rm c");
}

#[test]
fn a_move_into_a_folder_that_then_moves() {
    comes_back(|it| vec![it.moved("a", "d/a"), it.moved("d", "e")], "mv a d; mv d e");
}

#[test]
fn undoing_a_move_over_a_file_can_be_undone() {
    let scratch = Scratch::new();
    scratch.sh("echo new >new; echo old >old");
    let id = scratch.call(&[scratch.changed("old"), scratch.moved("new", "old")], "mv new old");
    scratch.undo(&scratch.undo(&id).unwrap());
    assert_eq!(scratch.sh("ls; cat old"), "old\nnew");
}

#[test]
fn a_file_that_took_the_old_name_is_saved_and_replaced() {
    let scratch = Scratch::new();
    scratch.sh("echo mine >config");
    let id = scratch.call(&[scratch.moved("config", "backup")], "mv config backup; echo template >config");
    let reverse = scratch.undo(&id).unwrap();
    assert_eq!(scratch.sh("ls; cat config"), "config\nmine");
    scratch.undo(&reverse);
    assert_eq!(scratch.sh("cat config backup"), "template\nmine");
}

#[test]
fn a_taken_name_or_a_lost_destination_is_named() {
    let scratch = Scratch::new();
    scratch.sh("echo A >a");
    let id = scratch.call(&[scratch.moved("a", "b")], "mv a b; mkdir a; echo other >a/x");
    assert!(scratch.problems(&id).contains("something else has its old name"));
    assert_eq!(scratch.sh("cat a/x b; rm -r a b"), "other\nA");
    assert!(scratch.problems(&id).contains("it is gone"));
}

#[test]
fn a_move_to_another_disk_is_copied_back() {
    let scratch = Scratch::new();
    let Ok(other) = tempfile::tempdir_in("/dev/shm") else { return };
    if other.path().metadata().unwrap().dev() == scratch.project.metadata().unwrap().dev() {
        return;
    }
    scratch.sh("mkdir -p d/e; echo X >d/e/x; ln -s e d/link; echo F >f");
    let before = scratch.snapshot();
    let to = other.path().canonicalize().unwrap().display().to_string();
    let items = ["d", "f"].map(|name| scratch.moved(name, &format!("{to}/{name}")));
    scratch.undo(&scratch.call(&items, &format!("mv d f {to}")));
    assert_eq!(scratch.sh(&format!("ls {to}")), "d");
    assert_eq!(scratch.snapshot(), before);
}
