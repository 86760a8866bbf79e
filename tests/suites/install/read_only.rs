//! Settings that are a link into a read-only store, as Nix's Home Manager makes them.

use std::fs;
use std::os::unix::fs::symlink;

use acs_tests::{Ran, Sandbox, bin, run, skip};

use crate::{CLAUDE, bin_dir};

/// Installs while `~/store` is mounted read-only, in a namespace of its own.
fn install(sandbox: &Sandbox) -> Ran {
    let script = r#"mount --bind -o ro ~/store ~/store && exec "$@""#;
    let mut command = sandbox.command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]).arg(bin("acs"));
    run(command.args(["install", "claude-code", "--bin-dir"]).arg(bin_dir()), "")
}

#[test]
fn the_fragment_to_add_is_printed_and_is_then_enough() {
    let sandbox = Sandbox::new();
    if run(sandbox.command("unshare").args(["--map-root-user", "--mount", "true"]), "").code != Some(0) {
        return skip("user namespaces");
    }
    let source = sandbox.write("store/settings.json", "{}");
    fs::create_dir(sandbox.home.join(".claude")).unwrap();
    symlink(&source, sandbox.home.join(CLAUDE)).unwrap();

    let ran = install(&sandbox).exits(1).says("which is read-only").says("Home Manager");
    assert!(!ran.stderr.contains("os error"), "{ran:?}");
    let fragment = ran.stdout.lines().find(|line| line.contains("PreToolUse")).unwrap();
    fs::write(&source, fragment).unwrap();
    install(&sandbox).exits(0).says("already wired");
}
