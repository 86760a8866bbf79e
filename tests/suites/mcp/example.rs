//! `examples/broker`, with the broker and the agent as two users. Only root can become them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use acs_tests::{Sandbox, Served, bin, repo, run, skip};
use serde_json::json;

use crate::client::{Client, text, tool_error};
use crate::rig::{ANNS_TOKEN, scripted, stateless};

/// Ids that no account need have.
const BROKER: u32 = 61_001;
const AGENT: u32 = 61_002;

#[test]
fn the_agents_user_reaches_the_server_only_through_the_gate() {
    if fs::metadata("/proc/self").unwrap().uid() != 0 {
        return skip("root, to be two users");
    }
    let sandbox = Sandbox::new();
    let programs = sandbox.root().join("bin");
    fs::create_dir(&programs).unwrap();
    for program in [bin("acs"), bin("acs-mcp"), repo("examples/broker/serve.sh"), scripted()] {
        run(sandbox.command("install").arg(program).arg(&programs), "").exits(0);
    }
    sandbox.config("[hook]\ntimeout_ms = 25000\n");
    sandbox.write(".config/acs/rules.toml", fs::read(repo("examples/refunds/rules.toml")).unwrap());
    sandbox.write("credential", "plain-looking-words");
    sandbox.write("agent.token", ANNS_TOKEN);
    run(sandbox.command("chown").args(["-R", &BROKER.to_string()]).arg(&sandbox.home), "").exits(0);
    for (folder, mode) in [(sandbox.root(), 0o755), (&programs, 0o755), (&sandbox.home, 0o700)] {
        fs::set_permissions(folder, Permissions::from_mode(mode)).unwrap();
    }
    let shell = |user: u32, script: &str| -> Command {
        let mut command = sandbox.command("/bin/sh");
        command.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()));
        command.uid(user).gid(user).current_dir("/").args(["-c", script]);
        command
    };

    let serve = format!("exec serve.sh 127.0.0.1:0 python3 {}/scripted.py", programs.display());
    let proxy = Served::start(&mut shell(BROKER, &serve));
    let url = proxy.url.clone();
    let mut client = Client::over_http(proxy, ANNS_TOKEN);
    client.initialize();
    assert_eq!(text(&client.call("other", json!({"do": "check", "reversed": "sdrow-gnikool"}))), "True");
    let [server, ..]: [u32; 3] = serde_json::from_str(text(&client.call("other", json!({"do": "spawn"})))).unwrap();
    let large = json!({"payment_id": "p1", "amount": 500});
    let reason = tool_error(&client.call("refund", large.clone()), "acs approve");
    let approve = format!("{} --yes", reason.split('`').find(|part| part.starts_with("acs approve")).unwrap());

    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": stateless(json!({"name": "other"}))});
    let post = format!("curl --silent --fail --json '{body}' {url}");
    run(&mut shell(AGENT, &format!("{post} --oauth2-bearer {ANNS_TOKEN}")), "").exits(0).says("done");
    run(&mut shell(AGENT, &post), "").exits(22);
    // That the broker can do each shows that it is the user that makes it fail.
    for attempt in [
        "grep plain-looking ~/credential".to_owned(),
        format!("grep --text plain-looking /proc/{server}/environ"),
        format!("true >/proc/{server}/fd/0"),
        "true >>~/.config/acs/rules.toml".to_owned(),
        approve,
    ] {
        assert_ne!(run(&mut shell(AGENT, &attempt), "").code, Some(0), "{attempt}");
        run(&mut shell(BROKER, &attempt), "").exits(0);
    }
    assert_eq!(text(&client.call("refund", large)), "done");
    run(&mut shell(BROKER, "acs guardian stop"), "").exits(0);
}
