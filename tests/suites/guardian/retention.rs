//! What is kept, and what pruning removes.

use std::fs;
use std::path::Path;
use std::time::Duration;

use acs_tests::{Client, Sandbox, Served, bin, eventually};
use serde_json::Value;

use crate::clock::faketime;
use crate::released::rig_of_release;
use crate::rig::{Rig, hook, refund};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A Guardian ten years from now, on a store that has seen the clock stand there for a month.
fn serve_years_later(rig: &Rig, faketime: &Path, args: &[&str]) -> Served {
    let reading = acs_config::now() + 3620 * DAY;
    rig.sql(&format!("INSERT INTO settings VALUES ('clock_reading', '{reading}')"));
    let mut command = rig.sandbox.command(bin("acs"));
    command.env("LD_PRELOAD", faketime).env("FAKETIME", "+3650d").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    Served::start(command.args(["guardian", "serve", "--port", "0"]).args(rig.store_args(args)).args(args))
}

fn pruning(rig: &Rig) -> Value {
    eventually("it prunes", || rig.receipts().into_iter().find(|receipt| receipt["kind"] == "pruning"))
}

on_both_stores! {
    fn pruning_leaves_a_record_and_keeps_every_effect(rig) {
        let Some(faketime) = faketime() else { return };
        let (mut served, old) = rig.start(&[]);
        old.finish(&refund(&old, "done", 1), "success");
        old.finish(&refund(&old, "unsure", 1), "timeout");
        rig.acs(&["verify", "--export-heads", "heads.jsonl"]).exits(0);
        served.terminate();

        let mut pruner = serve_years_later(rig, &faketime, &["--retention", "1d"]);
        assert_eq!(pruning(rig)["pruned"][0]["session_id"], old.session.as_str());
        pruner.terminate();
        assert_eq!(rig.receipts().len(), 1);
        rig.acs(&["resolve", "refund:unsure", "--committed"]).exits(0);
        rig.acs(&["verify", "--heads", "heads.jsonl"]).exits(0);
        let (_served, client) = rig.start(&[]);
        refund(&client, "done", 1).is_denied("committed");

        let mut reborn = client.clone();
        reborn.session = old.session;
        reborn.step("handshake/hello", Client::offer());
        reborn.shell("ls").is("allow");
        rig.acs(&["verify", "--export-heads", "heads.jsonl"]).exits(0);
    }
}

#[test]
fn a_retention_under_a_day_is_refused_and_removes_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(hook(&sandbox, "ls"), "");
    for short in ["6m", "23h", "1ms"] {
        sandbox.acs(&["guardian", "serve", "--port", "0", "--retention", short]).exits(2).says("at least a day");
    }
    sandbox.config("[guardian]\nretention = '6m'");
    let blocked = hook(&sandbox, "ls");
    assert!(blocked.contains("\"deny\"") && blocked.contains("retention is 6m"), "{blocked}");
    sandbox.acs(&["log"]).exits(0).says("ls");
    for accepted in ["1d", "6M", "0"] {
        sandbox.config(&format!("[guardian]\nretention = '{accepted}'"));
        assert_eq!(hook(&sandbox, "ls"), "");
    }
}

#[test]
fn a_pruned_store_shrinks() {
    let Some(faketime) = faketime() else { return };
    for rig in [Rig::sqlite(), rig_of_release()] {
        let size = || fs::metadata(&rig.store).unwrap().len();
        let (mut served, client) = rig.start(&[]);
        for _ in 0..200 {
            client.shell(&format!("echo {}", "word ".repeat(100)));
        }
        served.terminate();
        let full = size();

        let _pruner = serve_years_later(&rig, &faketime, &["--retention", "1d"]);
        eventually("it has shrunk", || (size() < full / 3).then_some(()));
        rig.acs(&["verify"]).exits(0);
    }
}

#[test]
fn a_person_can_shrink_a_store_that_no_guardian_has_open() {
    let rig = rig_of_release();
    rig.sql("CREATE TABLE filler AS SELECT zeroblob(4000000); DROP TABLE filler");
    let mut served = rig.serve(&[]);
    rig.acs(&["store", "shrink"]).exits(2).says("stop that first");
    served.terminate();
    rig.acs(&["store", "shrink"]).exits(0);
    assert!(fs::metadata(&rig.store).unwrap().len() < 200_000);
    rig.acs(&["verify", "--heads", "heads.jsonl"]).exits(0);
}
