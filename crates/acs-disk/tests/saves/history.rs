//! Which save a plain `acs undo` takes.

use acs_disk::saves::Progress;

use crate::scratch::Scratch;

#[test]
fn each_undo_walks_further_back_and_then_offers_its_own_save() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a");
    for text in ["2", "3"] {
        // Each call is delivered twice.
        scratch.save(&[scratch.changed("a")]);
        scratch.call(&[scratch.changed("a")], &format!("echo {text} >a"));
    }
    for expected in ["2", "1", "2"] {
        scratch.undo(&scratch.latest().unwrap());
        assert_eq!(scratch.sh("cat a"), expected);
    }
}

#[test]
fn a_call_that_never_ran_is_not_offered_even_after_an_undo() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a; echo 1 >b");
    let oldest = scratch.call(&scratch.deleted("b"), "rm b");
    let ran = scratch.call(&[scratch.changed("a")], "echo 2 >a");
    scratch.save(&[scratch.changed("a")]);
    assert_eq!(scratch.latest(), Some(ran.clone()));
    scratch.undo(&ran);
    assert_eq!(scratch.latest(), Some(oldest));
}

#[test]
fn an_edit_is_no_sign_that_a_delete_ran() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a");
    let id = scratch.call(&scratch.deleted("a"), "echo 2 >>a");
    assert_eq!(scratch.latest(), None);
    scratch.saves.mark(&id, Progress::Ran).unwrap();
    assert_eq!(scratch.latest(), Some(id));
}

#[test]
fn an_asked_call_ran_only_if_all_of_the_users_work_differs() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a; echo 1 >b");
    let id = scratch.call(&[scratch.changed("a"), scratch.changed("b")], "echo 2 >a");
    scratch.saves.mark(&id, Progress::Asked).unwrap();
    assert_eq!(scratch.latest(), None);
    scratch.sh("rm b");
    assert_eq!(scratch.latest(), Some(id));
}

#[test]
fn another_projects_save_is_never_taken() {
    let scratch = Scratch::new();
    scratch.sh("mkdir sub ../project-2; echo 1 >a");
    scratch.call(&scratch.deleted("a"), "rm a");
    let is_offered = |folder: &str| scratch.saves.latest(&scratch.home.join(folder)).unwrap().is_some();
    assert!(is_offered("project/sub"));
    assert!(!is_offered("project-2"));
    assert!(!is_offered(""));
}

#[test]
fn a_project_inside_the_same_repository_counts() {
    let mut scratch = Scratch::repository("");
    let top = scratch.project.clone();
    scratch.sh("mkdir web; echo 1 >web/a");
    scratch.project.push("web");
    scratch.call(&scratch.deleted("a"), "rm a");
    assert!(scratch.saves.latest(&top).unwrap().is_some());
}

#[test]
fn only_an_unchanged_save_is_removed_as_unused() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a; echo 1 >b");
    let unused = scratch.save(&scratch.deleted("a"));
    let used = scratch.call(&scratch.deleted("b"), "echo 2 >b");
    assert!(scratch.saves.remove_if_unchanged(&unused).unwrap());
    assert!(!scratch.saves.remove_if_unchanged(&used).unwrap());
    assert!(scratch.saves.mark(&unused, Progress::Ran).is_err());
    assert_eq!(scratch.ids(), [used]);
}
