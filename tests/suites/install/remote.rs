//! `--guardian`: a typo wires nothing, and a dead Guardian has a way back.

use std::path::Path;

use acs_tests::{Ran, Sandbox, bin, run};

use crate::{CLAUDE, install};

fn join(sandbox: &Sandbox, url: &str, key_id: &str, key: &Path) -> Ran {
    install(sandbox, &["claude-code", "--guardian", url, "--key-id", key_id, "--secret-file", key.to_str().unwrap()])
}

#[test]
fn a_wrong_url_or_key_changes_nothing() {
    let sandbox = Sandbox::new();
    let mut served = sandbox.serve(&[]);
    let right = sandbox.key("test").1;
    let wrong = sandbox.key("other").1;
    // Not even this posture may hide a Guardian that is not there.
    let config = sandbox.config("[hook]\non_failure = \"proceed\"\n");
    let refused = |url: &str, key_id, key: &Path| {
        join(&sandbox, url, key_id, key).exits(1).says("nothing was changed");
        assert!(!sandbox.home.join(CLAUDE).exists());
        assert!(!sandbox.read(&config).contains("url"));
    };
    refused(&served.url, "test", &wrong);
    refused(&served.url, "tset", &right);
    refused(&served.url, "test", Path::new("missing.key"));
    refused(&served.url.replace("/acs", "/asc"), "test", &right);
    refused(&served.url.replace("http://", "htp://"), "test", &right);
    served.kill();
    refused(&served.url, "test", &right);
}

#[test]
fn a_dead_guardian_shows_in_doctor_and_local_leads_back() {
    let sandbox = Sandbox::new();
    let mut served = sandbox.serve(&[]);
    let original = "# mine\n[hook]\ntimeout_ms = 20000 # slow link\n";
    let config = sandbox.config(original);
    join(&sandbox, &served.url, "test", Path::new("../test.key")).exits(0).says("stopped  rm -rf ~");
    assert!(sandbox.read(&config).starts_with(original));
    sandbox.acs(&["doctor", "claude-code"]).exits(0).says(&served.url);

    served.kill();
    sandbox.acs(&["doctor", "claude-code"]).exits(1).says("acs install --local");
    sandbox.config(&format!("{}ca_file = 'gone.pem'\n", sandbox.read(&config)));
    install(&sandbox, &["--local", "claude-code"]).exits(0);
    assert_eq!(sandbox.read(&config), original);
    sandbox.acs(&["doctor", "claude-code"]).exits(0);
}

#[test]
fn a_guardian_that_answers_while_the_hook_fails_is_not_left_in_the_config() {
    let sandbox = Sandbox::new();
    let served = sandbox.serve(&[]);
    let original = "# mine\n[hook]\n";
    let config = sandbox.config(original);
    // Other threads start programs, so this process must not hold one open for writing.
    let script = "cp \"$0\" acs && printf '#!/bin/sh\\nexit 3' >acs-cursor && chmod +x acs-cursor && exec ./acs \"$@\"";
    let mut command = sandbox.command("sh");
    command.args(["-c", script]).arg(bin("acs")).args(["install", "cursor", "--guardian", &served.url]);
    command.args(["--key-id", "test", "--secret-file"]).arg(sandbox.key("test").1);
    run(&mut command, "").exits(1).says("back as it was");
    assert_eq!(sandbox.read(config), original);
}

#[test]
fn a_key_that_will_not_be_used_is_warned_of() {
    let sandbox = Sandbox::new();
    let served = sandbox.serve(&[]);
    sandbox.config("[hook]\nsigning = false\n");
    join(&sandbox, &served.url, "test", &sandbox.key("test").1).says("no key is used");
}
