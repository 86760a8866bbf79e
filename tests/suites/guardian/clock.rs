//! A clock that jumps under running programs, by way of libfaketime. As on a laptop that wakes, the
//! monotonic clock does not jump with it.

use std::path::PathBuf;
use std::process::Command;

use acs_tests::{Ran, Served, bin, eventually, run, skip};
use serde_json::json;

use crate::rig::{Rig, event, hook};

/// A machine whose programs read the time through the file `~/offset`.
struct Laptop {
    rig: Rig,
    library: PathBuf,
}

/// The library to preload. `None`, with a skip, if it cannot be used.
pub(crate) fn faketime() -> Option<PathBuf> {
    let library = PathBuf::from(format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH));
    if !library.exists() || std::env::var_os("ACS_BIN_DIR").is_some() {
        skip("libfaketime, and programs that are not static");
        return None;
    }
    Some(library)
}

impl Laptop {
    fn new() -> Option<Self> {
        let library = faketime()?;
        let laptop = Self { rig: Rig::sqlite(), library };
        laptop.set_clock("+0");
        Some(laptop)
    }

    fn set_clock(&self, offset: &str) {
        self.rig.sandbox.write("offset", offset);
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.rig.sandbox.command(bin(program));
        command.env("LD_PRELOAD", &self.library).env("FAKETIME_TIMESTAMP_FILE", self.rig.sandbox.home.join("offset"));
        command.envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"].map(|name| (name, "1")));
        command
    }

    /// A Guardian on this clock, and a config that points hooks at it.
    fn serve(&self) -> Served {
        let key = format!("test={}", self.rig.sandbox.key("test").1.display());
        let args = ["guardian", "serve", "--port", "0", "--key", &key, "--retention", "90d"];
        let served = Served::start(self.command("acs").args(args));
        let url = &served.url;
        self.rig.sandbox.config(&format!("[hook]\nurl = '{url}'\nkey_id = 'test'\nsecret_file = '~/test.key'"));
        served
    }

    fn acs(&self, args: &[&str]) -> Ran {
        run(self.command("acs").args(args), "")
    }

    /// The hook's reply: empty for an allow.
    fn call(&self, tool: &str, input: serde_json::Value) -> String {
        let call = event(&self.rig.sandbox, "PreToolUse", "s", &uuid::Uuid::new_v4().to_string(), tool, input);
        run(self.command("acs-claude-code").args(["--config", "~/.config/acs/config.toml"]), call).exits(0).stdout
    }

    fn shell(&self, command: &str) -> String {
        self.call("Bash", json!({ "command": command }))
    }

    /// The approval that `command` is asked about.
    fn asked(&self, command: &str) -> String {
        let reply = self.shell(command);
        reply.find("apr_").map(|at| reply[at..at + 16].into()).unwrap_or_else(|| panic!("no ask in {reply:?}"))
    }

    fn calls_on_record(&self) -> usize {
        self.rig.receipts().iter().filter(|receipt| receipt["method"] == "steps/toolCallRequest").count()
    }
}

#[test]
fn after_a_sleep_work_goes_on_and_what_had_a_deadline_has_lapsed() {
    let Some(laptop) = Laptop::new() else { return };
    let _served = laptop.serve();
    let refund = json!({"payment_id": "p", "amount": 1});
    assert_eq!(laptop.call("mcp__billing__refund", refund.clone()), "");
    let granted = laptop.asked("deploy");
    laptop.acs(&["approve", &granted, "--yes", "--for", "1h"]).exits(0);

    laptop.set_clock("+9h");
    assert_eq!(laptop.shell("ls"), "");
    assert_ne!(laptop.asked("deploy"), granted);
    laptop.acs(&["approve", &granted, "--yes"]).says("has expired; retry");
    assert!(laptop.call("mcp__billing__refund", refund).contains("acs resolve refund:p"));
    laptop.acs(&["resolve", "refund:p", "--failed"]).exits(0);
    laptop.acs(&["verify"]).exits(0).says("in 1 session");
    assert_eq!(laptop.calls_on_record(), 5);
}

#[test]
fn a_clock_that_is_set_back_stretches_no_grant_or_waiver_and_lifts_no_refusal() {
    let Some(laptop) = Laptop::new() else { return };
    let _served = laptop.serve();
    laptop.set_clock("+1y");
    let waived = laptop.asked("deploy");
    let refused = laptop.asked("git reset --hard");
    laptop.acs(&["approve", &waived, "--yes", "--for", "1h"]).exits(0);
    let open = laptop.asked("restart-mine");
    laptop.acs(&["deny", &refused]).exits(0);
    assert_eq!(laptop.shell("ls; deploy"), "");

    laptop.set_clock("+0");
    laptop.acs(&["approvals"]).exits(0).says(&format!("{waived}  suspended")).says(&format!("{refused}  denied"));
    laptop.acs(&["approve", &open, "--yes"]).exits(2).says("the clock was set back");
    assert_ne!(laptop.asked("deploy"), waived);
    assert!(laptop.shell("git reset --hard").contains("A person refused"));
    laptop.set_clock("+1h");
    assert_ne!(laptop.asked("git reset --hard"), refused);

    laptop.acs(&["deny", &waived]).exits(0);
    laptop.acs(&["approvals"]).exits(0).says(&format!("{waived}  denied"));
    laptop.set_clock("+1y");
    laptop.asked("ls; deploy");
    laptop.acs(&["verify"]).exits(0);
    assert_eq!(laptop.calls_on_record(), 8);
}

#[test]
fn a_clock_that_is_set_back_stretches_no_pause() {
    let Some(laptop) = Laptop::new() else { return };
    laptop.set_clock("+1y");
    laptop.acs(&["pause", "15m"]).exits(0);
    assert!(hook(&laptop.rig.sandbox, "git reset --hard").contains("\"ask\""));
}

#[test]
fn a_hook_alone_on_a_wrong_clock_is_told_so_until_it_is_set() {
    let Some(laptop) = Laptop::new() else { return };
    let _served = laptop.serve();
    assert_eq!(hook(&laptop.rig.sandbox, "ls"), "");
    laptop.set_clock("-1h");
    assert!(hook(&laptop.rig.sandbox, "ls").contains("Set the clock"));
    laptop.set_clock("+0");
    assert_eq!(hook(&laptop.rig.sandbox, "ls"), "");
}

#[test]
fn a_start_on_a_clock_that_is_years_ahead_prunes_nothing() {
    let Some(laptop) = Laptop::new() else { return };
    let db = || rusqlite::Connection::open(&laptop.rig.store).unwrap();
    let reading =
        || db().query_row("SELECT value FROM settings WHERE name = 'clock_reading'", [], |row| row.get(0)).ok();
    let mut last: Option<String> = None;
    for offset in ["+0", "+10y", "+0"] {
        laptop.set_clock(offset);
        let mut served = laptop.serve();
        last =
            Some(eventually("it has looked for old sessions", || reading().filter(|now| Some(now) != last.as_ref())));
        // In a session of its own, which no later step keeps alive.
        let call =
            event(&laptop.rig.sandbox, "PreToolUse", &last.clone().unwrap(), "1", "Bash", json!({"command": "ls"}));
        run(laptop.command("acs-claude-code").args(["--config", "~/.config/acs/config.toml"]), call).exits(0);
        served.terminate();
    }
    assert_eq!(laptop.calls_on_record(), 3);
}
