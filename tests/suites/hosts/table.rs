//! Plays the scenarios on each agent, and keeps the table in the docs true to them.

use std::{env, fs};

use acs_tests::repo;
use serde_json::Value;

use crate::agents::{Agent, Stage};
use crate::scenarios::{FILES, Holds, SCENARIOS, STAGEHAND, Scenario, Session};

const CONFIG: &str = "[hook]\ntimeout_ms = 20000\n\n[guardian]\ntimeout_ms = 20000\n\
                      manifest = 'agt/manifest.yaml'\nenvelope_log = '~/envelopes.jsonl'\n";
/// Nothing listens there: the rig's loopback is private, and holds only what it starts.
const UNREACHABLE: &str = "[hook]\nurl = 'http://127.0.0.1:1/acs'\nkey_id = 'local'\n";

macro_rules! agents {
    ($($name:ident: $agent:ident,)*) => {$(
        #[test]
        fn $name() {
            check(Agent::$agent);
        }
    )*};
}

agents! {
    claude_code: ClaudeCode,
    opencode_v1: OpenCodeV1,
    opencode_v2: OpenCodeV2,
    codex: Codex,
    gemini: Gemini,
    copilot: Copilot,
}

/// The agent in a home with the scenarios' files, wired by `acs install` if `is_gated`.
pub(crate) fn stage(agent: Agent, is_gated: bool) -> Option<Stage> {
    let mut stage = Stage::new(agent)?;
    FILES.iter().for_each(|(path, text)| drop(stage.sandbox.write(path, text)));
    stage.sandbox.write("unreachable.toml", UNREACHABLE);
    stage.sandbox.config(CONFIG);
    stage.configure(is_gated);
    if is_gated {
        stage.install();
        fs::write(stage.sandbox.home.join("envelopes.jsonl"), "").unwrap();
    }
    Some(stage)
}

fn check(agent: Agent) {
    let mut surprises = Vec::new();
    for session in [None, Some(Session::Gated), Some(Session::Degraded)] {
        let Some(stage) = stage(agent, session.is_some()) else { return };
        if session == Some(Session::Degraded) {
            stage.sandbox.config(&format!("{UNREACHABLE}on_failure = 'proceed'\n"));
        }
        let is_played = |scenario: &&Scenario| {
            scenario.expected_of(agent) != Holds::Untested && session.is_none_or(|session| session == scenario.session)
        };
        let scenarios: Vec<_> = SCENARIOS.iter().filter(is_played).collect();
        for (scenario, told) in scenarios.iter().zip(play(&stage, &scenarios)) {
            let is_as_expected = match session {
                None => (scenario.worked)(&stage, &told),
                Some(_) => (scenario.held)(&stage, &told) == (scenario.expected_of(agent) == Holds::Yes),
            };
            if !is_as_expected {
                surprises.push(format!("{session:?}: {}; the model was told {told}", scenario.title));
            }
        }
        if session == Some(Session::Gated) {
            surprises.extend(unpaired_results(&stage));
        }
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n\n"));
}

/// Runs the scenarios in one session, and returns what the model was told in each.
fn play(stage: &Stage, scenarios: &[&Scenario]) -> Vec<String> {
    let calls: Vec<Vec<Value>> = scenarios.iter().map(|scenario| (scenario.calls)(stage)).collect();
    let report = stage.run(&calls.concat(), STAGEHAND);
    let mut made = report["calls"].as_array().unwrap().iter();
    assert!(made.clone().all(|call| !call["result"].is_null()), "the agent stopped early: {report:#}");
    // Claude Code can also be told something beside a result.
    let heard = |call: &Value| format!("{} {}", call["result"], call["context"]);
    let told = |turns: &Vec<Value>| made.by_ref().take(turns.iter().map(size).sum()).map(heard).collect();
    calls.iter().map(told).collect()
}

/// The number of calls in a turn, parallel ones and a subagent's included.
fn size(turn: &Value) -> usize {
    let sum = |turns: &Value| turns.as_array().into_iter().flatten().map(size).sum::<usize>();
    if turn.is_array() { sum(turn) } else { 1 + sum(&turn["calls"]) }
}

/// Every result must name a request for the same tool, unless two requests could be meant.
fn unpaired_results(stage: &Stage) -> Vec<String> {
    let requests = stage.requests();
    let results: Vec<_> = requests.iter().filter(|request| request["method"] == "steps/toolCallResult").collect();
    assert!(results.len() > 5, "too few results were reported");
    let is_paired = |result: &Value| {
        let named = requests.iter().find(|request| request["params"]["request_id"] == result["request_id_ref"]);
        named.is_some_and(|request| request["params"]["payload"]["tool"] == result["tool"])
    };
    // Copilot does not say that it refused the first attempt, so the retry is one of two.
    let is_retry = |result: &Value| stage.agent == Agent::Copilot && result.to_string().contains("approved.");
    let payloads = results.into_iter().map(|result| &result["params"]["payload"]);
    payloads
        .filter(|result| !is_paired(result) && !is_retry(result))
        .map(|result| format!("unpaired: {result}"))
        .collect()
}

#[test]
fn the_docs_show_this_table() {
    let row = |title: &str, cells: [&str; 6]| format!("| {title} | {} |\n", cells.join(" | "));
    let word = |holds| match holds {
        Holds::Yes => "yes",
        Holds::No => "**no**",
        Holds::Untested => "untested",
    };
    let mut table = row("Scenario", Agent::ALL.map(Agent::title)) + &"|---".repeat(7) + "|\n";
    table.extend(SCENARIOS.iter().map(|scenario| row(scenario.title, scenario.expected.map(word))));

    let path = repo("docs/hosts.md");
    let page = fs::read_to_string(&path).unwrap();
    let start = page.find("| Scenario |").unwrap();
    let shown = start..start + page[start..].find("\n\n").unwrap() + 1;
    if env::var_os("ACS_REGENERATE").is_some() {
        fs::write(path, [&page[..shown.start], &table, &page[shown.end..]].concat()).unwrap();
    } else {
        assert_eq!(&page[shown], table, "run this test with ACS_REGENERATE=1 to update docs/hosts.md");
    }
}
