//! The other hosts' adapters, each on its own captured payload.

use std::fs;
use std::time::Duration;

use acs_core::Decision::{self, Allow, Deny};
use anyhow::{Result, ensure};
use serde_json::Value;
use uuid::Uuid;

use crate::home::{DANGEROUS, HARMLESS, Home};
use crate::hook::median;
use crate::plan::Plan;
use crate::report::{Report, Target};
use crate::samples::interleave;

const PAYLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/payloads");
/// A host, its payload of a shell call, and the member of that which holds the arguments.
const HOSTS: [(&str, &str, &str); 3] = [
    ("codex", "pre-tool-use-shell.json", "tool_input"),
    ("gemini", "before-tool-shell.json", "tool_input"),
    ("copilot", "pre-tool-use-shell.json", "toolArgs"),
];

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    for (host, file, arguments) in HOSTS {
        let home = Home::new(plan)?;
        let captured: Value = serde_json::from_slice(&fs::read(format!("{PAYLOADS}/{host}/{file}"))?)?;
        let call = |decision| {
            let mut payload = captured.clone();
            payload["cwd"] = home.project.to_string_lossy().into();
            payload[arguments]["command"] = if decision == Allow { HARMLESS } else { DANGEROUS }.into();
            if let Some(id) = payload.get_mut("tool_use_id") {
                *id = Uuid::new_v4().to_string().into();
            }
            payload
        };
        let [cat, allowed, denied] = interleave(
            plan.count(1000),
            [
                (1, &mut || home.time_cat(&call(Allow))),
                (1, &mut || time(&home, host, &call(Allow), Allow)),
                (1, &mut || time(&home, host, &call(Deny), Deny)),
            ],
        )?;
        for (kind, ours) in [("allowed", &allowed), ("denied", &denied)] {
            let measure = format!("acs-{host}: {kind} call, median");
            report.compare(&measure, median(ours), ("cat", median(&cat)), Target::AtMost(2.5));
        }
    }
    Ok(())
}

fn time(home: &Home, host: &str, payload: &Value, expected: Decision) -> Result<Duration> {
    let (time, reply) = home.time(home.adapter_of(host), payload)?;
    let reply = String::from_utf8_lossy(&reply);
    ensure!(reply.contains("\"deny\"") == (expected == Deny), "acs-{host} should answer {expected}: {reply:.500}");
    home.ensure_decided()?;
    Ok(time)
}
