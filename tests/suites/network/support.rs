//! What the tests of this suite share.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::{env, thread};

use acs_tests::{Ran, Sandbox, Served, bin, run, skip};
use serde_json::json;

/// An address that is not loopback, and that only [`isolated`] has.
pub(crate) const BEYOND: &str = "192.0.2.10";

/// Whether all these programs are installed. If one is not, the test is skipped.
pub(crate) fn has(programs: &[&str]) -> bool {
    let is_installed = |program: &str| {
        let found = run(Command::new("sh").args(["-c", "command -v \"$0\"", program]), "");
        found.code == Some(0)
    };
    let missing = programs.iter().find(|program| !is_installed(program));
    missing.inspect(|program| skip(program)).is_none()
}

/// Runs this test again in network and mount namespaces of its own, from which no packet can leave.
pub(crate) fn isolated(test: impl FnOnce()) {
    if env::var_os("ACS_TEST_ISOLATED").is_some() {
        return test();
    }
    let script = format!("PATH=$PATH:/usr/sbin; ip link set lo up && ip address add {BEYOND}/32 dev lo && exec \"$@\"");
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["-rnm", "sh", "-c", &script, "sh"]);
        command
    };
    if !unshare().arg("true").output().is_ok_and(|output| output.status.success()) {
        return skip("unshare, ip and user namespaces");
    }
    let mut command = unshare();
    command.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    command.env("ACS_TEST_ISOLATED", "1").env("ACS_BIN_DIR", bin("acs").parent().unwrap());
    run(&mut command, "").exits(0).says("1 passed");
}

/// Runs shell commands in the project.
#[track_caller]
pub(crate) fn sh(sandbox: &Sandbox, script: &str) -> Ran {
    run(sandbox.command("sh").args(["-ec", script]), "").exits(0)
}

/// `acs guardian serve` with the key `test`, not yet started.
pub(crate) fn guardian(sandbox: &Sandbox, args: &[&str]) -> Command {
    let key = format!("test={}", sandbox.key("test").1.display());
    let mut command = sandbox.command(bin("acs"));
    command.args(["guardian", "serve", "--key", &key]).args(args);
    command
}

pub(crate) fn port(served: &Served) -> &str {
    served.url.rsplit(':').next().unwrap().trim_end_matches("/acs")
}

/// Points the hook at `url`, with the key `test` and `more` settings.
pub(crate) fn configure(sandbox: &Sandbox, url: &str, more: &str) {
    sandbox.key("test");
    sandbox.config(&format!("[hook]\nurl = '{url}'\nkey_id = 'test'\nsecret_file = '~/test.key'\n{more}\n"));
}

/// What Claude Code's hook replies to `ls`: nothing for an allow. With `is_wired` it gets `--config`.
pub(crate) fn call(sandbox: &Sandbox, is_wired: bool, variables: &[(&str, &str)]) -> String {
    let event = json!({
        "session_id": uuid::Uuid::new_v4().to_string(), "cwd": sandbox.project, "hook_event_name": "PreToolUse",
        "tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "1",
    });
    let mut command = sandbox.command(bin("acs-claude-code"));
    if is_wired {
        command.args(["--config", "~/.config/acs/config.toml"]);
    }
    run(command.envs(variables.iter().copied()), event.to_string()).exits(0).stdout
}

#[track_caller]
pub(crate) fn assert_blocked(reply: &str, cause: &str) {
    assert!(reply.contains("\"deny\"") && reply.contains(cause), "{cause:?} is not the cause in {reply:?}");
}

/// A server on loopback. `answer` gets each request's first line, and gives the status line's end, headers and body.
pub(crate) fn mock(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let (head, body) = answer(request.first().map_or("", String::as_str));
            let length = body.len();
            let _ = write!(stream, "HTTP/1.1 {head}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}");
        }
    });
    address
}
