//! Paths in flags, as people type them.

use acs_tests::Sandbox;

#[test]
fn a_tilde_that_the_shell_left_alone_is_the_home() {
    let sandbox = Sandbox::new();
    drop(sandbox.serve(&["--store", "~/served.db"]));
    sandbox.acs(&["pause", "1m", "--store=~/paused.db"]).exits(0);
    sandbox.acs(&["verify", "--store", "~/paused.db"]).exits(0).says("The record is whole");
    assert!(sandbox.home.join("served.db").is_file());
    assert!(sandbox.home.join("paused.db").is_file());
    assert!(!sandbox.project.join("~").exists());
}
