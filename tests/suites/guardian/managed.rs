//! On a machine that IT manages, a user's rules only tighten, and nothing of the user's reaches IT's rules.

use acs_tests::{Sandbox, bin, run, skip};
use serde_json::json;

use crate::rig::event;

const ITS_RULES: &str = "
[[rule]]
id = 'no-terraform'
command = 'terraform'
decision = 'deny'
[[rule]]
id = 'two-people'
command = 'deploy'
decision = 'approve'
[[rule]]
id = 'look'
command = 'migrate'
decision = 'ask'
";

/// `call COMMAND` prints the command and its decision, and leaves its approval's id in `$id`.
const PRELUDE: &str = r#"mount -t tmpfs tmpfs /etc && cp -r ../etc /etc/acs || exit 9
    acs=$0
    call() {
        reply=$(sed "s/COMMAND/$1/; s/CALL/$(date +%N)/" ../call.json | "$acs-claude-code" --config /etc/acs/config.toml)
        id=$(echo "$reply" | grep -o 'apr_[0-9a-f]*' | head -n 1)
        echo "$1: $(echo "$reply" | grep -o '"deny"\|"ask"' || echo pass)" | tr -d '"'
    }
"#;

/// Runs `script` with a private `/etc` that holds only these files, and returns what `call` printed.
fn on_managed_machine(sandbox: &Sandbox, files: &[(&str, &str)], script: &str) -> Option<Vec<String>> {
    if run(sandbox.command("unshare").args(["-rm", "true"]), "").code != Some(0) {
        skip("a private mount namespace");
        return None;
    }
    sandbox.write("etc/config.toml", "");
    files.iter().for_each(|(name, text)| drop(sandbox.write(format!("etc/{name}"), text)));
    sandbox.write("call.json", event(sandbox, "PreToolUse", "s", "CALL", "Bash", json!({"command": "COMMAND"})));
    let script = format!("{PRELUDE}{script}\n\"$acs\" guardian stop >&2");
    let ran = run(sandbox.command("unshare").args(["-rm", "sh", "-c", &script]).arg(bin("acs")), "").exits(0);
    Some(ran.stdout.lines().map(String::from).collect())
}

#[test]
fn a_config_alone_keeps_a_user_from_loosening() {
    let sandbox = Sandbox::new();
    let allow = "[[rule]]\nid = 'a'\ncommand = 'git push'\ndecision = 'allow'";
    sandbox.write(".config/acs/rules.toml", format!("mode = 'observe'\ndisable = ['git.clean']\n{allow}"));
    let Some(said) = on_managed_machine(&sandbox, &[], "call 'git clean -f'; call 'git push -f'") else { return };
    assert_eq!(said, ["git clean -f: ask", "git push -f: ask"]);
}

#[test]
fn no_pause_grant_or_waiver_of_the_users_reaches_its_rules() {
    let script = r#"
        call deploy; "$acs" approve --yes "$id" >&2 || echo refused; call deploy
        call migrate; "$acs" approve --yes --for 1h "$id" >&2 || echo refused
        "$acs" allow --yes last >&2 || echo refused
        "$acs" approve --yes "$id" >&2; call migrate
        "$acs" pause 1h >&2; call terraform; call deploy; call migrate; call 'git clean -f'"#;
    let expected = "deploy: deny, refused, deploy: deny, migrate: ask, refused, refused, migrate: pass, \
                    terraform: deny, deploy: deny, migrate: ask, git clean -f: pass";
    let named = [("config.toml", "[guardian]\nrules = '/etc/acs/own.toml'"), ("own.toml", ITS_RULES)];
    for files in [&[("rules.toml", ITS_RULES)][..], &named] {
        let Some(said) = on_managed_machine(&Sandbox::new(), files, script) else { return };
        assert_eq!(said.join(", "), expected);
    }
}

#[test]
fn its_rules_outlive_their_file_and_a_restart() {
    let script = r#"call terraform
        : >/etc/acs/rules.toml; call terraform
        rm /etc/acs/rules.toml; "$acs" guardian stop >&2; call terraform; call ls
        echo 'format = 1' >/etc/acs/rules.toml; call terraform"#;
    let Some(said) = on_managed_machine(&Sandbox::new(), &[("rules.toml", ITS_RULES)], script) else { return };
    assert_eq!(said.join(", "), "terraform: deny, terraform: deny, terraform: deny, ls: pass, terraform: pass");
}

#[test]
fn its_rego_holds_in_a_pause_and_its_files_hold_with_a_remote_guardian() {
    let rego = ("policy/a.rego", "package it\ndeny contains \"No.\" if input.raw_command == \"tunnel\"");
    let script = r#""$acs" pause 1h >&2; call tunnel; call ls
        rm /etc/acs/policy/a.rego; call tunnel; rmdir /etc/acs/policy; call tunnel"#;
    let Some(said) = on_managed_machine(&Sandbox::new(), &[rego], script) else { return };
    assert_eq!(said.join(", "), "tunnel: deny, ls: pass, tunnel: deny, tunnel: pass");

    let server = Sandbox::new();
    let served = server.serve(&[]);
    let config = format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = {:?}", served.url, server.key("test").1);
    let files = [rego, ("rules.toml", ITS_RULES), ("config.toml", &config)];
    let script =
        "call tunnel; call terraform; call migrate; call ls; rm -r /etc/acs/rules.toml /etc/acs/policy; call terraform";
    let Some(said) = on_managed_machine(&Sandbox::new(), &files, script) else { return };
    assert_eq!(said.join(", "), "tunnel: deny, terraform: deny, migrate: ask, ls: pass, terraform: deny");
}
