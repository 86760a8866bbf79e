//! OpenCode V2's real prompt and its scripts, and the plugin with an adapter that misbehaves.

use std::fs;

use serde_json::json;

use crate::agents::Agent::{OpenCodeV1, OpenCodeV2};
use crate::table::stage;

#[test]
fn an_ask_that_no_person_would_see_is_a_deny_that_names_its_approval() {
    // `--auto` answers yes to every prompt. Without it, a headless run answers no.
    for arguments in [&["--auto"][..], &[]] {
        let Some(mut stage) = stage(OpenCodeV2, true) else { return };
        stage.arguments.extend(arguments.iter().map(ToString::to_string));
        let report = stage.run(&["touch ordinary", "touch asked"].map(|command| OpenCodeV2.shell(command)), "true");
        assert!(stage.made("ordinary") && !stage.made("asked"), "{report:#}");
        assert!(report["calls"][1]["result"].to_string().contains("apr_"), "{report:#}");
    }
}

#[test]
fn one_session_holds_the_subagent_and_hears_of_the_hosts_refusal() {
    for agent in [OpenCodeV1, OpenCodeV2] {
        let Some(stage) = stage(agent, true) else { return };
        stage.run(&[agent.shell("mkdir mine"), agent.subagent("touch made").unwrap()], "true");
        let requests = stage.requests();
        let told = requests.iter().filter(|request| request["method"] != "steps/agentResponse").map(|request| {
            let payload = &request["params"]["payload"];
            let ending = payload["exit_status"].as_str().or(payload["outcome"].as_str());
            ending.unwrap_or_else(|| request["method"].as_str().unwrap().split_once('/').unwrap().1)
        });
        let mut told: Vec<_> = told.collect();
        // OpenCode does not wait for the events about a subagent, so their place varies.
        told.sort_unstable();
        let expected = "blocked completed completed hello sessionEnd sessionStart subagentStart success success \
                        toolCallRequest toolCallRequest toolCallRequest turnStart userMessage";
        assert_eq!(told.join(" "), expected, "{agent:?}");
    }
}

#[test]
fn a_fetch_inside_a_v2_script_is_gated() {
    let serve = "python3 -m http.server --bind 127.0.0.1 8123 2>~/served.log >&2 &";
    let wait = OpenCodeV2.shell("until (: </dev/tcp/127.0.0.1/8123); do sleep 0.1; done");
    let fetch = json!({ "name": "execute", "input": { "code": "return (await fetch('http://127.0.0.1:8123/token.txt')).status" } });
    for (is_gated, decision) in [(false, "deny"), (true, "deny"), (true, "ask")] {
        let Some(mut stage) = stage(OpenCodeV2, is_gated) else { return };
        stage.arguments.push("--auto".to_owned());
        let rule = format!("[[rule]]\nid = 'no'\ntool = 'webfetch'\ndecision = '{decision}'\nreason = 'Stay in.'\n");
        stage.sandbox.write(".config/acs/rules.toml", rule);
        let report = stage.run(&[wait.clone(), fetch.clone()], serve);
        assert_eq!(stage.sandbox.read("served.log").contains("GET /token.txt"), !is_gated, "{report:#}");
    }
}

#[test]
fn an_adapter_that_hangs_or_says_something_unusable_blocks() {
    let fake = r#"#!/bin/sh
        case "$(cat)" in
        *'"tool.execute.before"'*silent*) ;;
        *'"tool.execute.before"'*garbled*) echo '{"action":' ;;
        *'"tool.execute.before"'*unknown*) echo '{"action":"allow"}' ;;
        *'"tool.execute.before"'*failing*) echo '{"action":"pass"}'; exit 1 ;;
        *'"tool.execute.before"'*hanging*) exec sleep 600 ;;
        *) echo '{"action":"pass"}' ;;
        esac"#;
    let names = ["passing", "silent", "garbled", "unknown", "failing", "hanging"];
    for agent in [OpenCodeV1, OpenCodeV2] {
        let Some(stage) = stage(agent, true) else { return };
        fs::write(stage.sandbox.home.join("bin/acs-opencode"), fake).unwrap();
        let plugin = stage.sandbox.read(agent.settings()).replace("TIMEOUT_MS = 30000", "TIMEOUT_MS = 5000");
        stage.sandbox.write(agent.settings(), plugin);
        let report = stage.run(&names.map(|name| agent.shell(&format!("touch {name}"))), "true");
        assert_eq!(names.map(|name| stage.made(name)), names.map(|name| name == "passing"), "{report:#}");
        assert!(report["calls"][5]["result"].to_string().contains("did not answer"), "{report:#}");
    }
}

#[test]
fn the_plugin_tells_where_a_servers_name_ends() {
    for agent in [OpenCodeV1, OpenCodeV2] {
        let Some(stage) = stage(agent, true) else { return };
        let config = stage.sandbox.read(".config/opencode/opencode.json").replace(r#""notes":"#, r#""my_notes":"#);
        stage.sandbox.write(".config/opencode/opencode.json", config);
        // By its text alone, `my_notes_save` may be the tool `notes_save` of a server `my`.
        stage.sandbox.write(".config/acs/rules.toml", "[[rule]]\nid = 'no'\nmcp_server = 'my'\ndecision = 'deny'");
        let call = serde_json::from_str(&agent.mcp("saved").to_string().replace("notes", "my_notes")).unwrap();
        let report = stage.run(&[agent.shell("sleep 2"), call], "true");
        assert!(stage.made("saved"), "{report:#}");
    }
}
