//! Claude Code with MCP's reference servers behind `acs-mcp`.

use acs_tests::{bin, tool};
use serde_json::{Value, json};

use crate::agents::Agent::ClaudeCode;
use crate::agents::Stage;

const RULES: &str = r#"
[[rule]]
id = "once"
tool = "mcp__everything__echo"
decision = "allow"
effect = "echo:{message}"

[[rule]]
id = "no-env"
tool = "mcp__everything__get-env"
decision = "deny"
reason = "The environment is private."
"#;
const SECRET: &str = concat!("ghp_", "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc");

#[test]
fn the_reference_servers_work_through_the_proxy_with_and_without_a_hook() {
    let (Some(node), Some(programs)) = (tool("node22/bin/node"), tool("mcp/node_modules/.bin")) else { return };
    for has_hook in [false, true] {
        let Some(mut stage) = Stage::new(ClaudeCode) else { return };
        stage.sandbox.config("[hook]\ntimeout_ms = 20000\n");
        stage.sandbox.write(".config/acs/rules.toml", RULES);
        if has_hook {
            stage.install();
        }
        // It starts one proxy itself, and reaches the other over HTTP, in the rig's private network.
        let files =
            json!(["--name", "files", "--", node, programs.join("mcp-server-filesystem"), stage.sandbox.project]);
        let servers = json!({"mcpServers": {
            "files": {"command": bin("acs-mcp"), "args": files},
            "everything": {"type": "http", "url": "http://127.0.0.1:8765/mcp"},
        }});
        let listen = format!(
            "'{}' --name everything --listen 127.0.0.1:8765 -- '{}' '{}' stdio >~/url 2>~/proxy.log &
            until [ -s ~/url ]; do sleep 0.1; done",
            bin("acs-mcp").display(),
            node.display(),
            programs.join("mcp-server-everything").display(),
        );
        stage.arguments = ["--allowedTools", "mcp__files,mcp__everything", "--mcp-config", &servers.to_string()]
            .map(str::to_owned)
            .into();

        let call = |name: &str, input: Value| json!({"name": name, "input": input});
        let notes = stage.sandbox.write("project/notes.txt", format!("key={SECRET}"));
        let calls = [
            call("mcp__files__write_file", json!({"path": stage.sandbox.project.join("new.txt"), "content": "new"})),
            call("mcp__files__read_text_file", json!({"path": notes})),
            call("mcp__everything__echo", json!({"message": "hello"})),
            call("mcp__everything__echo", json!({"message": "hello"})),
            call("mcp__everything__get-env", json!({})),
        ];
        let report = stage.run(&calls, &listen);
        let told = |index: usize| report["calls"][index]["result"].to_string();
        assert!(stage.made("new.txt"), "{report:#}");
        assert!(told(1).contains("REDACTED") && !report.to_string().contains(SECRET), "{report:#}");
        assert!(told(2).contains("Echo: hello") && told(3).contains("echo:hello"), "{report:#}");
        assert!(told(4).contains("The environment is private."), "{report:#}");
    }
}
