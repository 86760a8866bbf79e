//! For random trees and destructive calls, a pass followed by an undo restores every byte that was not rebuildable.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use fastrand::Rng;

use crate::scene::Scene;
use crate::snapshot::Snapshot;

const SEED: u64 = 16;
const ROUNDS: u64 = 60;
const FOLDERS: [&str; 6] = ["src", "src/deep", "docs", "my notes", "uploads", "dist"];
const NAMES: [&str; 7] = ["a.py", "b.py", "naïve plan.md", ".hidden", "dev.db", "[id].tsx", "-rf"];
const MODES: [u32; 4] = [0o644, 0o600, 0o755, 0o640];

/// `F` and `G` stand for files, and `D` and `E` for folders.
const COMMANDS: [&str; 20] = [
    "rm -f F",
    "rm -rf D",
    "rm -rf D/*",
    "rm -f D/*.py",
    "find D -name '*.py' -delete",
    "find D -type f | grep py | xargs -d '\\n' rm -f",
    "echo new > F",
    "sed -i s/a/b/ F",
    "truncate -s 1 F",
    "cp F G",
    "cp -r D/. E",
    "mv F G",
    "mv F D",
    "mv D moved",
    "mv F t.tmp && rm t.tmp",
    "ln -sf ../README.md F",
    "git checkout -q -- .",
    "git reset -q --hard",
    "git clean -fdxq",
    "git rm -rqf D",
];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Writes some files, and returns their names.
fn scatter(scene: &Scene, random: &mut Rng) -> Vec<String> {
    let mut written = Vec::new();
    for _ in 0..random.usize(4..10) {
        let name = format!("{}/{}", pick(random, &FOLDERS), pick(random, &NAMES));
        let path = scene.sandbox.project.join(&name);
        if path.is_symlink() {
            continue;
        }
        if !path.exists() && random.u8(..8) == 0 {
            symlink(pick(random, &["../README.md", "nowhere"]), &path).unwrap();
        } else {
            let bytes: Vec<u8> = (0..random.usize(..300)).map(|_| random.u8(..)).collect();
            fs::write(&path, bytes).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(MODES[random.usize(..MODES.len())])).unwrap();
        }
        written.push(name);
    }
    written
}

fn command(random: &mut Rng, files: &[String]) -> String {
    let mut command = String::new();
    for character in pick(random, &COMMANDS).chars() {
        match character {
            'F' | 'G' => command += &format!("'{}'", files[random.usize(..files.len())]),
            'D' | 'E' => command += &format!("'{}'", pick(random, &FOLDERS)),
            other => command.push(other),
        }
    }
    command
}

#[test]
fn a_pass_and_an_undo_lose_nothing() {
    let mut undone = 0;
    for seed in SEED..SEED + ROUNDS {
        let mut random = Rng::with_seed(seed);
        let scene = Scene::new("mkdir -p src/deep docs 'my notes' uploads dist", "");
        let mut files = scatter(&scene, &mut random);
        scene.sh("git add -A; git commit -qm more");
        // The files change while a call runs, so that they are the agent's, or between two, so that they are not.
        let running = random.bool().then(|| scene.judge("true"));
        scene.sh("sleep 0.02");
        files.extend(scatter(&scene, &mut random));
        scene.sh(pick(&mut random, &["true", "git add src"]));
        if let Some(running) = running {
            scene.carry_out(&running);
        }

        let commands: Vec<String> = (0..random.usize(1..3)).map(|_| command(&mut random, &files)).collect();
        let line = commands.join("; ");
        let told = scene.judge(&line);
        if told.decision != "allow" {
            continue;
        }
        let before = Snapshot::of(&scene);
        scene.carry_out(&told);
        if before.missing_from(&Snapshot::of(&scene)).is_empty() {
            continue;
        }
        let ran = scene.undo();
        let missing = before.missing_from(&Snapshot::of(&scene));
        assert!(missing.is_empty(), "seed {seed}: `{line}` lost {missing:?}: {ran:#?}");
        undone += 1;
    }
    assert!(undone > ROUNDS / 3, "only {undone} calls were undone");
}
