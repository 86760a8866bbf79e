//! What a user waits for: the whole hook process.

use std::time::Duration;
use std::{fs, thread};

use acs_core::Decision::{Allow, Deny};
use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::chart::{self, Bar};
use crate::home::Home;
use crate::plan::Plan;
use crate::report::Figure::Milliseconds;
use crate::report::{Figure, Report, Target};
use crate::samples::{Samples, interleave};

/// The most that a whole hook may take, in times of `cat`.
pub(crate) const BESIDE_CAT: f64 = 2.0;
const IDLE: Duration = Duration::from_secs(3);
const PEER: &str = "cc-safety-net";

pub(crate) fn ordinary(plan: &Plan, report: &mut Report) -> Result<()> {
    let home = Home::new(plan)?;
    let peer = |decision| {
        let mut peer = home.command(plan.tools.join("cc-safety-net/node_modules/.bin/cc-safety-net"));
        peer.args(["hook", "--coding-cli"]);
        home.time_hook(peer, &home.shell_call(decision), decision)
    };
    // The slow ones run seldom: only their medians are wanted.
    let [cat, allowed, denied, peer_allowed, peer_denied, first] = interleave(
        plan.count(2000),
        [
            (1, &mut || home.time_cat(&home.shell_call(Allow))),
            (1, &mut || home.time_call(Allow)),
            (1, &mut || home.time_call(Deny)),
            (40, &mut || peer(Allow)),
            (40, &mut || peer(Deny)),
            (40, &mut || Home::new(plan)?.time_call(Allow)),
        ],
    )?;
    for (kind, ours, peer) in [("Allowed", &allowed, &peer_allowed), ("Denied", &denied, &peer_denied)] {
        let measure = format!("{kind} call, median");
        report.compare(&measure, median(ours), ("cat", median(&cat)), Target::AtMost(BESIDE_CAT));
        report.note(&measure, median(ours), Some((PEER, median(peer))));
        let ours = Milliseconds(ours.p99_ms());
        let cat = Milliseconds(cat.p99_ms());
        report.note(&format!("{kind} call, p99"), ours, Some(("cat", cat)));
    }
    let measure = "First call, making the key and the store and starting the Guardian";
    report.note(measure, median(&first), Some((PEER, median(&peer_allowed))));
    let peak = home.peak_megabytes(&home.adapter(), |hook| home.time_hook(hook, &home.shell_call(Allow), Allow))?;
    report.memory("Adapter's peak memory", peak, 8.0);

    let bar = |label, samples: &Samples, ours| Bar { label, milliseconds: samples.median_ms(), ours };
    let bars = [
        bar("cat", &cat, false),
        bar("acs, allowed call", &allowed, true),
        bar("acs, denied call", &denied, true),
        bar("acs, starting the Guardian", &first, true),
        bar("cc-safety-net, allowed call", &peer_allowed, false),
    ];
    let svg = chart::bars("Time of one hook process, median", &bars);
    fs::write(&plan.chart, svg).with_context(|| format!("cannot write {}", plan.chart.display()))
}

pub(crate) fn large(plan: &Plan, report: &mut Report) -> Result<()> {
    let home = Home::new(plan)?;
    let small = source_code(1_000_000);
    let big = source_code(10_000_000);
    let write = |text: &str| {
        home.payload("PreToolUse", "Write", json!({"file_path": home.project.join("big.rs"), "content": text}))
    };
    let result = |text: &str| {
        let mut payload = home.payload("PostToolUse", "Bash", json!({"command": "cat big.rs"}));
        payload["tool_response"] = json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false});
        payload
    };
    for (kind, payload) in [("write", &write as &dyn Fn(&str) -> Value), ("result", &result)] {
        let [cat, one, ten] = interleave(
            plan.count(100),
            [
                (1, &mut || home.time_cat(&payload(&small))),
                (1, &mut || home.time_hook(home.adapter(), &payload(&small), Allow)),
                (4, &mut || home.time_hook(home.adapter(), &payload(&big), Allow)),
            ],
        )?;
        report.note(&format!("1 MB {kind}"), median(&one), Some(("cat", median(&cat))));
        report.note(&format!("10 MB {kind}"), median(&ten), Some(("1 MB", median(&one))));
    }
    // Many small values leave the heap in many small pieces.
    let rows: Vec<Value> = (0..plan.count(100_000)).map(|number| json!({"id": number, "name": "a row"})).collect();
    let call = home.payload("PreToolUse", "mcp__db__insert", json!({ "rows": rows }));
    home.time_hook(home.adapter(), &call, Allow)?;
    report.note("Local Guardian's peak memory with large calls", Figure::Megabytes(home.megabytes("VmHWM:")?), None);
    thread::sleep(IDLE);
    report.memory("Its memory once it is idle again", home.megabytes("VmRSS:")?, 50.0);
    Ok(())
}

pub(crate) fn median(samples: &Samples) -> Figure {
    Milliseconds(samples.median_ms())
}

/// Text with the line ends and quotes that JSON must escape, as a real file has.
fn source_code(bytes: usize) -> String {
    let lines =
        (0..).map(|number| format!("    let value_{number} = lookup(\"name-{number}\").unwrap_or_default();\n"));
    lines.flat_map(String::into_bytes).take(bytes).map(char::from).collect()
}
