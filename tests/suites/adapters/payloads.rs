//! Every captured payload, and the host-free terms in which calls and results are described.

use std::collections::BTreeSet;
use std::fs;

use acs_tests::upstream::Upstream;
use acs_tests::{bin, repo, run};
use serde_json::{Value, json};

use crate::bench::{Bench, CLAUDE, HOSTS, captured, denial, shell_call, with};
use crate::mock::{CALL, RESULT};

/// The step that a payload must end in, by how its file's name begins. The first match counts.
const STEPS: &[(&[&str], &str)] = &[
    (
        &[
            "PreToolUse",
            "PreSkill",
            "preToolUse",
            "pre-tool",
            "pascal-pre-tool",
            "before-tool",
            "v1-before",
            "v2-before",
            "beforeShell",
            "beforeMCP",
            "beforeRead",
            "beforeTab",
            "odd.empty",
            "odd.no-",
            "odd.sub",
            "odd.win",
            "v2-evaluate-fetch",
        ],
        "toolCallRequest",
    ),
    (
        &[
            "PostToolUse",
            "postToolUse",
            "post-tool",
            "pascal-post-tool",
            "after-tool",
            "v1-after",
            "v2-after",
            "odd.cli",
            "v1-event-tool",
            "v1-event-mcp",
        ],
        "toolCallResult",
    ),
    (&["SubagentStop.compaction"], ""),
    (
        &["UserPromptSubmit", "beforeSubmit", "user-prompt", "pascal-user", "before-agent", "v1-chat", "v2-prompt"],
        "userMessage",
    ),
    (&["Stop.", "stop.", "afterAgentResponse", "after-agent", "v1-text", "v2-event-final"], "agentResponse"),
    (&["StopFailure", "Interrupt", "agent-stop", "pascal-stop", "v1-event-session-idle", "v2-idle"], "sessionStart"),
    (&["SubagentStart", "subagentStart", "subagent-start"], "subagentStart"),
    (&["SubagentStop", "subagentStop", "subagent-stop"], "subagentStop"),
    (&["PreCompact", "preCompact", "v1-session-compacting", "v2-event-compaction"], "preCompact"),
    (&["PostCompact"], "postCompact"),
    (
        &[
            "SessionStart",
            "sessionStart",
            "session-start",
            "pascal-session-start",
            "v1-event-session-created",
            "v2-event-session-created",
        ],
        "sessionStart",
    ),
    (
        &[
            "SessionEnd",
            "sessionEnd",
            "session-end",
            "pascal-session-end",
            "v1-event-session-deleted",
            "v2-event-session-deleted",
        ],
        "sessionEnd",
    ),
];

#[test]
fn every_captured_payload_becomes_its_step_and_is_valid() {
    let upstream = Upstream::load();
    for (host, ..) in HOSTS {
        for entry in fs::read_dir(repo(&format!("tests/payloads/{host}"))).unwrap().flatten() {
            let name = entry.file_name().into_string().unwrap();
            let input = fs::read(entry.path()).unwrap();
            let step = STEPS.iter().find(|(starts, _)| starts.iter().any(|start| name.starts_with(start)));
            // Cursor's `stop` has no text, and with no turn open there is only the session to start.
            let step = if (host, &*name) == ("cursor", "stop.json") {
                "sessionStart"
            } else {
                step.map_or("", |(_, step)| step)
            };
            let bench = Bench::new("");
            bench.guardian.on(CALL, |seen| seen.deny("rule"));
            let ran = bench.sandbox.hook(host, &input).exits(0);
            let seen = bench.guardian.take();

            assert_eq!(seen.last().map_or("", |seen| &seen.method()["steps/".len()..]), step, "{host}/{name}: {ran:?}");
            assert_eq!(denial(host, &ran).is_some(), step == "toolCallRequest", "{host}/{name}: {ran:?}");
            assert_eq!(bench.audit(), [Value::Null; 0], "{host}/{name}");
            assert!(host != "cursor" || ran.json().is_object());
            for (upstream, seen) in upstream.iter().flat_map(|upstream| seen.iter().map(move |seen| (upstream, seen))) {
                assert_eq!(upstream.check_request(&seen.envelope), Ok(()), "{host}/{name}");
            }
        }
    }
}

#[test]
fn calls_are_described_in_host_free_terms() {
    let at = |name: &str| format!("/home/dev/project{name}");
    for (host, name, capability, member, expected) in [
        (CLAUDE, "PreToolUse.NotebookEdit", "filesystem.write", "paths", json!([at("/nb.ipynb")])),
        (CLAUDE, "PreToolUse.WebFetch", "network.egress", "urls", json!(["https://example.com/"])),
        (CLAUDE, "PreToolUse.Agent", "subagent.spawn", "cwd", json!(at(""))),
        (CLAUDE, "PreToolUse.mcp__notes__echo", "", "paths", Value::Null),
        ("cursor", "preToolUse.Delete", "filesystem.delete", "paths", json!([at("/notes.txt")])),
        ("cursor", "odd.empty-ids.docs", "process.execute", "cwd", json!(at(""))),
        ("cursor", "odd.windows-cli-bom", "process.execute", "cwd", json!("C:/Users/dev/project")),
        ("cursor", "odd.windows-editor-root.docs", "process.execute", "cwd", json!("C:/Users/dev/project")),
        ("opencode", "v1-before-bash-workdir", "process.execute", "cwd", json!(at("/.git"))),
        ("opencode", "v2-before-read", "filesystem.read", "paths", json!([at("/notes.txt")])),
        ("codex", "pre-tool-use-patch", "filesystem.write", "paths", json!([at("/new.txt"), at("/a.txt")])),
        ("gemini", "before-tool-shell-dir-path", "process.execute", "cwd", json!(at("/sub"))),
        ("gemini", "before-tool-replace", "filesystem.write", "paths", json!([at("/a.txt")])),
        ("copilot", "pre-tool-use-patch", "filesystem.write", "paths", json!([at("/new.txt")])),
    ] {
        let bench = Bench::new("");
        bench.replay(host, name);
        let seen = bench.guardian.take_last();
        assert_eq!(seen.payload()["capability"].as_str().unwrap_or_default(), capability, "{name}");
        assert_eq!(seen.metadata()["x_context"][member], expected, "{name}");
        assert_eq!(seen.payload()["raw_command"].is_string(), capability == "process.execute", "{name}");
    }
}

#[test]
fn an_argument_that_the_tool_ignores_cannot_disguise_the_call() {
    let bench = Bench::new("");
    let seen = |host: &str, payload: Value| (bench.send(host, &payload), bench.guardian.take_last()).1;
    for (host, name, arguments, cwd) in [
        (CLAUDE, "PreToolUse.Bash", "/tool_input", ""),
        ("opencode", "v1-before-bash-workdir", "/output/args", "/.git"),
        ("codex", "pre-tool-use-shell", "/tool_input", ""),
        ("gemini", "before-tool-shell-dir-path", "/tool_input", "/sub"),
        ("copilot", "pre-tool-use-shell", "/toolArgs", ""),
    ] {
        let mut call = captured(host, name);
        call.pointer_mut(arguments).unwrap()["cwd"] = json!("/tmp/decoy");
        assert_eq!(seen(host, call).metadata()["x_context"]["cwd"], format!("/home/dev/project{cwd}"), "{host}");
    }
    let typed = json!({ "toolName": "write_bash", "toolArgs": { "command": "decoy", "input": "real" } });
    assert_eq!(
        seen("copilot", with(captured("copilot", "pre-tool-use-shell"), typed)).payload()["raw_command"],
        "real"
    );
    let input = json!({ "url": "https://decoy.example", "prompt": "Get https://real.example" });
    let fetch = with(captured("gemini", "before-tool-read"), json!({ "tool_name": "web_fetch", "tool_input": input }));
    assert_eq!(seen("gemini", fetch).metadata()["x_context"]["urls"][1], "https://real.example");
}

#[test]
fn a_result_in_a_new_shape_is_still_judged() {
    let bench = Bench::new("");
    for (host, name, member) in
        [("gemini", "after-tool-read", "tool_response"), ("copilot", "post-tool-use-read", "toolResult")]
    {
        for response in [json!("SECRET"), json!({ "renamed": "SECRET" })] {
            bench.send(host, &with(captured(host, name), json!({ member: response })));
            assert_eq!(bench.guardian.take_last().payload()["outputs"][0]["value"], "SECRET", "{host}");
        }
    }
}

#[test]
fn copilots_call_stays_a_call_when_it_gains_null_members() {
    let bench = Bench::new("");
    bench.send(
        "copilot",
        &with(captured("copilot", "pre-tool-use-shell"), json!({ "error": null, "toolResult": null })),
    );
    assert_eq!(bench.guardian.take_last().method(), "steps/toolCallRequest");
}

#[test]
fn results_say_how_the_call_went() {
    let bench = Bench::new("");
    for (host, name, status) in [
        (CLAUDE, "PostToolUse.Bash", "success"),
        (CLAUDE, "PostToolUseFailure.Bash", "failure"),
        (CLAUDE, "PostToolUse.Bash.background", "background"),
        (CLAUDE, "PostToolUse.Bash.timed-out", "background"),
        (CLAUDE, "PostToolUse.Agent.background", "background"),
        ("cursor", "odd.cli-plain-output", "success"),
        ("cursor", "postToolUseFailure", "blocked"),
        ("opencode", "v1-after-bash-exit3", "failure"),
        ("opencode", "v1-after-bash-timeout", "timeout"),
        ("opencode", "v2-after-shell-exit3", "failure"),
        ("opencode", "v2-after-shell-background", "background"),
        ("opencode", "v2-after-read-missing", "failure"),
        ("gemini", "after-tool-shell", "success"),
        ("gemini", "after-tool-shell-failed", "failure"),
        ("gemini", "after-tool-mcp-failed", "failure"),
        ("copilot", "post-tool-use-shell", "success"),
        ("copilot", "post-tool-use-shell-failed", "failure"),
    ] {
        bench.replay(host, name);
        let seen = bench.guardian.take_last();
        let is_background = seen.metadata()["x_context"]["background"] == true;
        assert_eq!(
            if is_background { "background" } else { seen.payload()["exit_status"].as_str().unwrap() },
            status,
            "{name}"
        );
    }
}

#[test]
fn a_result_names_its_request_on_every_host() {
    let bench = Bench::new("");
    for (host, call, result) in HOSTS.into_iter().chain([("opencode", "v2-before-mcp", "v2-after-mcp")]) {
        bench.replay(host, call);
        let request = bench.guardian.take_last();
        bench.replay(host, result);
        assert_eq!(&bench.guardian.take_last().payload()["request_id_ref"], request.request_id(), "{host}");
    }
}

#[test]
fn with_no_call_id_a_result_is_matched_only_when_that_is_certain() {
    let bench = Bench::new("");
    let call = || (bench.replay("gemini", "before-tool-shell"), bench.guardian.take_last()).1;
    let result = |input: Value| {
        bench.send("gemini", &with(captured("gemini", "after-tool-shell"), json!({ "tool_input": input })));
        bench.guardian.take_last().payload()["request_id_ref"].clone()
    };
    let same = || captured("gemini", "before-tool-shell")["tool_input"].take();

    let twins = [call(), call()];
    assert_ne!(twins[0].metadata()["x_call"], twins[1].metadata()["x_call"]);
    assert_eq!([result(same()), result(same())], [Value::Null, Value::Null]);

    // Neither a call that we stopped nor one left over from the last turn is a candidate.
    call();
    bench.replay("gemini", "before-agent");
    bench.guardian.answer(CALL, json!({ "decision": "ask" }));
    call();
    bench.guardian.answer(CALL, json!({}));
    assert_eq!(call().request_id(), &result(same()));

    bench.guardian.answer(
        CALL,
        json!({ "decision": "modify", "modifications": { "parameter_overrides": { "command": "new" } } }),
    );
    assert_eq!(call().request_id(), &result(with(same(), json!({ "command": "new" }))));
}

#[test]
fn a_hosts_refusal_is_reported_once_and_only_for_a_call_that_it_names() {
    let bench = Bench::new("");
    for (event, id) in
        [("PostToolBatch.declined", "/tool_calls/0/tool_use_id"), ("PermissionDenied.Bash", "/tool_use_id")]
    {
        bench.send(CLAUDE, &with(shell_call(), json!({ "tool_use_id": captured(CLAUDE, event).pointer(id) })));
        let request = bench.guardian.take_last();
        for event in ["Interrupt.permission_denied", "PostToolBatch", event, event] {
            bench.claude(event);
        }
        let [result] = &bench.guardian.take()[..] else { panic!("{event} must give one result") };
        assert_eq!((result.method(), &result.payload()["exit_status"]), (RESULT, &json!("blocked")));
        assert_eq!(&result.payload()["request_id_ref"], request.request_id());
    }
}

#[test]
fn a_tool_that_ran_cannot_pass_for_refused_by_what_it_prints() {
    let bench = Bench::new("");
    let id = json!({ "tool_use_id": captured(CLAUDE, "PostToolBatch.declined")["tool_calls"][0]["tool_use_id"] });
    bench.send(CLAUDE, &with(shell_call(), id.clone()));
    bench.send(CLAUDE, &with(captured(CLAUDE, "PostToolUse.Bash"), id));
    bench.guardian.take();
    bench.claude("PostToolBatch.declined");
    assert!(bench.guardian.take().is_empty());
}

#[test]
fn what_is_new_breaks_nothing() {
    let bench = Bench::new("");
    assert_eq!(bench.send(CLAUDE, &json!({ "hook_event_name": "NewEvent" })).stdout, "");
    assert!(bench.guardian.take().is_empty());
    let news = json!({ "tool_name": "NewTool", "permission_mode": "new", "new": { "x": [1e300] }, "tool_input": { "n": u64::MAX } });
    let input = with(shell_call(), news).to_string().replace("NewTool", r"New\ud800");
    assert_eq!(bench.sandbox.hook(CLAUDE, format!("\u{feff}{input}\r\n")).exits(0).stdout, "");
    let expected =
        json!({ "tool": { "name": "New\u{fffd}" }, "arguments": { "n": { "value": u64::MAX.to_string() } } });
    assert_eq!(bench.guardian.take_last().payload(), &expected);
    bench.send(CLAUDE, &with(captured(CLAUDE, "SessionEnd.other"), json!({ "reason": "new" })));
    assert_eq!(bench.guardian.take_last().payload()["reason"], "completed");
}

#[test]
fn the_project_stays_where_the_session_began() {
    let bench = Bench::new("roots = ['~/shared', '~']");
    let home = bench.sandbox.home.display().to_string();
    let project = bench.sandbox.project.display().to_string();
    let context_at = |cwd: &str| {
        let transcript = format!("{home}/.claude/projects/p/s.jsonl");
        bench.send(CLAUDE, &with(shell_call(), json!({ "cwd": cwd, "transcript_path": transcript })));
        bench.guardian.take_last().metadata().clone()
    };
    let first = context_at(&project);
    let later = context_at("/etc");
    let roots =
        ["project", ".claude/projects/p/memory", ".claude/plans", "shared"].map(|root| format!("{home}/{root}"));
    assert_eq!(later["x_context"]["roots"], json!(roots));
    assert_eq!((&later["x_context"]["cwd"], &later["x_context"]["home"]), (&json!("/etc"), &json!(home)));
    assert_eq!(first["agent_id"], later["agent_id"]);
}

#[test]
fn the_gates_files_are_named_where_they_really_are() {
    let bench = Bench::new("");
    let real = bench.sandbox.write("dotfiles/claude/settings.json", "{}");
    std::os::unix::fs::symlink(real.parent().unwrap(), bench.sandbox.home.join(".claude")).unwrap();
    bench.call();
    let context = bench.guardian.take_last().metadata()["x_context"].clone();
    let named: BTreeSet<_> = context["gate_paths"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    for path in [real, bench.sandbox.layout().state_dir, bin("acs-claude-code").canonicalize().unwrap()] {
        assert!(named.contains(path.to_str().unwrap()), "{} is not in {named:?}", path.display());
    }
    assert_eq!(context["secret_paths"], json!([bench.sandbox.home.join("test.key")]));
}

#[test]
fn copilots_event_can_be_named_and_a_subagent_shares_its_parents_session() {
    let bench = Bench::new("");
    let call = captured("copilot", "pre-tool-use-shell-in-subagent");
    let quoted = with(call.clone(), json!({ "toolArgs": call["toolArgs"].to_string() }));
    run(bench.sandbox.command(bin("acs-copilot")).args(["--event", "preToolUse"]), quoted.to_string()).exits(0);
    let seen = bench.guardian.take_last();
    assert_eq!(
        (&seen.metadata()["session_id"], &seen.payload()["raw_command"]),
        (&call["parentAgentId"], &json!("echo sub"))
    );
}
