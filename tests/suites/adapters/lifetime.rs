//! What builds up or goes wrong as the local Guardian and the audit log grow old.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use acs_config::audit_log;
use acs_config::local::{self, Running};
use acs_tests::{Ran, Sandbox, bin, eventually, run};
use serde_json::{Value, json};

use crate::bench::{CLAUDE, DeadPort, assert_denied, shell_call};

pub(crate) fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.config("[hook]\ntimeout_ms = 25000\n");
    sandbox
}

pub(crate) fn call(sandbox: &Sandbox) -> Ran {
    sandbox.hook(CLAUDE, shell_call().to_string()).exits(0)
}

pub(crate) fn guardian(sandbox: &Sandbox) -> Running {
    let mut running = local::instances(&sandbox.layout());
    assert_eq!(running.len(), 1, "{running:?}");
    running.remove(0)
}

fn copy_programs(sandbox: &Sandbox, folder: &str) -> PathBuf {
    let folder = sandbox.home.join(folder);
    fs::create_dir(&folder).unwrap();
    run(sandbox.command("install").args([bin("acs"), bin("acs-claude-code")]).arg(&folder), "").exits(0);
    folder.join("acs-claude-code")
}

fn assert_passes_through(sandbox: &Sandbox, adapter: &Path) {
    let mut command = sandbox.command(adapter);
    command.args(["--config", "~/.config/acs/config.toml"]);
    assert_eq!(run(&mut command, shell_call().to_string()).exits(0).stdout, "");
}

#[test]
fn two_copies_of_the_programs_leave_each_others_guardian_alone() {
    let sandbox = sandbox();
    let copy = copy_programs(&sandbox, "bin");
    for _ in 0..5 {
        assert_passes_through(&sandbox, &copy);
        assert_eq!(call(&sandbox).stdout, "");
    }
    assert_eq!(sandbox.read(".local/state/acs/guardian.log").matches("\"started\"").count(), 2);
    sandbox.acs(&["verify"]).exits(0).says("in 1 session");
    sandbox.acs(&["guardian", "stop"]).exits(0);
    assert_eq!(local::instances(&sandbox.layout()), []);
}

#[test]
fn an_upgrade_into_a_new_folder_ends_the_old_guardian() {
    let sandbox = sandbox();
    assert_passes_through(&sandbox, &copy_programs(&sandbox, "1.0"));
    let old = guardian(&sandbox);
    fs::remove_dir_all(sandbox.home.join("1.0")).unwrap();
    assert_eq!(call(&sandbox).stdout, "");
    eventually("the old one exits", || (!local::instances(&sandbox.layout()).contains(&old)).then_some(()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_suspended_guardian_is_replaced_by_the_next_call() {
    let sandbox = sandbox();
    call(&sandbox);
    let frozen = guardian(&sandbox).pid;
    run(sandbox.command("sh").args(["-c", &format!("kill -STOP {frozen}")]), "").exits(0);
    eventually("it is suspended", || acs_config::os::is_suspended(frozen).then_some(()));
    assert_eq!(call(&sandbox).stdout, "");
    assert_ne!(guardian(&sandbox).pid, frozen);
    sandbox.acs(&["verify"]).exits(0);
}

#[test]
fn a_guardian_that_says_nothing_is_replaced_after_one_timeout() {
    let sandbox = Sandbox::new();
    eventually("it starts", || call(&sandbox).stdout.is_empty().then_some(()));
    let silent = guardian(&sandbox).pid;
    // Its socket and its port now take connections and never answer, as after a deadlock.
    let socket = guardian(&sandbox).socket();
    fs::remove_file(&socket).unwrap();
    let _silent_socket = UnixListener::bind(socket).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let files = fs::read_dir(sandbox.layout().state_dir.join("run")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().unwrap() == "json") {
        let mut state: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
        state["port"] = json!(listener.local_addr().unwrap().port());
        fs::write(file, state.to_string()).unwrap();
    }
    assert_denied(&call(&sandbox), "Try again");
    call(&sandbox);
    let running = eventually("another starts", || local::instances(&sandbox.layout()).pop());
    assert_ne!(running.pid, silent);
    assert_eq!(call(&sandbox).stdout, "");
}

#[test]
fn a_guardian_that_was_merely_slow_stays() {
    let sandbox = sandbox();
    call(&sandbox);
    let slow = guardian(&sandbox);
    slow.note_timeout();
    assert_eq!(call(&sandbox).stdout, "");
    assert_eq!(guardian(&sandbox), slow);
}

#[test]
fn the_guardian_does_not_keep_its_starters_lock() {
    let sandbox = sandbox();
    let lock = sandbox.write("lock", "");
    let mut command = sandbox.command("flock");
    command.arg(&lock).arg(bin("acs-claude-code")).args(["--config", "~/.config/acs/config.toml"]);
    assert_eq!(run(&mut command, shell_call().to_string()).exits(0).stdout, "");
    guardian(&sandbox);
    File::open(lock).unwrap().try_lock().unwrap();
}

#[test]
fn the_audit_log_is_bounded_and_no_undecided_step_is_forgotten() {
    let sandbox = Sandbox::new();
    let dead = DeadPort::new();
    sandbox.key("test");
    let url = dead.url();
    sandbox
        .config(&format!("[hook]\nurl = '{url}'\nkey_id = 'test'\nsecret_file = '~/test.key'\non_failure = 'proceed'"));
    let log = sandbox.layout().audit_log();
    let filler = json!({"format": 1, "acs_audit_event": "method_not_evaluated", "cause": "x".repeat(1 << 16)});
    let filler = format!("{filler}\n").repeat((audit_log::MAX_BYTES >> 16) as usize);
    call(&sandbox);
    for _ in 0..4 {
        File::options().append(true).open(&log).unwrap().write_all(filler.as_bytes()).unwrap();
        call(&sandbox).says("running ungated");
    }
    let files = fs::read_dir(log.parent().unwrap()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(files.sum::<u64>() < 2 * audit_log::MAX_BYTES);

    let converted = sandbox.acs(&["trace", "convert", "--json", log.to_str().unwrap(), "spans.jsonl"]).exits(0).json();
    assert_eq!(converted["spans"], 2);
    sandbox.config("[hook]\ntimeout_ms = 25000\n");
    assert_eq!(call(&sandbox).stdout, "");
    let report = sandbox.acs(&["report", "--since", "1h", "--json"]).exits(1).json();
    assert_eq!(report["undecided_steps"], 5);
    assert_eq!(report["ungated_windows"], 1);
}

#[test]
fn a_closed_pipe_or_stream_does_not_kill_the_adapter() {
    let sandbox = sandbox();
    // Python ignores SIGPIPE for itself, and restores it for what it runs.
    let script = "import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
print(subprocess.run(sys.argv[1:], stdout=writer, stderr=writer, preexec_fn=lambda: os.close(0)).returncode)";
    let ran = run(sandbox.command("python3").args(["-c", script]).arg(acs_tests::bin("acs-claude-code")), "");
    assert_eq!(ran.exits(0).stdout, "2\n");
}
