//! The limits, and the folder of saves.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::{Duration, Instant};

use acs_disk::saves::{Call, ReadError, SaveError};

use crate::scratch::{self, Scratch, agents};

#[test]
fn a_call_over_a_limit_is_not_saved_in_part() {
    let scratch = Scratch::with("undo_call_size = \"1KiB\"\nundo_call_files = 2");
    scratch.sh("head -c 2048 /dev/zero >big; mkdir d; touch d/1 d/2 d/3");
    let refusal = |name| scratch.try_save(&scratch.deleted(name)).unwrap_err().to_string();
    assert_eq!(refusal("big"), "it is 2 KiB, over the 1 KiB that one call may save (undo_call_size)");
    assert_eq!(refusal("d"), "it is 3 files, over the 2 that one call may save (undo_call_files)");
    let late = scratch.saves.save(&Call::default(), &scratch.deleted("d/1"), Instant::now());
    assert!(matches!(late, Err(SaveError::OutOfTime)));
    scratch.saves.check(&scratch.deleted("d/1")).unwrap();
    assert!(!scratch.store().exists());
}

#[test]
fn a_growing_file_cannot_pass_the_limit() {
    let scratch = Scratch::with("undo_call_size = \"4MiB\"");
    let log = File::create(scratch.project.join("log")).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            for step in 0..128 {
                log.set_len(step << 16).unwrap();
                thread::sleep(Duration::from_micros(300));
            }
        });
        while scratch.try_save(&[agents(scratch.changed("log"))]).is_ok() {}
    });
    for id in scratch.ids() {
        assert!(scratch.store().join(id).join("contents").metadata().unwrap().len() <= 4 << 20);
    }
}

#[test]
fn the_last_of_the_disk_is_left_free() {
    let scratch = Scratch::with("undo_min_free = \"100000TiB\"");
    scratch.sh("echo 1 >a");
    assert!(matches!(scratch.try_save(&scratch.deleted("a")), Err(SaveError::DiskFull { .. })));
}

#[test]
fn a_full_store_drops_the_agents_oldest_work_and_never_the_users() {
    let scratch = Scratch::with("undo_total_size = 35000");
    scratch.sh("head -c 10000 /dev/zero >a; head -c 30000 /dev/zero >big");
    let users = scratch.save(&[scratch.changed("a")]);
    let [_, newer] = [(); 2].map(|()| scratch.save(&[agents(scratch.changed("a"))]));
    let last = scratch.save(&[scratch.changed("a")]);
    let kept = [last, newer, users];
    assert_eq!(scratch.ids(), kept);
    assert!(scratch.try_save(&[scratch.changed("big")]).unwrap_err().to_string().contains("`acs undo --drop`"));
    assert_eq!(scratch.ids(), kept);
    for id in [&kept[0], &kept[2]] {
        scratch.saves.remove(id).unwrap();
    }
    scratch.save(&[scratch.changed("big")]);
}

#[test]
fn copies_are_private() {
    let scratch = Scratch::new();
    scratch.sh("echo SECRET=1 >.env");
    let id = scratch.save(&scratch.deleted(".env"));
    scratch.saves.mark(&id, acs_disk::saves::Progress::Ran).unwrap();
    for path in scratch::walk(&scratch.store()) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display());
    }
    scratch.saves.remove(&id).unwrap();
    assert_eq!(scratch.sh("grep -rl SECRET ../.local || true"), "");
}

#[test]
fn damage_is_named_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.sh("echo aaaa >a; echo bbbb >b");
    let id = scratch.call(&[scratch.changed("a"), scratch.changed("b")], "echo new >a; rm b");
    let folder = scratch.store().join(&id);
    fs::write(folder.join("contents"), "aXaa\nbbbb\n").unwrap();
    assert!(scratch.problems(&id).contains("/a: its saved copy is damaged"));
    assert_eq!(scratch.sh("cat a b; ls -A"), "new\nbbbb\na\nb");

    let manifest = fs::read(folder.join("manifest.jsonl")).unwrap();
    fs::write(folder.join("manifest.jsonl"), &manifest[..manifest.len() - 9]).unwrap();
    assert!(scratch.problems(&id).contains("damaged"));
    assert!(!scratch.saves.remove_if_unchanged(&id).unwrap());
}

#[test]
fn old_saves_expire_but_not_those_of_a_later_release() {
    let scratch = Scratch::with("undo_keep = \"0s\"");
    scratch.sh("echo 1 >a");
    let [_, newer] = [(); 2].map(|()| scratch.save(&scratch.deleted("a")));
    scratch::saves(&scratch.home, "").expire().unwrap();
    assert_eq!(scratch.ids().len(), 2);
    fs::write(scratch.store().join(&newer).join("manifest.jsonl"), "{\"format\":2}\n").unwrap();
    scratch.saves.expire().unwrap();
    assert!(matches!(scratch.saves.compare(&newer), Err(ReadError::Newer { format: 2, .. })));
    assert_eq!(scratch.ids(), [newer]);
}

#[test]
fn a_killed_save_is_cleared_away_and_a_live_one_is_not() {
    let scratch = Scratch::new();
    let [killed, live] = ["unfinished_1", "unfinished_2"].map(|name| scratch.store().join(name));
    for folder in [&killed, &live] {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("contents"), "half").unwrap();
    }
    let writer = File::open(live.join("contents")).unwrap();
    writer.lock().unwrap();
    assert!(scratch.ids().is_empty());
    scratch.saves.expire().unwrap();
    assert!(!killed.exists());
    assert!(live.exists());
}

#[test]
fn a_lock_that_is_never_released_stops_no_save() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a");
    scratch.save(&scratch.deleted("a"));
    let frozen = File::open(scratch.store().join("total")).unwrap();
    frozen.lock().unwrap();
    scratch.save(&scratch.deleted("a"));
    assert_eq!(scratch.ids().len(), 2);
}

#[test]
fn several_instances_share_the_folder() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..10 {
                    scratch::saves(&scratch.home, "").expire().unwrap();
                    scratch.save(&[agents(scratch.changed("a"))]);
                }
            });
        }
    });
    assert_eq!(scratch.ids().len(), 40);
}

#[test]
fn an_id_names_nothing_outside_the_folder() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 >a");
    let id = scratch.save(&scratch.deleted("a"));
    for id in ["", "..", &format!("{id}/../../../../../../project")] {
        scratch.saves.remove(id).unwrap();
    }
    assert_eq!(scratch.sh("cat a"), "1");
    assert_eq!(scratch.ids(), [id]);
}
