//! Random calls that move, delete and write.

use std::fs;
use std::path::Path;

use acs_disk::saves::{Fate, Item, Thing};

use crate::scratch::{self, Scratch, users};

const FOLDERS: [&str; 3] = ["d", "e", "f"];
const FILES: [&str; 7] = ["a", "b", "c", "d/a", "d/b", "e/a", "f/a"];

fn fill(project: &Path) {
    for name in ["a", "b", "d/a", "d/b", "e/a"] {
        fs::create_dir_all(project.join(name).parent().unwrap()).unwrap();
        fs::write(project.join(name), name).unwrap();
    }
}

/// Runs the call of `seed` in `place`, and returns its items as if that were `project`.
fn run(seed: u64, place: &Path, project: &Path) -> Vec<Item> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut things = Vec::new();
    let entry = |name: &Path, fate| Thing::Entry { path: project.join(name), fate, committed: None };
    for step in 0..random.usize(1..7) {
        let names: &[&str] = if random.u8(..3) == 0 { &FOLDERS } else { &FILES };
        let [one, other] = [(); 2].map(|()| Path::new(random.choice(names).unwrap()));
        let is_taken = place.join(other).exists();
        match random.u8(..4) {
            0 if place.join(one).exists() => {
                for path in scratch::walk(&place.join(one)).iter().rev() {
                    things.push(entry(path.strip_prefix(place).unwrap(), Fate::Deleted));
                    fs::remove_file(path).or_else(|_| fs::remove_dir(path)).unwrap();
                }
            }
            1 if names == FILES && fs::write(place.join(other), step.to_string()).is_ok() => {
                things.extend(is_taken.then(|| entry(other, Fate::Changed)));
            }
            2 | 3 if one != other && fs::rename(place.join(one), place.join(other)).is_ok() => {
                things.extend(is_taken.then(|| entry(other, Fate::Changed)));
                things.push(Thing::Move { from: project.join(one), to: project.join(other) });
            }
            _ => {}
        }
    }
    things.into_iter().map(users).collect()
}

#[test]
fn every_file_comes_back() {
    // The later seeds move a file out of a folder that is itself moved or deleted.
    for seed in (0..400).chain([639, 1405, 1477, 1546, 2845]) {
        let scratch = Scratch::new();
        let rehearsal = scratch.home.join("rehearsal");
        fill(&rehearsal);
        fill(&scratch.project);
        let before = scratch.snapshot();
        let items = run(seed, &rehearsal, &scratch.project);
        let id = scratch.save(&items.iter().cloned().map(scratch::agents).collect::<Vec<_>>());
        run(seed, &scratch.project, &scratch.project);
        let problems = scratch.problems(&id);
        let after = scratch.snapshot();
        let missing: Vec<_> = before.keys().filter(|path| after.get(*path) != before.get(*path)).collect();
        assert!(missing.is_empty() && problems.is_empty(), "seed {seed}: {missing:?} {problems} {items:#?}");
    }
}
