//! The other hosts' adapters, each on its own captured payload, and started as its host starts it.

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

struct Host {
    name: &'static str,
    /// The file of its payload for a shell call.
    payload: &'static str,
    /// Where that has the command.
    command: &'static str,
    /// The member that names the folder in which the command runs.
    folder: &'static str,
    /// The file that `acs install` writes, and where that has the line for bash. `None` if the host uses no shell.
    line: Option<(&'static str, &'static str)>,
}

const HOSTS: [Host; 5] = [
    Host {
        name: "codex",
        payload: "pre-tool-use-shell.json",
        command: "/tool_input/command",
        folder: "cwd",
        line: Some((".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command")),
    },
    Host {
        name: "gemini",
        payload: "before-tool-shell.json",
        command: "/tool_input/command",
        folder: "cwd",
        line: Some((".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command")),
    },
    Host {
        name: "copilot",
        payload: "pre-tool-use-shell.json",
        command: "/toolArgs/command",
        folder: "cwd",
        line: Some((".copilot/hooks/acs.json", "/hooks/preToolUse/0/bash")),
    },
    Host {
        name: "cursor",
        payload: "preToolUse.Shell.json",
        command: "/tool_input/command",
        folder: "cwd",
        line: Some((".cursor/hooks.json", "/hooks/preToolUse/0/command")),
    },
    Host {
        name: "opencode",
        payload: "v2-before-shell.json",
        command: "/input/input/command",
        folder: "directory",
        line: None,
    },
];

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    for host in HOSTS {
        let home = Home::new(plan)?;
        let lines = host.lines(&home)?;
        let hook = || lines.as_ref().map_or_else(|| home.adapter_of(host.name), |(line, _)| bash(&home, line));
        let cat = || lines.as_ref().map_or_else(|| home.command("/bin/cat"), |(_, line)| bash(&home, line));
        let [cat, allowed, denied] = interleave(
            plan.count(1000),
            [
                (1, &mut || Ok(home.time(cat(), &host.call(&home, Allow)?)?.0)),
                (1, &mut || time(&home, hook(), &host.call(&home, Allow)?, Allow)),
                (1, &mut || time(&home, hook(), &host.call(&home, Deny)?, Deny)),
            ],
        )?;
        for (kind, ours) in [("allowed", &allowed), ("denied", &denied)] {
            let measure = format!("acs-{} as its host starts it: {kind} call, median", host.name);
            report.compare(&measure, median(ours), ("cat, started so", median(&cat)), Target::AtMost(BESIDE_CAT));
        }
    }
    Ok(())
}

impl Host {
    /// The line that it gives to bash, and the same with `cat` in the adapter's place.
    fn lines(&self, home: &Home) -> Result<Option<(String, String)>> {
        let Some((settings, pointer)) = self.line else { return Ok(None) };
        home.run_acs(&["install", self.name])?;
        let settings: Value = serde_json::from_slice(&fs::read(home.path(settings))?)?;
        let line = settings.pointer(pointer).and_then(Value::as_str).context("the hook is not where it was")?;
        Ok(Some((line.to_owned(), with_cat(line)?)))
    }

    /// A shell call in the home's project that deserves `decision`, with a fresh id.
    fn call(&self, home: &Home, decision: Decision) -> Result<Value> {
        let mut payload: Value =
            serde_json::from_slice(&fs::read(format!("{PAYLOADS}/{}/{}", self.name, self.payload))?)?;
        let project = Value::from(home.project.to_string_lossy());
        payload[self.folder] = project.clone();
        let command = Value::from(if decision == Allow { HARMLESS } else { DANGEROUS });
        let id = Value::from(Uuid::new_v4().to_string());
        let members =
            [(self.command, &command), ("/workspace_roots/0", &project), ("/tool_use_id", &id), ("/input/id", &id)];
        for (pointer, value) in members {
            if let Some(place) = payload.pointer_mut(pointer) {
                place.clone_from(value);
            }
        }
        Ok(payload)
    }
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
    let is_denied = reply.contains("\"deny\"") || reply.contains("\"block\"");
    ensure!(is_denied == (expected == Deny), "the hook should answer {expected}: {reply:.500}");
    home.ensure_decided()?;
    Ok(time)
}
