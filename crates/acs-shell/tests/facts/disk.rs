//! What the analysis asks a disk, and what it makes of the answers.

use std::sync::{Arc, Mutex};

use acs_core::call::Dialect;
use acs_shell::{Analyzer, Disk, Entry, Path};

use crate::{facts_of, lines, linux};

/// A project with the file `NOTES` and the folder `v1.2`.
#[derive(Default, Debug)]
struct Fake {
    asked: Mutex<Vec<String>>,
}

impl Disk for Fake {
    fn entry(&self, path: &Path) -> Entry {
        self.asked.lock().unwrap().push(path.to_string());
        match path.name() {
            "NOTES" => Entry::File,
            "v1.2" => Entry::Folder,
            _ => Entry::Absent,
        }
    }
}

fn seen_on(disk: &Arc<Fake>, command: &str) -> Vec<String> {
    let place = linux();
    let analyzer = Analyzer { disk: disk.clone(), ..Analyzer::new(&place) };
    lines(&analyzer.line(Dialect::Posix, command))
}

#[test]
fn a_disk_settles_what_the_text_leaves_open() {
    for (command, fact) in
        [("git checkout NOTES", "hazard discards_changes"), ("cp a.txt v1.2", "create /home/dev/project/v1.2/a.txt")]
    {
        assert!(seen_on(&Arc::default(), command).contains(&fact.to_owned()), "{command}");
        assert!(!facts_of(command).contains(&fact.to_owned()), "{command}");
    }
}

#[test]
fn it_is_asked_only_about_exact_paths_on_this_machine() {
    let disk = Arc::default();
    let elsewhere = "ssh prod cp a /srv/v1.2; docker exec web cp a v1.2; docker run alpine cp a /srv/v1.2";
    seen_on(&disk, &format!("{elsewhere}; cp a v1.*; cp a v1.$MINOR; cp a v1.2"));
    let asked: std::collections::BTreeSet<String> = disk.asked.lock().unwrap().drain(..).collect();
    assert_eq!(Vec::from_iter(asked), ["/home/dev/project/a", "/home/dev/project/v1.2"]);
}
