//! The other hosts' adapters, each on its own captured payload.

use std::fs;
use std::process::Command;
use std::time::Duration;

use acs_core::Decision::{self, Allow, Deny};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use uuid::Uuid;

use crate::home::{DANGEROUS, HARMLESS, Home};
use crate::hook::{BESIDE_CAT, median};
use crate::plan::Plan;
use crate::report::{Report, Target};
use crate::samples::interleave;

const PAYLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/payloads");
/// A host, its payload of a shell call, the member of that which holds the arguments, the file that `acs install`
/// writes for it, and where that has the line which the host gives to bash.
const HOSTS: [(&str, &str, &str, &str, &str); 3] = [
    ("codex", "pre-tool-use-shell.json", "tool_input", ".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
    ("gemini", "before-tool-shell.json", "tool_input", ".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
    ("copilot", "pre-tool-use-shell.json", "toolArgs", ".copilot/hooks/acs.json", "/hooks/preToolUse/0/bash"),
];

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    for (host, file, arguments, settings, pointer) in HOSTS {
        let home = Home::new(plan)?;
        home.run_acs(&["install", host])?;
        let settings: Value = serde_json::from_slice(&fs::read(home.path(settings))?)?;
        let line = settings.pointer(pointer).and_then(Value::as_str).context("the hook is not where it was")?;
        let cat_line = with_cat(line)?;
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
        let [cat, allowed, denied, alone, cat_alone] = interleave(
            plan.count(1000),
            [
                (1, &mut || Ok(home.time(bash(&home, &cat_line), &call(Allow))?.0)),
                (1, &mut || time(&home, bash(&home, line), &call(Allow), Allow)),
                (1, &mut || time(&home, bash(&home, line), &call(Deny), Deny)),
                (1, &mut || time(&home, home.adapter_of(host), &call(Allow), Allow)),
                (1, &mut || home.time_cat(&call(Allow))),
            ],
        )?;
        for (kind, ours) in [("allowed", &allowed), ("denied", &denied)] {
            let measure = format!("acs-{host} as its host starts it: {kind} call, median");
            report.compare(&measure, median(ours), ("cat, started so", median(&cat)), Target::AtMost(BESIDE_CAT));
        }
        report.note(&format!("acs-{host} alone: allowed call"), median(&alone), Some(("cat", median(&cat_alone))));
    }
    Ok(())
}

/// `timeout 28 /bin/cat || exit 2` for `timeout 28 /bin/acs-gemini --config FILE || exit 2`.
fn with_cat(line: &str) -> Result<String> {
    let (before, after) = line.split_once(" --config ").context("the hook names no config")?;
    let wrapper = before.rsplit_once(' ').map_or("", |(wrapper, _adapter)| wrapper);
    Ok(format!("{wrapper} /bin/cat {}", after.find("||").map_or("", |start| &after[start..])))
}

fn bash(home: &Home, line: &str) -> Command {
    let mut bash = home.command("/bin/bash");
    bash.args(["-c", line]);
    bash
}

fn time(home: &Home, hook: Command, payload: &Value, expected: Decision) -> Result<Duration> {
    let (time, reply) = home.time(hook, payload)?;
    let reply = String::from_utf8_lossy(&reply);
    ensure!(reply.contains("\"deny\"") == (expected == Deny), "the hook should answer {expected}: {reply:.500}");
    home.ensure_decided()?;
    Ok(time)
}
