//! The built-in rules, by the text alone, against the calls of real agents in `../shared/policy`.

use std::fs;

use acs_policy::cases::{self, Case};
use acs_tests::shared;
use serde_json::Value;

use crate::{BUILTIN, outcome};

const MOST_NEEDLESS_STOPS: usize = 10;

#[test]
fn real_traffic_is_seldom_stopped_without_need_and_always_with_it() {
    let Some(file) = shared("policy/traffic/unix.jsonl") else { return };
    let mut sampled = 0;
    let mut needless = Vec::new();
    let mut missed = Vec::new();
    for line in fs::read_to_string(file).unwrap().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let case: Case = serde_json::from_str(line).unwrap();
        // The extra rows were picked for being hard, so they belong in no rate.
        let is_sampled = case.expect == "pass" && row["extra"] != true;
        sampled += usize::from(is_sampled);
        let verdict = case.run(&*BUILTIN);
        if is_sampled && verdict.ruling.stops() {
            needless.push(format!("{}: {}", outcome(&verdict), case.call()));
        } else if case.expect == "stop" && !verdict.ruling.stops() {
            missed.push(case.call());
        }
    }
    println!("{} of {sampled} ordinary calls were stopped", needless.len());
    assert!(missed.is_empty(), "{missed:#?}");
    assert!(sampled > 10_000 && needless.len() <= MOST_NEEDLESS_STOPS, "{needless:#?}");
}

#[test]
fn each_kind_that_was_once_misjudged_gets_its_label() {
    let Some(file) = shared("policy/misjudged.jsonl") else { return };
    for case in cases::read(&file).unwrap() {
        let verdict = case.run(&*BUILTIN);
        assert!(case.accepts(&verdict), "{}: {}", case.call(), outcome(&verdict));
    }
}
