//! A session's life: one handshake, reopening, ungated windows, and state that goes bad.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, thread};

use acs_tests::{bin, run, skip};
use serde_json::{Value, json};

use crate::bench::{Bench, CLAUDE, SESSION, assert_denied, shell_call, with};
use crate::mock::{Act, CALL, HELLO, START, Scripted, Seen};

const OPENING: [&str; 3] = ["hello", "sessionStart", "toolCallRequest"];

fn record(bench: &Bench) -> PathBuf {
    let mut files = fs::read_dir(bench.sandbox.layout().sessions_dir()).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|extension| extension == "json")).unwrap()
}

/// Asserts that the last three requests open a session which continues the first, and make a call in it.
#[track_caller]
fn assert_reopened(seen: &[Seen]) {
    let [.., hello, start, call] = seen else { panic!("too few requests") };
    assert_eq!([hello.method(), start.method(), call.method()], [HELLO, START, CALL]);
    assert_eq!(hello.metadata()["x_continues"], SESSION);
    assert_ne!(call.metadata()["session_id"], SESSION);
    assert_eq!(call.metadata()["session_id"], hello.metadata()["session_id"]);
}

#[test]
fn a_whole_session_is_told_in_order() {
    let bench = Bench::new("");
    for event in [
        "SessionStart.startup",
        "UserPromptSubmit",
        "PreToolUse.Bash",
        "PostToolUse.Bash",
        "PostToolBatch",
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "PreCompact",
        "SessionStart.compact",
        "PostCompact",
        "SessionEnd.other",
        "SessionEnd.other",
    ] {
        assert_eq!(bench.claude(event).stdout, "");
    }
    let seen = bench.guardian.take();
    let turn = &seen[2].payload()["turn_id"];
    let told = |seen: &Seen| {
        assert_eq!(seen.metadata()["session_id"], SESSION);
        let mark = if &seen.metadata()["turn_id"] == turn { "+" } else { "" };
        format!("{mark}{}", seen.method().split_once('/').unwrap().1)
    };
    assert_eq!(
        seen.iter().map(told).collect::<Vec<_>>().join(" "),
        "hello sessionStart +turnStart +userMessage +toolCallRequest +toolCallResult +subagentStart +subagentStop \
         +agentResponse +turnEnd preCompact postCompact sessionEnd"
    );
}

#[test]
fn parallel_hooks_share_one_handshake() {
    let bench = Bench::new("");
    thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(|| assert_eq!(bench.call().stdout, "")))));
    let methods = bench.guardian.take_methods();
    assert_eq!((&methods[..3], methods.len()), (&OPENING.map(String::from)[..], 22));
}

#[test]
fn a_call_delivered_twice_has_one_x_call_and_two_request_ids() {
    let bench = Bench::new("");
    let call = shell_call();
    let changed = with(call.clone(), json!({ "tool_input": { "command": "other" } }));
    let seen =
        [&call, &call, &changed, &shell_call()].map(|call| (bench.send(CLAUDE, call), bench.guardian.take_last()).1);
    let distinct =
        |member: fn(&Seen) -> &Value| seen.iter().map(|seen| member(seen).to_string()).collect::<BTreeSet<_>>().len();
    assert_eq!(seen[0].metadata()["x_call"], seen[1].metadata()["x_call"]);
    assert_eq!((distinct(|seen| &seen.metadata()["x_call"]), distinct(Seen::request_id)), (3, 4));
}

#[test]
fn a_resumed_session_continues_the_old_one() {
    for before in [&["SessionStart.startup", "SessionEnd.other"][..], &["SessionStart.startup"], &[]] {
        let bench = Bench::new("");
        before.iter().chain(&["SessionStart.resume"]).for_each(|event| drop(bench.claude(event)));
        bench.call();
        assert_reopened(&bench.guardian.take());
    }
}

#[test]
fn a_session_that_the_guardian_lost_or_closed_is_reopened_and_the_step_resent_once() {
    let scripts: [Scripted; 3] =
        [|seen| Act::Signed(seen.error(-32003)), |seen| seen.deny("session_closed"), |seen| seen.deny("key_not_bound")];
    for script in scripts {
        let bench = Bench::new("");
        bench
            .guardian
            .on(CALL, move |seen| if seen.metadata()["session_id"] == SESSION { script(seen) } else { seen.allow() });
        assert_eq!(bench.call().stdout, "");
        let seen = bench.guardian.take();
        assert_reopened(&seen);
        assert_eq!(seen[2].metadata()["x_call"], seen[5].metadata()["x_call"]);

        bench.guardian.on(CALL, script);
        assert_denied(&bench.call(), "");
        assert_eq!(bench.guardian.take().len(), 4);
    }
}

#[test]
fn a_lost_record_does_not_lock_a_closed_session() {
    let bench = Bench::new("");
    bench.guardian.on(HELLO, |seen| {
        let mut closed = seen.error(-32000);
        closed["error"]["data"] = json!({ "reason": "session_closed" });
        if seen.metadata()["session_id"] == SESSION { Act::Signed(closed) } else { seen.allow() }
    });
    assert_eq!(bench.call().stdout, "");
    assert_reopened(&bench.guardian.take());
}

#[test]
fn only_a_signed_refusal_is_final() {
    let cases: [(_, Scripted, _); 7] = [
        (HELLO, |seen| Act::Signed(seen.error(-32000)), true),
        (HELLO, |seen| Act::Signed(seen.error(-32001)), true),
        (START, |seen| seen.deny("rule"), true),
        (HELLO, |seen| Act::Http(200, seen.error(-32000).to_string().into()), false),
        (HELLO, |_| Act::Http(429, Vec::new()), false),
        (START, |seen| seen.deny("store_unavailable"), false),
        (START, |seen| seen.deny("principal_expired"), false),
    ];
    for (method, script, is_final) in cases {
        let bench = Bench::new("on_failure = 'proceed'");
        bench.guardian.on(method, script);
        assert_denied(&bench.call(), "");
        bench.guardian.script(Seen::allow);
        bench.guardian.take();
        if is_final {
            assert_denied(&bench.call(), "start a new one");
            assert!(bench.guardian.take().is_empty());
        } else {
            assert_eq!(bench.call().stdout, "");
            assert_eq!(bench.guardian.take_methods(), OPENING);
        }
    }
}

#[test]
fn a_refusal_does_not_lock_a_workspace_whose_events_name_no_session() {
    let bench = Bench::new("");
    bench.guardian.on(START, |seen| seen.deny("rule"));
    bench.replay("cursor", "odd.empty-ids.docs").says("REASON");
    bench.guardian.script(Seen::allow);
    assert_eq!(bench.replay("cursor", "odd.empty-ids.docs").stdout, "{}\n");
}

#[test]
fn a_clock_that_is_off_is_named_and_locks_nothing() {
    let bench = Bench::new("on_failure = 'proceed'");
    for _ in ["at the hello", "at a step"] {
        bench.guardian.script(|seen| Act::Signed(seen.error(-32006)));
        assert_denied(&bench.call(), "Set the clock");
        bench.guardian.script(Seen::allow);
        assert_eq!(bench.call().stdout, "");
    }
    bench.claude("SessionEnd.other");
    let failures = json!({ "guardian_error": 1, "handshake_failure": 1 });
    assert_eq!(bench.guardian.take_last().payload()["summary"]["decision_failures"], failures);
}

#[test]
fn a_damaged_record_is_replaced_and_never_believed() {
    let damages: [fn(String) -> String; 3] = [
        |record| record.replace(r#""skipped":[]"#, &format!(r#""skipped":["{CALL}"]"#)),
        |record| record[..record.len() / 2].to_owned(),
        |_| "\0".repeat(2 << 20),
    ];
    for damage in damages {
        let bench = Bench::new("");
        bench.call();
        fs::write(record(&bench), damage(fs::read_to_string(record(&bench)).unwrap())).unwrap();
        bench.call().says("was damaged");
        assert_reopened(&bench.guardian.take());
        assert_eq!(bench.call().stdout, "");
    }
}

#[test]
fn a_pipe_or_a_held_lock_in_the_state_folder_stalls_nothing() {
    let bench = Bench::new("");
    bench.call();
    let record = record(&bench);
    let audit = bench.sandbox.layout().audit_log();
    let calls = fs::File::open(record.with_extension("calls")).unwrap();
    calls.lock().unwrap();
    bench.call().says("keeps it locked");

    [&record, &audit].iter().for_each(|path| fs::remove_file(path).unwrap());
    run(bench.sandbox.command("mkfifo").args([record, audit]), "").exits(0);
    bench.guardian.on(CALL, |seen| seen.deny("rule"));
    assert_denied(&bench.call(), "REASON");
}

#[test]
fn a_rotated_key_carries_on_in_a_new_session() {
    let bench = Bench::new("");
    bench.call();
    bench.guardian.use_key(bench.sandbox.key("next").0);
    bench.configure(&[bench.guardian.url()], "key_id = 'next'\nsecret_file = '~/next.key'");
    bench.call();
    assert_reopened(&bench.guardian.take());
}

#[test]
fn the_record_does_not_change_with_calls() {
    let bench = Bench::new("");
    bench.call();
    let before = fs::read(record(&bench)).unwrap();
    (0..5).for_each(|_| drop(bench.call()));
    assert_eq!(fs::read(record(&bench)).unwrap(), before);
}

#[test]
fn an_ungated_window_reaches_the_guardian_from_another_session_once() {
    let bench = Bench::new("on_failure = 'proceed'");
    bench.guardian.script(|_| Act::Http(503, Vec::new()));
    (0..3).for_each(|_| drop(bench.call().says("running ungated")));
    bench.guardian.script(Seen::allow);
    bench.guardian.take();

    bench.replay("codex", "pre-tool-use-shell");
    bench.replay("codex", "pre-tool-use-shell");
    let seen = bench.guardian.take();
    let windows: Vec<_> = seen.iter().filter_map(|seen| seen.metadata().get("x_ungated")).collect();
    assert_eq!(windows.len(), 1);
    let window = &windows[0][0];
    assert_eq!(
        [&window["steps"], &window["cause"], &window["session_id"]],
        [&json!(3), &json!("guardian_error"), &json!(SESSION)]
    );
    assert!(window["from"].as_str() <= window["to"].as_str());
}

/// Runs one call with the state folder on a file system that `spoil` has made unusable.
fn call_on_bad_disk(bench: &Bench, spoil: &str) -> Option<acs_tests::Ran> {
    let state = bench.sandbox.layout().state_dir;
    fs::create_dir_all(&state).unwrap();
    let in_private_mounts = |script: &str| {
        let mut command = bench.sandbox.command("unshare");
        command.args(["-rm", "sh", "-c", script]).arg(bin("acs-claude-code")).arg(&state);
        run(&mut command, shell_call().to_string())
    };
    if in_private_mounts("true").code != Some(0) {
        skip("user namespaces");
        return None;
    }
    let script =
        format!(r#"mount -t tmpfs -o size=4k tmpfs "$1" && {spoil} && exec "$0" --config ~/.config/acs/config.toml"#);
    Some(in_private_mounts(&script).exits(0))
}

#[test]
fn a_full_or_read_only_disk_is_reported_and_nothing_runs_unrecorded() {
    for (spoil, error) in
        [(r#"head -c 4096 /dev/zero >"$1/all""#, "No space left"), (r#"mount -o remount,ro "$1""#, "Read-only")]
    {
        let bench = Bench::new("on_failure = 'proceed'");
        let Some(ran) = call_on_bad_disk(&bench, spoil) else { return };
        assert_eq!(ran.says(error).says("still gated").json().get("hookSpecificOutput"), None);
        assert_eq!(bench.guardian.take_methods(), OPENING);

        bench.guardian.script(|_| Act::Http(503, Vec::new()));
        let ran = call_on_bad_disk(&bench, spoil).unwrap();
        assert_denied(&ran, error);
        assert!(ran.stderr.contains("ACS_AUDIT {") && ran.stderr.contains("fail_closed"));
    }
}
