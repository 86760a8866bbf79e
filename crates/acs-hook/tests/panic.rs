//! An adapter that panics blocks, wherever the panic is. This program is the test and the adapter.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use acs_hook::host::{Action, Gate, Hook, Host, Payload, Places, ReplyContext, ToolKind};
use serde_json::{Value, json};

const AS_ADAPTER: &str = "RUN_AS_ADAPTER";

struct Faulty;

static HOOKS: &[Hook] = &[
    Hook::new("call", Gate::Call, |_| panic!("in the reader")),
    Hook::new("unanswerable", Gate::Call, |_| panic!("in the reader")),
    Hook::new("stop", Gate::Nothing, |_| panic!("in the reader")),
];

impl Host for Faulty {
    fn name(&self) -> &'static str {
        "faulty"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, _: &str) -> Option<ToolKind> {
        None
    }

    fn places(&self, _: &Payload, _: &Path) -> Places {
        Places::default()
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        assert_ne!(context.hook.name, "unanswerable");
        matches!(action, Action::Block(_)).then(|| json!("blocked"))
    }
}

fn main() {
    if std::env::var_os(AS_ADAPTER).is_some() {
        acs_hook::run(&Faulty);
    }
    let home = tempfile::tempdir().unwrap();
    for (event, status, stdout) in [("call", 0, "\"blocked\"\n"), ("unanswerable", 2, ""), ("stop", 0, "")] {
        let output = run(home.path(), event);
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stdout)),
            (Some(status), stdout),
            "{event}"
        );
    }
    let audit = std::fs::read_to_string(home.path().join(".local/state/acs/audit.jsonl")).unwrap();
    assert_eq!(audit.lines().filter(|line| line.contains("panicked") && line.contains("fail_closed")).count(), 3);
}

fn run(home: &Path, event: &str) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env_clear().env(AS_ADAPTER, "1").env("HOME", home).env("ACS_DEFAULT_DENY", "0");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{}", json!({ "hook_event_name": event })).unwrap();
    child.wait_with_output().unwrap()
}
