//! The tree that IT packages.

use std::fs;
use std::path::{Path, PathBuf};

use acs_tests::{Ran, Sandbox, bin, run};
use serde_json::Value;

use crate::{chmod, json, mode, tree};

const DROP_IN: &str = "etc/claude-code/managed-settings.d/50-acs.json";

fn root(sandbox: &Sandbox) -> PathBuf {
    sandbox.root().join("tree")
}

/// Runs under a strict umask, as root's often is.
fn managed(sandbox: &Sandbox, verb: &str, args: &[&str]) -> Ran {
    let mut command = sandbox.command("sh");
    command.args(["-c", "umask 077 && exec \"$@\"", "sh"]).arg(bin("acs"));
    run(command.args([verb, "--managed", "--root"]).arg(root(sandbox)).args(args), "")
}

#[test]
fn the_tree_is_whole_readable_and_names_only_the_targets_paths() {
    let sandbox = Sandbox::new();
    let root = root(&sandbox);
    let home = tree(&sandbox.home);
    let ran = managed(&sandbox, "install", &[])
        .exits(0)
        .says("allowManagedHooksOnly")
        .says("rewrite a call")
        .says("not trusted");
    assert_eq!(tree(&sandbox.home), home);

    let files = tree(&root);
    assert_eq!(files.keys().filter(|path| path.parent() == Some(Path::new("usr/local/bin"))).count(), 8);
    for (path, bytes) in &files {
        let is_setting = path.starts_with("etc") && bytes.is_some();
        assert_eq!(mode(&root.join(path)), if is_setting { 0o644 } else { 0o755 }, "{path:?}");
        if is_setting {
            assert!(!sandbox.read(root.join(path)).contains(sandbox.root().to_str().unwrap()), "{path:?}");
        }
    }
    let pasted = ran.stdout.lines().find(|line| line.contains("PreSkillShellCommand")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(pasted).unwrap(), json(&sandbox, root.join(DROP_IN)));

    managed(&sandbox, "install", &[]).exits(0);
    assert!(tree(&root) == files, "a second install changed the tree");
    managed(&sandbox, "uninstall", &[]).exits(0);
    let left: Vec<_> = tree(&root.join("etc")).into_iter().filter_map(|(path, bytes)| bytes.and(Some(path))).collect();
    assert_eq!(left, [Path::new("acs/config.toml")]);
}

#[test]
fn a_flag_leaves_the_lock_on_other_hooks_out() {
    let sandbox = Sandbox::new();
    let lock = || json(&sandbox, root(&sandbox).join(DROP_IN)).get("allowManagedHooksOnly").cloned();
    managed(&sandbox, "install", &["claude-code"]).exits(0);
    assert_eq!(lock(), Some(Value::Bool(true)));
    managed(&sandbox, "install", &["claude-code", "--allow-other-hooks"]).exits(0).says("other hooks stay on");
    assert_eq!(lock(), None);
}

#[test]
fn what_it_had_set_before_survives_install_an_edit_and_uninstall() {
    let sandbox = Sandbox::new();
    let theirs = "allow_managed_hooks_only = true\n\n[features]\nhooks = false # for now\n";
    let file = sandbox.write(root(&sandbox).join("etc/codex/requirements.toml"), theirs);
    managed(&sandbox, "install", &["codex", "--allow-other-hooks"]).exits(0);
    assert_eq!(sandbox.read(&file), theirs.replace("false", "true"));
    sandbox.write(&file, format!("# edited\n{}", sandbox.read(&file)));
    managed(&sandbox, "uninstall", &[]).exits(0);
    assert_eq!(sandbox.read(&file), format!("# edited\n{theirs}"));
}

#[test]
fn a_remote_guardians_key_is_checked_and_shipped() {
    let sandbox = Sandbox::new();
    let mut served = sandbox.serve(&[]);
    let url = served.url.clone();
    let root = root(&sandbox);
    let stage = |key: &str| {
        let key = sandbox.key(key).1;
        let remote = ["--guardian", &url, "--key-id", "test", "--secret-file", key.to_str().unwrap()];
        managed(&sandbox, "install", &[&remote[..], &["cursor"]].concat())
    };
    stage("other").exits(1);
    assert!(!root.exists());
    stage("test").exits(0).says("every user must be able to read");
    assert_eq!(fs::read(root.join("etc/acs/hmac.key")).unwrap(), fs::read(sandbox.key("test").1).unwrap());
    assert!(sandbox.read(root.join("etc/acs/config.toml")).contains("secret_file = \"/etc/acs/hmac.key\""));
    served.kill();
    stage("test").exits(0).says("unchecked");
}

#[test]
fn nothing_is_written_outside_the_tree() {
    for link in ["etc/cursor", "etc/acs", "usr/local"] {
        let sandbox = Sandbox::new();
        let link = root(&sandbox).join(link);
        let outside = sandbox.root().join("outside");
        for folder in [link.parent().unwrap(), &outside] {
            fs::create_dir_all(folder).unwrap();
        }
        std::os::unix::fs::symlink(&outside, link).unwrap();
        managed(&sandbox, "install", &["cursor"]).says("leads out of");
        assert!(tree(&outside).is_empty());
    }
    managed(&Sandbox::new(), "install", &["cursor", "--bin-dir", "/../bin"]).exits(2).says("leads out of");
}

#[test]
fn a_file_that_users_cannot_read_is_warned_of() {
    let sandbox = Sandbox::new();
    chmod(&sandbox.write(root(&sandbox).join("etc/cursor/hooks.json"), "{}"), 0o600);
    managed(&sandbox, "install", &["cursor"]).exits(0).says("gates no one else");
}
