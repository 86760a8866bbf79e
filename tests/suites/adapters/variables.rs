//! The variables of upstream's Python adapters, which count only without `--config`.

use std::fs;

use acs_core::{Key, SecretEncoding};
use acs_tests::{Ran, bin, run};
use serde_json::json;

use crate::bench::{Bench, DeadPort, assert_denied, shell_call};
use crate::mock::{Act, CALL, HELLO};

/// One call with no config file: the variables name the mock, and then `more` apply.
fn call(bench: &Bench, more: &[(&str, &str)]) -> Ran {
    drop(fs::remove_dir_all(bench.sandbox.layout().config_dir));
    let mut command = bench.sandbox.command(bin("acs-claude-code"));
    command.env("ACS_GUARDIAN_URL", bench.guardian.url()).env("ACS_HMAC_KEY_ID", "test");
    command.env("ACS_HMAC_SECRET_FILE", "~/test.key").envs(more.iter().copied());
    run(&mut command, shell_call().to_string()).exits(0)
}

#[test]
fn config_shuts_them_out() {
    let bench = Bench::new("");
    let dead = DeadPort::new();
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    let mut command = bench.sandbox.command(bin("acs-claude-code"));
    command.args(["--config", "~/.config/acs/config.toml"]).env("ACS_GUARDIAN_URL", dead.url());
    command.envs([
        ("ACS_DISABLED", "1"),
        ("ACS_DEFAULT_DENY", "0"),
        ("ACS_STARTUP_POSTURE", "proceed"),
        ("ACS_HANDSHAKE", "0"),
    ]);
    assert_denied(&run(&mut command, shell_call().to_string()).exits(0), "REASON");
}

#[test]
fn a_secret_file_has_three_readings_and_the_variable_is_not_trimmed() {
    let secret = format!("{}\n", "ab".repeat(32));
    for &encoding in SecretEncoding::ALL {
        let bench = Bench::new("");
        bench.sandbox.write("test.key", &secret);
        bench.guardian.use_key(Key::new("test", secret.as_bytes(), encoding).unwrap());
        for &read_as in SecretEncoding::ALL {
            let ran = call(&bench, &[("ACS_HMAC_SECRET_ENCODING", read_as.as_str())]);
            assert_eq!(
                !ran.stdout.contains("secret_encoding"),
                read_as == encoding,
                "{encoding} as {read_as}: {ran:?}"
            );
        }
        let ran = call(&bench, &[("ACS_HMAC_SECRET_FILE", ""), ("ACS_HMAC_SECRET", &secret)]);
        assert_eq!(!ran.stdout.contains("secret_encoding"), encoding == SecretEncoding::Raw);
    }
}

#[test]
fn a_bad_secret_file_is_no_reason_to_use_the_variable() {
    let bench = Bench::new("");
    let secret = bench.sandbox.read("test.key");
    assert_denied(
        &call(&bench, &[("ACS_HMAC_SECRET_FILE", "~/gone.key"), ("ACS_HMAC_SECRET", secret.trim())]),
        "gone.key",
    );
}

#[test]
fn the_two_postures_are_separate() {
    let bench = Bench::new("");
    let steps = ("ACS_DEFAULT_DENY", "0");
    let startup = ("ACS_STARTUP_POSTURE", "proceed");
    for (method, covering, other) in [(HELLO, startup, steps), (CALL, steps, startup)] {
        bench.guardian.on(method, |_| Act::Http(503, Vec::new()));
        assert_denied(&call(&bench, &[other]), "503");
        assert!(call(&bench, &[covering]).says("running ungated").stderr.starts_with("ACS_AUDIT {"));
    }
}

#[test]
fn turning_the_gate_or_the_handshake_off_is_audited() {
    let bench = Bench::new("");
    let log = ("ACS_AUDIT_FILE", "~/audit.log");
    call(&bench, &[log, ("ACS_DISABLED", "1")]).says("running ungated");
    assert_denied(&call(&bench, &[log, ("ACS_HANDSHAKE", "0")]), "ACS_HANDSHAKE");
    call(&bench, &[log, ("ACS_HANDSHAKE", "0"), ("ACS_STARTUP_POSTURE", "proceed")]).says("running ungated");
    assert_eq!(bench.sandbox.read("audit.log").lines().count(), 3);
    assert!(bench.guardian.take().is_empty());
}

#[test]
fn the_rest_do_what_they_do_upstream() {
    let bench = Bench::new("");
    assert_denied(&call(&bench, &[("ACS_GUARDIAN_HOST_ALLOWLIST", "guardian.example.com")]), "ALLOWLIST");
    assert!(bench.guardian.take().is_empty());
    assert_denied(&call(&bench, &[("ACS_REQUIRE_PROFILES", "acs-audit")]), "acs-audit");
    bench.guardian.on(HELLO, |_| Act::Silence);
    assert_denied(&call(&bench, &[("ACS_HANDSHAKE_TIMEOUT_SECONDS", "0.05")]), "timed out");

    bench.guardian.answer(HELLO, json!({ "profiles_accepted": ["acs-core", "acs-audit"] }));
    let all = [
        ("ACS_GUARDIAN_HOST_ALLOWLIST", "guardian.example.com, 127.0.0.1"),
        ("ACS_REQUIRE_PROFILES", "acs-audit"),
        ("ACS_AGENT_ID", "mine"),
        ("ACS_HANDSHAKE_CACHE", "~/cache"),
        ("ACS_SESSION_STATE_DIR", "~/state"),
    ];
    assert_eq!(call(&bench, &all).stdout, "");
    assert_eq!(bench.guardian.take_last().metadata()["agent_id"], "mine");
    assert!(["cache", "state"].iter().all(|folder| fs::read_dir(bench.sandbox.home.join(folder)).unwrap().count() > 0));
}
