//! `acs install`, `uninstall` and `doctor`, driven as users and IT drive them.

mod codex;
mod doctor;
mod edges;
mod examples;
mod flags;
mod managed;
mod real_hosts;
mod remote;
mod settings;
mod user;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use acs_tests::{Ran, Sandbox, bin, run};
use serde_json::Value;

const CLAUDE: &str = ".claude/settings.json";

/// Each host, and the user's file that holds its hook.
const HOSTS: [(&str, &str); 6] = [
    ("claude-code", CLAUDE),
    ("cursor", ".cursor/hooks.json"),
    ("opencode", ".config/opencode/plugins/acs.js"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("copilot", ".copilot/hooks/acs.json"),
];

fn bin_dir() -> PathBuf {
    bin("acs").parent().unwrap().canonicalize().unwrap()
}

/// An install that wires the programs where they were built, which spares each test a copy.
fn installer(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(bin("acs"));
    command.arg("install").arg("--bin-dir").arg(bin_dir());
    command
}

fn install(sandbox: &Sandbox, args: &[&str]) -> Ran {
    run(installer(sandbox).args(args), "")
}

fn json(sandbox: &Sandbox, path: impl AsRef<Path>) -> Value {
    serde_json::from_str(sandbox.read(path).trim_start_matches('\u{feff}')).unwrap()
}

fn edit(sandbox: &Sandbox, path: &str, change: impl FnOnce(&mut Value)) {
    let mut settings = json(sandbox, path);
    change(&mut settings);
    sandbox.write(path, format!("{settings:#}"));
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Every file under `root` by its relative path; a folder has no bytes.
fn tree(root: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
            found.insert(path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).ok());
            pending.extend(path.is_dir().then_some(path));
        }
    }
    found
}
