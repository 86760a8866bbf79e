//! The MCP proxy before a batch file, as `npx` is one here.

use acs_tests::{bin, run};
use serde_json::json;

use crate::sandbox;

const SERVER: &str = r#"@echo off
set /p request=
echo {"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":"served with %CREDENTIAL%"}]}}
set /p end=
"#;

#[test]
fn the_proxy_denies_one_call_and_relays_another_without_the_credential() {
    let sandbox = sandbox();
    sandbox.write(".config/acs/rules.toml", "[[rule]]\nid = 'no-purge'\ntool = 'mcp__notes__purge'\ndecision = 'deny'");
    sandbox.write(r"project\credential", "plain-looking-words\r\n");
    sandbox.write(r"project\server.cmd", SERVER.replace('\n', "\r\n"));
    // The proxy waits only a moment after its input ends, so the Guardian is started first.
    crate::verdict(&sandbox, "echo hello");

    let call =
        |id: u32, name: &str| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}});
    let mut proxy = sandbox.command(bin("acs-mcp"));
    proxy.arg("--config").arg(sandbox.layout().config_dir.join("config.toml"));
    proxy.args(["--name", "notes", "--env-file", "CREDENTIAL=credential", "--", r".\server"]);
    let ran = run(&mut proxy, format!("{}\r\n{}\r\n", call(1, "purge"), call(2, "add")));
    let [denied, served] = &ran.json_lines()[..] else { panic!("{ran:#?}") };
    assert!(denied["result"]["isError"] == true && denied.to_string().contains("no-purge"), "{ran:#?}");
    assert!(
        served["result"]["content"][0]["text"].as_str().unwrap().starts_with("served with [ACS-REDACTED"),
        "{ran:#?}"
    );
}
