//! The local Guardian's life.

use acs_config::{local, os};

use crate::{sandbox, verdict};

/// The hook's output is read to its end, so this also hangs if the Guardian keeps the hook's pipes.
#[test]
fn the_first_hook_starts_it_and_later_ones_find_it() {
    let sandbox = sandbox();
    let pids = || local::instances(&sandbox.layout()).iter().map(|running| running.pid).collect::<Vec<_>>();
    assert_eq!(verdict(&sandbox, "Get-Date"), "pass");
    let first = pids();
    assert_eq!(first.len(), 1);
    let denied = verdict(&sandbox, "Remove-Item -Recurse -Force $HOME");
    assert!(denied.starts_with("deny") && denied.contains("files.system"), "{denied}");
    assert_eq!(pids(), first);

    sandbox.acs(&["guardian", "stop"]).exits(0);
    assert!(pids().is_empty());
    assert_eq!(verdict(&sandbox, "Get-Date"), "pass");
    sandbox.acs(&["log"]).exits(0).says("Remove-Item");
    sandbox.acs(&["verify"]).exits(0);
    for path in [sandbox.layout().key_file(), sandbox.layout().store()] {
        assert!(os::is_private(&path).unwrap(), "{path:?}");
    }
}

#[test]
fn hooks_that_start_together_share_one() {
    let sandbox = sandbox();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(verdict(&sandbox, "Get-Date"), "pass"));
        }
    });
    assert_eq!(local::instances(&sandbox.layout()).len(), 1);
}

#[test]
fn a_changed_config_replaces_it() {
    let sandbox = sandbox();
    let pid = || local::instances(&sandbox.layout())[0].pid;
    assert_eq!(verdict(&sandbox, "Get-Date"), "pass");
    let first = pid();
    sandbox.config("[hook]\ntimeout_ms = 24000\n");
    assert_eq!(verdict(&sandbox, "Get-Date"), "pass");
    assert_ne!(pid(), first);
}

#[test]
fn local_rules_hold_beside_a_remote_guardian() {
    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let key = sandbox.key("test").1;
    let remote = format!("url = '{}'\nkey_id = 'test'\nsecret_file = '{}'", served.url, key.display());
    sandbox.config(&format!("[hook]\ntimeout_ms = 25000\n{remote}\n"));
    sandbox.write(".config/acs/rules.toml", "[[rule]]\nid = 'no-make'\ncommand = 'make'\ndecision = 'deny'\n");
    assert_eq!(verdict(&sandbox, "git status"), "pass");
    let denied = verdict(&sandbox, "make all");
    assert!(denied.starts_with("deny") && denied.contains("no-make"), "{denied}");
}
