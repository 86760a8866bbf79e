//! The proxy among other makers' programs: MCP's SDKs, its reference servers and its conformance suite, and a Guardian.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use acs_tests::{Served, repo, run, tool};
use serde_json::{Value, json};

use crate::client::{text, tool_error};
use crate::rig::{Rig, Route, SECRET, refund};

/// A scratch home in which the scripts beside this file find MCP's packages.
struct Peers {
    rig: Rig,
    node: PathBuf,
}

/// A way to a server: an address, or a command. The servers behind it run for as long as it lives.
struct Way {
    words: Vec<String>,
    servers: Vec<Served>,
}

impl Peers {
    fn new() -> Option<Self> {
        let (packages, node) = (tool("mcp/node_modules")?, tool("node22/bin/node")?);
        let rig = Rig::new(Route::StdioToStdio);
        std::os::unix::fs::symlink(packages, rig.sandbox.project.join("node_modules")).unwrap();
        for name in ["conformance-server.mjs", "current-server.mjs", "sdk-client.mjs"] {
            fs::copy(repo("tests/suites/mcp").join(name), rig.sandbox.project.join(name)).unwrap();
        }
        Some(Self { rig, node })
    }

    fn node(&self) -> Command {
        self.rig.sandbox.command(&self.node)
    }

    fn stdio(&self, arguments: &[&str]) -> Way {
        let words = [self.node.to_str().unwrap()].into_iter().chain(arguments.iter().copied());
        Way { words: words.map(str::to_owned).collect(), servers: Vec::new() }
    }

    fn http(&self, script: &str) -> Way {
        let server = Served::start(self.node().args([script, "http"]));
        Way { words: vec![server.url.clone()], servers: vec![server] }
    }

    /// The same server behind the proxy.
    fn proxied(&self, mut way: Way, listens: bool) -> Way {
        let mut proxy = self.rig.proxy();
        proxy.args(listens.then_some("--listen=127.0.0.1:0"));
        proxy.arg(if way.words[0].starts_with("http") { "--upstream" } else { "--" }).args(&way.words);
        if listens {
            let served = Served::start(&mut proxy);
            way.words = vec![served.url.clone()];
            way.servers.push(served);
        } else {
            let words = [proxy.get_program()].into_iter().chain(proxy.get_args());
            way.words = words.map(|word| word.to_str().unwrap().to_owned()).collect();
        }
        way
    }

    #[track_caller]
    fn drive(&self, sdk: &str, steps: &Value, way: &Way) -> Vec<Value> {
        run(self.node().args(["sdk-client.mjs", sdk, &steps.to_string()]).args(&way.words), "").exits(0).json_lines()
    }

    /// The status of each check of the conformance suite, by its scenario and its id. Mere notes are left out.
    fn conformance(&self, arguments: &[&str]) -> BTreeMap<String, String> {
        let folder = tempfile::tempdir().unwrap();
        run(
            self.node().arg("node_modules/.bin/conformance").args(arguments).arg("--output-dir").arg(folder.path()),
            "",
        );
        let mut statuses = BTreeMap::new();
        for scenario in fs::read_dir(folder.path()).unwrap() {
            let checks = fs::read(scenario.unwrap().path().join("checks.json")).unwrap();
            for check in
                serde_json::from_slice::<Vec<Value>>(&checks).unwrap().iter().filter(|check| check["status"] != "INFO")
            {
                statuses.insert(check["id"].as_str().unwrap().to_owned(), check["status"].as_str().unwrap().to_owned());
            }
        }
        statuses
    }
}

fn call(name: &str, arguments: Value) -> Value {
    json!(["callTool", {"name": name, "arguments": arguments}])
}

#[test]
fn the_conformance_suite_gives_the_same_result_through_the_proxy() {
    let Some(peers) = Peers::new() else { return };
    let suite = |way: Way| peers.conformance(&["server", "--suite", "all", "--url", &way.words[0]]);
    let direct = suite(peers.http("conformance-server.mjs"));
    assert!(direct.len() == 46 && direct.values().all(|status| status != "FAILURE"), "{direct:#?}");
    assert_eq!(suite(peers.proxied(peers.http("conformance-server.mjs"), true)), direct);

    // Three checks are about a server's event streams. Before a stdio server, the proxy answers those requests with JSON.
    let mut expected = direct;
    expected.retain(|id, _| !id.starts_with("server-sse-"));
    assert_eq!(suite(peers.proxied(peers.stdio(&["conformance-server.mjs", "stdio"]), true)), expected);
}

/// The scenarios that are left out are about OAuth, which the proxy does not speak, or hold a retry to 200 ms.
#[test]
fn as_an_http_client_the_proxy_passes_the_suite_too() {
    let Some(peers) = Peers::new() else { return };
    for (scenario, steps) in [
        ("initialize", json!([])),
        ("tools_call", json!([["listTools"], call("add_numbers", json!({"a": 1, "b": 2}))])),
        (
            "elicitation-sep1034-client-defaults",
            json!([["listTools"], call("test_client_elicitation_defaults", json!({}))]),
        ),
    ] {
        let suite = |proxy: &str| {
            let script = format!("exec {} sdk-client.mjs 1 '{steps}' {proxy} \"$1\"", peers.node.display());
            let command = format!("sh {}", peers.rig.sandbox.write("client.sh", script).display());
            peers.conformance(&["client", "--scenario", scenario, "--timeout", "120000", "--command", &command])
        };
        let direct = suite("");
        assert!(!direct.is_empty() && direct.values().all(|status| status == "SUCCESS"), "{direct:#?}");
        assert_eq!(suite(&format!("{} --name billing --upstream", acs_tests::bin("acs-mcp").display())), direct);
    }
}

#[test]
fn a_stream_that_the_server_closes_on_purpose_is_resumed() {
    let Some(peers) = Peers::new() else { return };
    let way = peers.proxied(peers.http("conformance-server.mjs"), false);
    assert_eq!(
        peers.drive("1", &json!([call("test_reconnection", json!({}))]), &way)[0]["content"][0]["text"],
        "Resumed"
    );
}

#[test]
fn the_reference_server_gives_both_sdks_the_same_answers() {
    let Some(peers) = Peers::new() else { return };
    let steps = json!([
        ["listPrompts"],
        ["listResources"],
        ["listResourceTemplates"],
        ["getPrompt", {"name": "args-prompt", "arguments": {"city": "Oslo"}}],
        ["readResource", {"uri": "demo://resource/static/document/features.md"}],
        call("echo", json!({"message": "å"})),
        call("get-tiny-image", json!({})),
        call("get-structured-content", json!({"location": "Chicago"})),
        call("trigger-long-running-operation", json!({"duration": 0.2, "steps": 2})),
        call("trigger-sampling-request", json!({"prompt": "Hello"})),
        call("trigger-elicitation-request", json!({})),
        call("get-roots-list", json!({})),
        ["listTools"],
    ]);
    let server = || peers.stdio(&["node_modules/.bin/mcp-server-everything", "stdio"]);
    for sdk in ["1", "2"] {
        let direct = peers.drive(sdk, &steps, &server());
        assert!(direct.iter().all(|result| result["thrown"].is_null() && result["isError"] != true), "{direct:#?}");
        for listens in [false, true] {
            assert_eq!(peers.drive(sdk, &steps, &peers.proxied(server(), listens)), direct);
        }
    }
}

#[test]
fn the_file_server_is_held_to_the_rules_for_files() {
    let Some(peers) = Peers::new() else { return };
    let sandbox = &peers.rig.sandbox;
    let rules = sandbox.layout().config_dir.join("rules.toml");
    let before = sandbox.read(&rules);
    let steps = json!([
        ["listTools"],
        call("read_text_file", json!({"path": sandbox.write("project/notes.txt", format!("key={}", SECRET))})),
        call("write_file", json!({"path": sandbox.project.join("new.txt"), "content": "new"})),
        call("write_file", json!({"path": rules, "content": ""})),
    ]);
    for sdk in ["1", "2"] {
        let server = peers.stdio(&["node_modules/.bin/mcp-server-filesystem", sandbox.project.to_str().unwrap()]);
        let results = peers.drive(sdk, &steps, &peers.proxied(server, false));
        // Its tools have an `outputSchema`, which the client holds a redacted result and a deny to.
        assert!(results[1]["structuredContent"]["content"].as_str().unwrap().contains("REDACTED"), "{}", results[1]);
        assert!(results[3]["isError"] == true && results[3].to_string().contains("gate"), "{}", results[3]);
        assert_eq!((sandbox.read("project/new.txt").as_str(), &sandbox.read(&rules)), ("new", &before));
    }
}

#[test]
fn the_current_revision_works_on_every_route() {
    let Some(peers) = Peers::new() else { return };
    let rules = "[[rule]]\nid = 'once'\ntool = 'mcp__billing__deploy'\ndecision = 'allow'\neffect = 'deploy:{region}'";
    peers.rig.sandbox.write(".config/acs/rules.toml", rules);
    for route in Route::ALL {
        let script = "current-server.mjs";
        let server = if route.has_http_server() { peers.http(script) } else { peers.stdio(&[script, "stdio"]) };
        // The server wants this argument in a header too.
        let deploy = call("deploy", json!({"region": format!("å {route:?}")}));
        let results =
            peers.drive("2026-07-28", &json!([["listTools"], deploy, deploy]), &peers.proxied(server, route.listens()));
        assert_eq!(results[1]["content"][0]["text"], format!("Deployed to å {route:?}"), "{results:#?}");
        assert!(results[2]["isError"] == true && results[2].to_string().contains("deploy:"), "{results:#?}");
    }
}

#[test]
fn another_makers_guardian_decides_its_calls() {
    let Some(python) = tool("py/bin/python") else { return };
    let rig = Rig::new(Route::StdioToStdio);
    let policy = "schema: ctrlrun.policy/v2\nactions:\n  acs.mcp__billing__refund: {decision: allow, effect: 'refund:{payment_id}'}\n";
    let folder = rig.sandbox.write("ctrlrun/ctrlrun.yaml", policy).parent().unwrap().to_owned();
    let guardian = Served::start(rig.sandbox.command(python).arg(repo("tests/rig/ctrlrun-guardian")).arg(folder));
    rig.sandbox.write(".config/acs/rules.toml", "");
    rig.sandbox
        .config(&format!("[hook]\nurl = '{}'\nsigning = false\nhandshake = false\ntimeout_ms = 25000", guardian.url));
    let mut client = rig.connect(&[]);
    assert_eq!(text(&client.call("refund", refund("p1", ""))), "done");
    tool_error(&client.call("refund", refund("p1", "")), "refund:p1");
    tool_error(&client.call("other", json!({})), "");
    assert_eq!(rig.received("tools/call").len(), 1);

    let mut call = json!({"name": "refund", "arguments": refund("p2", "input")});
    assert_eq!(client.request("tools/call", call.clone())["result"]["resultType"], "input_required");
    call["inputResponses"] = json!({"roots": {"roots": []}});
    assert_eq!(text(&client.request("tools/call", call)), "done");
}
