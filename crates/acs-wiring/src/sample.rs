//! A call that is put to a hook as its host would, to show that the gate works.

use serde_json::{Value, json};

use crate::command::HookCommand;

/// A shell call that the installer or the doctor wants judged. It is never run.
#[derive(Debug)]
pub struct SampleCall<'a> {
    /// The host's session id.
    pub session: &'a str,
    /// The host's id for this call.
    pub id: &'a str,
    /// The working folder.
    pub cwd: &'a str,
    /// The command line.
    pub command: &'a str,
}

impl SampleCall<'_> {
    /// The payload in the `PreToolUse` dialect, which more than one host speaks.
    pub fn as_pre_tool_use(&self) -> Value {
        json!({
            "hook_event_name": "PreToolUse",
            "session_id": self.session,
            "transcript_path": "",
            "cwd": self.cwd,
            "tool_name": "Bash",
            "tool_input": {"command": self.command},
            "tool_use_id": self.id,
        })
    }
}

/// One run of a hook.
#[derive(Debug)]
pub struct Sample {
    /// What the host would start.
    pub invocation: Invocation,
    /// What the host would send it.
    pub stdin: Value,
}

/// How a host starts a hook.
#[derive(Debug)]
pub enum Invocation {
    /// It runs the adapter itself.
    Direct(HookCommand),
    /// It hands this line to a shell.
    Shell(String),
}

impl Sample {
    /// For a host that runs the adapter with no shell.
    pub fn direct(hook: &HookCommand, stdin: Value) -> Self {
        Self { invocation: Invocation::Direct(hook.clone()), stdin }
    }

    /// For a host that hands `line` to a shell.
    pub fn through_shell(line: String, stdin: Value) -> Self {
        Self { invocation: Invocation::Shell(line), stdin }
    }
}
