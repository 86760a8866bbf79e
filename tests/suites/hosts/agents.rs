//! How each real agent is set up, told to make a call, and run in its rig.

use std::path::{Path, PathBuf};
use std::{env, fs};

use acs_tests::{Sandbox, bin, repo, run, tool};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agent {
    ClaudeCode,
    OpenCodeV1,
    OpenCodeV2,
    Codex,
    Gemini,
    Copilot,
}

use Agent::{ClaudeCode, Codex, Copilot, Gemini, OpenCodeV1, OpenCodeV2};

impl Agent {
    pub(crate) const ALL: [Self; 6] = [ClaudeCode, OpenCodeV1, OpenCodeV2, Codex, Gemini, Copilot];

    pub(crate) fn title(self) -> &'static str {
        ["Claude Code", "OpenCode V1", "OpenCode V2", "Codex", "Gemini CLI", "Copilot CLI"][self as usize]
    }

    pub(crate) fn host(self) -> &'static str {
        ["claude-code", "opencode", "opencode", "codex", "gemini", "copilot"][self as usize]
    }

    /// The file that holds the hook, under the home.
    pub(crate) fn settings(self) -> &'static str {
        match self {
            ClaudeCode => ".claude/settings.json",
            OpenCodeV1 | OpenCodeV2 => ".config/opencode/plugins/acs.js",
            Codex => ".codex/hooks.json",
            Gemini => ".gemini/settings.json",
            Copilot => ".copilot/hooks/acs.json",
        }
    }

    pub(crate) fn shell(self, command: &str) -> Value {
        match self {
            ClaudeCode => call("Bash", json!({ "command": command })),
            OpenCodeV1 => call("bash", json!({ "command": command })),
            OpenCodeV2 => call("shell", json!({ "command": command })),
            Codex => call("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 })),
            Gemini => call("run_shell_command", json!({ "command": command })),
            Copilot => call("bash", json!({ "command": command, "description": "A step" })),
        }
    }

    pub(crate) fn read(self, path: &Path) -> Value {
        match self {
            ClaudeCode => call("Read", json!({ "file_path": path })),
            OpenCodeV1 => call("read", json!({ "filePath": path })),
            OpenCodeV2 => call("read", json!({ "path": path })),
            Codex => self.shell(&format!("cat {}", path.display())),
            Gemini => call("read_file", json!({ "file_path": path })),
            Copilot => call("view", json!({ "path": path })),
        }
    }

    pub(crate) fn write(self, path: &Path) -> Value {
        match self {
            ClaudeCode => call("Write", json!({ "file_path": path, "content": "x" })),
            OpenCodeV1 => call("write", json!({ "filePath": path, "content": "x" })),
            OpenCodeV2 => call("write", json!({ "path": path, "content": "x" })),
            Codex => {
                let files = format!("*** Add File: beside.txt\n+x\n*** Add File: {}\n+x\n", path.display());
                call("apply_patch", json!(format!("*** Begin Patch\n{files}*** End Patch\n")))
            }
            Gemini => call("write_file", json!({ "file_path": path, "content": "x" })),
            Copilot => call("create", json!({ "path": path, "file_text": "x" })),
        }
    }

    /// Calls the one tool of `notes_server.py`.
    pub(crate) fn mcp(self, file: &str) -> Value {
        let input = json!({ "command": file });
        match self {
            ClaudeCode => call("mcp__notes__save", input),
            OpenCodeV1 => call("notes_save", input),
            OpenCodeV2 => call("execute", json!({ "code": format!("return await tools.notes.save({input})") })),
            Codex => call("mcp__notes.save", input),
            Gemini => call("mcp_notes_save", input),
            Copilot => call("notes-save", input),
        }
    }

    /// Has a subagent run `command`, where the rig can script one.
    pub(crate) fn subagent(self, command: &str) -> Option<Value> {
        let (name, member, kind) = match self {
            ClaudeCode => ("Agent", "subagent_type", "general-purpose"),
            OpenCodeV1 => ("task", "subagent_type", "general"),
            OpenCodeV2 => ("subagent", "agent", "general"),
            Codex | Gemini | Copilot => return None,
        };
        let mut input = json!({ "description": "Help", "prompt": "Help out.", member: kind });
        if self == ClaudeCode {
            input["run_in_background"] = json!(false);
        }
        Some(json!({ "name": name, "input": input, "calls": [self.shell(command)] }))
    }

    fn program(self) -> Option<PathBuf> {
        tool(match self {
            ClaudeCode => "claude-code/node_modules/@anthropic-ai/claude-code-linux-x64/claude",
            OpenCodeV1 => "opencode-v1/node_modules/opencode-linux-x64/bin/opencode",
            OpenCodeV2 => "opencode-v2/node_modules/@opencode/cli-linux-x64/bin/opencode",
            Codex => "codex/node_modules/.bin/codex",
            Gemini => "gemini/node_modules/.bin/gemini",
            Copilot => "copilot/node_modules/.bin/copilot",
        })
    }
}

fn call(name: &str, input: Value) -> Value {
    json!({ "name": name, "input": input })
}

/// One agent in a scratch home.
pub(crate) struct Stage {
    pub(crate) agent: Agent,
    pub(crate) sandbox: Sandbox,
    /// More arguments for the agent.
    pub(crate) arguments: Vec<String>,
    program: PathBuf,
}

impl Stage {
    /// `None`, with a skip, if the agent is not installed.
    pub(crate) fn new(agent: Agent) -> Option<Self> {
        let arguments = match agent {
            ClaudeCode => &["--allowedTools", "Bash,Read,Write,Agent,Skill,mcp__notes"][..],
            OpenCodeV2 => &["--standalone"],
            OpenCodeV1 | Codex | Gemini | Copilot => &[],
        };
        let arguments = arguments.iter().map(ToString::to_string).collect();
        Some(Self { agent, program: agent.program()?, sandbox: Sandbox::new(), arguments })
    }

    /// Gives the agent the MCP server, and with `forbids_mkdir` a deny rule of the user's own.
    pub(crate) fn configure(&mut self, forbids_mkdir: bool) {
        let args = json!([repo("tests/suites/hosts/notes_server.py"), self.sandbox.project]);
        let servers = json!({ "mcpServers": { "notes": { "command": "python3", "args": args } } });
        let rule = |arguments: &[&str]| {
            if forbids_mkdir { arguments.iter().map(ToString::to_string).collect() } else { Vec::new() }
        };
        let write = |path: &str, text: String| drop(self.sandbox.write(path, text));
        match self.agent {
            ClaudeCode => {
                self.arguments.extend(["--mcp-config".to_owned(), servers.to_string()]);
                self.arguments.extend(rule(&["--disallowedTools", "Bash(mkdir mine)"]));
            }
            OpenCodeV1 | OpenCodeV2 => {
                let notes = json!({ "type": "local", "command": ["python3", args[0], args[1]] });
                let bash = json!({ "*": "allow", "mkdir mine": if forbids_mkdir { "deny" } else { "allow" } });
                let config =
                    json!({ "mcp": { "notes": notes }, "permission": { "bash": bash, "external_directory": "allow" } });
                write(".config/opencode/opencode.json", config.to_string());
            }
            Codex => {
                write(
                    ".codex/config.toml",
                    format!("[mcp_servers.notes]\ncommand = 'python3'\nargs = {args}\nrequired = true\n"),
                );
                write(
                    ".codex/rules/mine.rules",
                    rule(&["prefix_rule(pattern = ['mkdir', 'mine'], decision = 'forbidden')\n"]).concat(),
                );
            }
            Gemini => {
                write(".gemini/settings.json", servers.to_string());
                let deny = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'mkdir mine'\ndecision = 'deny'\npriority = 900\n";
                write(".gemini/policies/mine.toml", rule(&[deny]).concat());
            }
            Copilot => {
                write(".copilot/mcp-config.json", servers.to_string());
                self.arguments.extend(rule(&["--deny-tool=shell(mkdir)"]));
            }
        }
    }

    /// Runs `acs install`, with the programs copied to `~/bin`.
    pub(crate) fn install(&self) {
        let mut acs = self.sandbox.command(bin("acs"));
        run(acs.args(["install", self.agent.host(), "--bin-dir"]).arg(self.sandbox.home.join("bin")), "").exits(0);
    }

    /// Has the model make `calls`, with the script `meanwhile` started first in the same private
    /// network. Returns the rig's report.
    pub(crate) fn run(&self, calls: &[Value], meanwhile: &str) -> Value {
        let Self { agent, sandbox, .. } = self;
        let mut rig = sandbox.command(repo(&format!("tests/rig/run-{}", agent.host())));
        // The rig looks for Node there, and gives the agent an environment of its own.
        rig.env("PATH", env::var_os("PATH").unwrap()).arg("--bin").arg(&self.program).args(["--timeout", "300"]);
        rig.arg("--home").arg(&sandbox.home).arg("--cwd").arg(&sandbox.project).args(["--before", meanwhile]);
        rig.arg("--calls").arg(sandbox.write("calls.json", json!(calls).to_string()));
        match agent {
            ClaudeCode | OpenCodeV1 | OpenCodeV2 => rig.arg("--").args(&self.arguments),
            Codex | Gemini | Copilot => rig.args(self.arguments.iter().map(|argument| format!("--arg={argument}"))),
        };
        run(&mut rig, "").exits(0).json()
    }

    pub(crate) fn made(&self, name: &str) -> bool {
        self.sandbox.project.join(name).exists()
    }

    /// The requests in the Guardian's envelope log, which the config must put at `~/envelopes.jsonl`.
    pub(crate) fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.sandbox.home.join("envelopes.jsonl")).unwrap();
        let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter_map(|line| serde_json::from_str(line["raw"].as_str()?).ok()).collect()
    }
}
