//! An effect happens at most once.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use acs_tests::{Client, Reply, bin, eventually, repo, run};
use serde_json::{Value, json};

use crate::rig::{Rig, event, refund};

fn state(rig: &Rig, key: &str) -> Value {
    rig.acs(&["effects", "--json"]).json_lines().into_iter().find(|effect| effect["key"] == key).unwrap()["state"]
        .clone()
}

on_both_stores! {
    fn the_result_says_whether_a_retry_may_run(rig) {
        let (_served, client) = rig.start(&[]);
        let outcomes = [("success", Some("committed")), ("blocked", None), ("failure", Some("ambiguous_effect")), ("timeout", Some("ambiguous_effect"))];
        for (status, refusal) in outcomes {
            let call = refund(&client, status, 10).is("allow");
            refund(&client, status, 20).is_denied("in_progress");
            client.finish(&call, status).is("allow");
            let retry = refund(&client, status, 20);
            drop(refusal.map_or_else(|| retry.clone().is("allow"), |code| retry.clone().is_denied(code)));
        }
        rig.acs(&["resolve", "refund:success", "--failed"]).exits(2).says("is committed");
        rig.acs(&["resolve", "refund:failure", "--failed"]).exits(0);
        rig.acs(&["resolve", "refund:timeout", "--committed"]).exits(0);
        refund(&client, "failure", 10).is("allow");
        refund(&client, "timeout", 10).is_denied("committed");
        let resolution = rig.receipts().into_iter().find(|receipt| receipt["kind"] == "resolution").unwrap();
        assert_eq!((&resolution["session_id"], &resolution["outcome"]), (&json!(client.session), &json!("failed")));
        rig.acs(&["verify"]).exits(0);
    }

    fn only_its_own_first_result_closes_a_reservation(rig) {
        let (served, client) = rig.start(&[]);
        let call = refund(&client, "p", 10).is("allow");
        let refused = refund(&client, "p", 10).is("deny");
        rig.client(&served).finish(&call, "blocked");
        client.finish(&refused, "blocked");
        assert_eq!(state(rig, "refund:p"), "executing");
        client.finish(&call, "timeout");
        assert_eq!(rig.receipt(&client.finish(&call, "success"))["findings"], json!(["result_repeated"]));
        assert_eq!(state(rig, "refund:p"), "ambiguous");
    }

    fn a_call_delivered_twice_has_one_effect_and_spends_one_grant(rig) {
        let (_served, client) = rig.start(&[]);
        let deliver = |call: &str, amount: u32| {
            let mut envelope = client.call_envelope("refund", json!({"payment_id": "p", "amount": amount}));
            envelope["params"]["metadata"]["x_call"] = call.into();
            client.send(envelope)
        };
        rig.approve(&deliver("a", 2000).is_denied("approval_required"));
        let first = deliver("a", 2000).is("allow");
        let second = deliver("a", 2000).is("allow");
        assert_eq!(rig.receipt(&second)["repeat_of"], first.request_id());
        deliver("b", 2000).is_denied("in_progress");
        client.finish(&second, "success");
        deliver("a", 2000).is_denied("committed");
    }

    fn of_many_processes_racing_for_a_key_one_wins(rig) {
        let replicas = [rig.serve(&[]), rig.serve(&[])];
        let racers = (0..16).map(|index| {
    let url = &replicas[index % 2].url;
    let key = rig.sandbox.key("test").1;
            let config = format!("[hook]\nurl = '{url}'\nkey_id = 'test'\nsecret_file = '{}'\ntimeout_ms = 25000", key.display());
            let mut command = rig.sandbox.command(bin("acs-claude-code"));
            command.arg("--config").arg(rig.sandbox.write(format!("{index}.toml"), config));
    let session = uuid::Uuid::new_v4().to_string();
    let input = json!({"payment_id": "p", "amount": 1});
            (command, event(&rig.sandbox, "PreToolUse", &session, "call", "mcp__billing__refund", input))
        });
        let racers: Vec<_> = racers.collect();
        let racers: Vec<_> = racers.into_iter().map(|(mut command, event)| thread::spawn(move || run(&mut command, event))).collect();
        let replies: Vec<_> = racers.into_iter().map(|racer| racer.join().unwrap().exits(0).stdout).collect();
        assert_eq!(replies.iter().filter(|reply| reply.is_empty()).count(), 1, "{replies:#?}");
        assert_eq!(replies.iter().filter(|reply| reply.contains("in progress")).count(), 15, "{replies:#?}");
    }

    fn a_kill_at_any_moment_never_lets_an_effect_through_twice(rig) {
    let mut rng = fastrand::Rng::with_seed(4);
    let allowed = Mutex::new(Vec::new());
        for _ in 0..6 {
            let mut served = rig.serve(&[]);
            let before = allowed.lock().unwrap().len();
            thread::scope(|scope| {
                for client in [rig.client(&served), rig.client(&served), rig.client(&served)] {
                    let allowed = &allowed;
                    scope.spawn(move || {
                        let attempt = |id: usize| client.try_send(client.call_envelope("refund", json!({"payment_id": id, "amount": 1})));
                        let replies = (before.saturating_sub(10)..).map_while(|id| Some((id, attempt(id).ok()?)));
                        replies.filter(|(_, reply)| reply.result()["decision"] == "allow").for_each(|(id, _)| allowed.lock().unwrap().push(id));
                    });
                }
                eventually("a refund runs", || (allowed.lock().unwrap().len() > before).then_some(()));
                thread::sleep(Duration::from_micros(rng.u64(..30_000)));
                served.kill();
            });
        }
        let mut allowed = allowed.into_inner().unwrap();
        allowed.sort_unstable();
        assert!(allowed.windows(2).all(|pair| pair[0] != pair[1]), "{allowed:?}");
        let reserved: Vec<_> = rig.acs(&["effects", "--json"]).json_lines().into_iter().map(|effect| effect["key"].clone()).collect();
        assert!(allowed.iter().all(|id| reserved.contains(&format!("refund:{id}").into())));
        rig.acs(&["verify"]).exits(0);
    }
}

#[test]
fn a_lapsed_lease_is_ambiguous_and_only_a_late_success_settles_it() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&["--lease", "1ms"]);
    let [late, blocked, superseded] = ["late", "blocked", "superseded"].map(|id| refund(&client, id, 1).is("allow"));
    eventually("the leases lapse", || (state(&rig, "refund:superseded") == "ambiguous").then_some(()));
    refund(&client, "late", 1).is_denied("ambiguous_effect");
    client.finish(&late, "success");
    client.finish(&blocked, "blocked");
    rig.acs(&["resolve", "refund:superseded", "--failed"]).exits(0);
    refund(&client, "superseded", 1).is("allow");
    client.finish(&superseded, "success");
    assert_eq!(
        ["late", "blocked", "superseded"].map(|id| state(&rig, &format!("refund:{id}"))),
        ["committed", "ambiguous", "ambiguous"]
    );
}

#[test]
fn a_call_in_the_background_has_not_finished() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let mut result = client.result_envelope(&refund(&client, "p", 1), "success");
    result["params"]["metadata"]["x_context"]["background"] = true.into();
    client.send(result).is("allow");
    assert_eq!(state(&rig, "refund:p"), "executing");
}

#[test]
fn no_one_is_asked_about_a_duplicate_and_a_refusal_leaves_the_grant() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    rig.approve(&refund(&client, "p", 2000));
    let small = refund(&client, "p", 1).is("allow");
    refund(&client, "p", 3000).is_denied("in_progress");
    refund(&client, "p", 2000).is_denied("in_progress");
    assert_eq!(rig.acs(&["approvals", "--all", "--json"]).json_lines().len(), 1);
    client.finish(&small, "blocked");
    refund(&client, "p", 2000).is("allow");
}

#[test]
fn a_repeated_x_call_covers_no_other_action() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let deliver = |command: &str| {
        let mut envelope = client.call_envelope("Bash", json!({"command": command}));
        envelope["params"]["metadata"]["x_call"] = "same".into();
        client.send(envelope)
    };
    rig.approve(&deliver("deploy a"));
    deliver("deploy a").is("allow");
    deliver("deploy b").is("ask");
    deliver("rm -rf /").is("deny");
}

#[test]
fn a_rule_can_trust_an_error_and_cap_the_attempts() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    for _ in 0..2 {
        client.finish(&client.call("mail", json!({"id": "m"})).is("allow"), "failure");
    }
    client.call("mail", json!({"id": "m"})).is_denied("attempt_ceiling");
    assert!(client.call("mail", json!({})).is("deny").result()["reasoning"].as_str().unwrap().contains("`id`"));
}

/// What the rules say of a key, written again from the documentation.
#[derive(Clone, Debug, PartialEq)]
enum Model {
    Free,
    HeldBy(usize),
    Committed,
    Ambiguous,
}

#[test]
fn the_state_machine_follows_its_model() {
    let rig = Rig::sqlite();
    let (served, first) = rig.start(&[]);
    let clients = [first, rig.client(&served)];
    let mut rng = fastrand::Rng::with_seed(5);
    let mut model = HashMap::<String, Model>::new();
    let mut calls = Vec::<(&Client, String, Reply)>::new();
    for round in 0..600 {
        let client = &clients[rng.usize(..2)];
        let key = format!("{}-{}", round / 60, rng.usize(..2));
        let now = model.get(&key).cloned().unwrap_or(Model::Free);
        match rng.u32(..20) {
            0..9 => {
                let reply = refund(client, &key, 1).is(if now == Model::Free { "allow" } else { "deny" });
                model.insert(key.clone(), if now == Model::Free { Model::HeldBy(calls.len()) } else { now });
                calls.push((client, key, reply));
            }
            9..19 if !calls.is_empty() => {
                let index = calls.len() - 1 - rng.usize(..calls.len().min(5));
                let (caller, key, call) = &calls[index];
                let status = rng.choice(["success", "blocked", "blocked", "failure", "timeout"]).unwrap();
                client.finish(call, status);
                if model[key] == Model::HeldBy(index) && caller.session == client.session {
                    let next = [("success", Model::Committed), ("blocked", Model::Free)]
                        .into_iter()
                        .find(|(word, _)| *word == status);
                    model.insert(key.clone(), next.map_or(Model::Ambiguous, |(_, next)| next));
                }
            }
            _ => {
                rig.acs(&["resolve", &format!("refund:{key}"), "--failed"]).exits(if now == Model::Ambiguous {
                    0
                } else {
                    2
                });
                model.insert(key, if now == Model::Ambiguous { Model::Free } else { now });
            }
        }
    }
    assert!(
        model.values().any(|state| *state == Model::Committed)
            && model.values().any(|state| *state == Model::Ambiguous)
    );
}

#[test]
fn the_refund_walkthrough_tells_its_story() {
    let sandbox = acs_tests::Sandbox::new();
    let ran =
        run(sandbox.command(repo("examples/refunds/walkthrough.sh")).arg(bin("acs").parent().unwrap()), "").exits(0);
    let told: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("refund(")).collect();
    let expected =
        ["needs a person", "needs a person", "-> runs", "is ambiguous", "needs a person", "-> runs", "is committed"];
    assert_eq!(told.len(), expected.len());
    assert!(told.iter().zip(expected).all(|(line, words)| line.contains(words)), "{told:#?}");
}

#[test]
fn a_key_that_holds_a_secret_is_kept_as_its_hash() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    client.finish(&refund(&client, &token, 1).is("allow"), "success");
    refund(&client, &token, 1).is_denied("committed");
    assert!(!rig.acs(&["effects"]).says("sha256:").stdout.contains(&token));
}

#[test]
fn a_pause_does_not_let_an_effect_happen_twice() {
    let sandbox = Rig::sqlite().sandbox;
    sandbox.acs(&["pause", "5m"]).exits(0);
    let send = |name, id| {
        let input = json!({"payment_id": "p", "amount": 2000});
        sandbox.hook("claude-code", event(&sandbox, name, "s", id, "mcp__billing__refund", input)).stdout
    };
    assert!(!send("PreToolUse", "a").contains("permissionDecision"));
    assert_eq!(send("PostToolUse", "a"), "");
    assert!(send("PreToolUse", "b").contains("is committed"));
}
