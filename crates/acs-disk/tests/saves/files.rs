//! Files, links and folders.

use std::fs;
use std::time::{Duration, Instant};

use acs_disk::saves::SaveError;

use crate::scratch::Scratch;

#[test]
fn modes_times_links_and_empty_folders_come_back() {
    let scratch = Scratch::new();
    scratch.sh("mkdir -p d/empty d/locked; printf 'a\\r\\n\\0' >d/.env; chmod 600 d/.env; : >d/run; chmod 755 d/run
        ln -s nowhere d/dangling; ln -s .. d/up; echo x >d/locked/x; chmod 750 d/locked; touch -t 196001010000 d/run");
    let before = scratch.snapshot();
    let id = scratch.call(&scratch.deleted("d"), "rm -r d");
    assert_eq!(scratch.undo(&id), None);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
#[cfg(target_os = "linux")]
fn unicode_and_undecodable_names_come_back() {
    let scratch = Scratch::new();
    scratch.sh(r#"mkdir d; echo 1 >d/日本語; echo 2 >"d/$(printf 'caf\351')"; echo 3 >"d/$(printf 'a\nb')"
        ln -s "$(printf '\377')" d/link; echo 4 >d/$(printf '%0255d' 0)"#);
    let before = scratch.snapshot();
    scratch.undo(&scratch.call(&scratch.deleted("d"), "rm -r d"));
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_fifo_is_never_opened() {
    let scratch = Scratch::new();
    scratch.sh("mkdir d; mkfifo d/pipe; echo x >d/x");
    let id = scratch.call(&scratch.deleted("d"), "rm d/x; mkfifo d/x");
    assert!(scratch.problems(&id).contains("a special file is in its place"));
}

#[test]
fn a_hard_link_is_no_snapshot_and_is_not_written_through() {
    let scratch = Scratch::new();
    scratch.sh("echo old >a; ln a other");
    scratch.undo(&scratch.call(&[scratch.changed("a")], "echo new >a"));
    assert_eq!(scratch.sh("cat a other"), "old\nnew");
}

#[test]
fn a_restore_never_deletes() {
    let scratch = Scratch::new();
    scratch.sh("mkdir d; echo 1 >d/kept; echo 2 >d/file");
    let id = scratch.call(&scratch.deleted("d"), "rm -r d; mkdir -p d/file; echo new >d/new; echo inner >d/file/x");
    assert!(scratch.problems(&id).contains("d/file: a folder is in its place"));
    assert_eq!(scratch.sh("cat d/kept d/new d/file/x"), "1\nnew\ninner");
    scratch.sh("mv d/file d/aside");
    assert_eq!(scratch.latest(), Some(id.clone()));
    scratch.undo(&id);
    assert_eq!(scratch.sh("cat d/file"), "2");
}

#[test]
fn a_link_at_the_path_is_replaced_and_not_followed() {
    let scratch = Scratch::new();
    scratch.sh("echo mine >a; echo outside >../target");
    let reverse = scratch.undo(&scratch.call(&scratch.deleted("a"), "rm a; ln -s ../target a")).unwrap();
    assert_eq!(scratch.sh("test ! -L a; cat a ../target"), "mine\noutside");
    scratch.undo(&reverse);
    assert_eq!(scratch.sh("readlink a"), "../target");
}

#[test]
fn a_link_at_a_parent_is_not_followed() {
    let scratch = Scratch::new();
    scratch.sh("mkdir -p d/e ../outside; echo mine >d/e/a");
    let id = scratch.call(&scratch.deleted("d/e/a"), "rm -r d");
    let compared_earlier = scratch.saves.compare(&id).unwrap();
    scratch.sh("ln -s ../outside d");
    assert!(scratch.problems(&id).contains("is now a link"));
    assert_eq!(scratch.saves.restore(&compared_earlier).unwrap().problems.len(), 1);
    assert_eq!(scratch.sh("ls -A ../outside"), "");
}

#[test]
fn unchanged_files_keep_their_times() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >same; echo 2 >gone; echo 3 >unsaved");
    let id = scratch.call(&[scratch.changed("same"), scratch.changed("gone")], "rm gone; touch same; echo 4 >unsaved");
    let before = scratch.snapshot();
    scratch.undo(&id);
    let mut after = scratch.snapshot();
    after.remove(&scratch.project.join("gone")).unwrap();
    assert_eq!(after, before);
}

#[test]
fn a_file_that_was_deleted_and_made_again_comes_back_and_so_does_the_new_one() {
    let scratch = Scratch::new();
    scratch.sh("echo first >a");
    let id = scratch.call(&[scratch.deleted("a"), vec![scratch.changed("a")]].concat(), "rm a; echo second >a");
    assert_eq!(scratch.latest(), Some(id.clone()));
    let reverse = scratch.undo(&id).unwrap();
    assert_eq!(scratch.sh("cat a"), "first");
    scratch.undo(&reverse);
    assert_eq!(scratch.sh("cat a"), "second");
}

#[test]
fn what_appears_while_the_person_decides_is_not_overwritten() {
    let scratch = Scratch::new();
    scratch.sh("echo old >a");
    let restore = scratch.saves.compare(&scratch.call(&scratch.deleted("a"), "rm a")).unwrap();
    scratch.sh("echo new >a");
    assert_eq!(scratch.saves.restore(&restore).unwrap().problems.len(), 1);
    assert_eq!(scratch.sh("cat a; ls -A"), "new\na");
}

#[test]
fn nothing_is_overwritten_that_cannot_be_saved() {
    let scratch = Scratch::with("undo_total_size = \"20KiB\"");
    scratch.sh("echo old >a");
    let id = scratch.call(&[scratch.changed("a")], "head -c 30000 /dev/zero >a");
    let before = scratch.snapshot();
    let error = scratch.saves.restore(&scratch.saves.compare(&id).unwrap()).unwrap_err();
    assert!(matches!(error, SaveError::StoreFull { .. }), "{error}");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn what_cannot_be_read_fails_the_save_and_is_named() {
    let scratch = Scratch::new();
    // A loop of links stops root too, which a mode does not.
    scratch.sh("echo 1 >a; ln -s loop loop");
    let items = [scratch.changed("a"), scratch.changed("loop/file")];
    for error in [scratch.try_save(&items).unwrap_err(), scratch.saves.check(&items).unwrap_err()] {
        assert!(error.to_string().contains("loop/file cannot be read"), "{error}");
    }
    assert!(scratch.ids().is_empty());
}

#[test]
fn ten_thousand_small_files_are_saved_quickly() {
    let scratch = Scratch::new();
    for number in 0..10_000 {
        fs::write(scratch.project.join(number.to_string()), "some text").unwrap();
    }
    let items = scratch.deleted("");
    let began = Instant::now();
    scratch.save(&items);
    println!("saved in {:?}", began.elapsed());
    assert!(began.elapsed() < Duration::from_secs(10));
}
