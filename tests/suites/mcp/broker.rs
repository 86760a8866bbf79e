//! The proxy holds the server's credentials, and no one else gets them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use acs_tests::{eventually, run};
use serde_json::json;

use crate::client::{text, tool_error};
use crate::rig::{ANNS_TOKEN, Rig, Route};

/// Nothing marks it as a secret, so only the proxy can know it for one.
const CREDENTIAL: &str = "plain-looking-words";
/// In Base64, from its second letter on, as it stands in `user:plain-looking-words`.
const IN_BASE64: &str = "bGFpbi1sb29raW5nLXdvcmRz";

fn flags(rig: &Rig, saved: &str) -> [String; 2] {
    let file = rig.sandbox.write("credential", saved).display().to_string();
    if rig.route.has_http_server() {
        ["--bearer-file".into(), file]
    } else {
        ["--env-file".into(), format!("CREDENTIAL={file}")]
    }
}

#[test]
fn the_server_gets_it_however_the_file_was_saved() {
    let reversed: String = CREDENTIAL.chars().rev().collect();
    for (rig, (start, end)) in
        Rig::each().zip([("\u{feff}", "\r\n"), ("\u{feff}", "\r\n"), ("", "\n"), ("Bearer ", "\n\n")])
    {
        let [flag, value] = flags(&rig, &format!("{start}{CREDENTIAL}{end}"));
        let mut client = rig.connect(&[&flag, &value]);
        assert_eq!(text(&client.call("other", json!({"do": "check", "reversed": reversed}))), "True");
        if rig.route.has_http_server() {
            let headers = rig.sandbox.read("project/headers.json");
            assert!(
                headers.contains(&format!("\"Bearer {CREDENTIAL}\"")) && !headers.contains(ANNS_TOKEN),
                "{headers}"
            );
        }
    }
}

#[test]
fn an_echo_reaches_neither_the_agent_nor_the_record_nor_a_log() {
    for rig in Rig::each() {
        let [flag, value] = flags(&rig, CREDENTIAL);
        let mut client = rig.connect(&[&flag, &value]);
        assert!(text(&client.call("other", json!({"do": "leak"}))).contains("REDACTED"));
        assert!(
            client.call("other", json!({"do": "leak-in-error"}))["error"]["message"].to_string().contains("REDACTED")
        );
        if !rig.route.has_http_server() {
            eventually("the server's log is passed on", || client.stderr().contains("using [").then_some(()));
        }
        let all = format!("{:?}{}", client.seen, client.stderr());
        assert!(!all.contains(CREDENTIAL) && !all.contains(IN_BASE64), "{all}");
        let search = run(rig.sandbox.command("grep").args(["-rl", CREDENTIAL]).arg(rig.sandbox.layout().state_dir), "");
        search.exits(1);
    }
}

#[test]
fn no_tool_of_the_server_may_read_its_file() {
    let rig = Rig::new(Route::StdioToStdio);
    let [flag, value] = flags(&rig, CREDENTIAL);
    let path = rig.sandbox.home.join("credential");
    tool_error(&rig.connect(&[&flag, &value]).call("read_file", json!({"path": path})), "credential");
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_not_quoted() {
    let rig = Rig::new(Route::StdioToHttp);
    let file = rig.sandbox.home.join("credential");
    let refused = |url: &str, words: &str| {
        let ran = run(rig.proxy().args(["--upstream", url, "--bearer-file"]).arg(&file), "").exits(2).says(words);
        assert!(!ran.stderr.contains(CREDENTIAL), "{ran:?}");
    };
    let url = &rig.server.as_ref().unwrap().url;
    refused(url, "credential");
    rig.sandbox.write("credential", "short\n");
    refused(url, "fewer than 8");
    rig.sandbox.write("credential", format!("{CREDENTIAL}\nand more"));
    refused(url, "one line");
    rig.sandbox.write("credential", CREDENTIAL);
    refused("http://mcp.invalid/mcp", "in clear");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    refused(url, "chmod");
}
