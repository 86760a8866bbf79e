//! A repository in a scratch home, and an agent's session in it.

use std::cell::RefCell;
use std::fs;
use std::process::Stdio;

use acs_tests::{Ran, Sandbox};
use serde_json::{Value, json};
use uuid::Uuid;

const REPOSITORY: &str = r"
    git config --global user.name Dev && git config --global user.email dev@example.com
    git config --global init.defaultBranch main && git config --global gc.auto 0
    git config --global protocol.file.allow always
    git init -q --bare ../origin && git init -q && git remote add origin ../origin
    mkdir src && echo 'print(1)' > src/app.py && echo 'pass' > src/util.py && echo '# App' > README.md
    echo '{}' > package-lock.json && echo 'PAY_KEY=' > .env.example
    printf '%s\n' node_modules dist uploads .env '*.db' > .gitignore
    git add . && git commit -qm start && git push -qu origin main && git remote set-head origin main
";

pub(crate) struct Scene {
    pub(crate) sandbox: Sandbox,
    session: RefCell<String>,
}

/// What the hook said to one call.
#[derive(Debug)]
pub(crate) struct Told {
    /// `allow`, `ask` or `deny`.
    pub(crate) decision: String,
    pub(crate) reason: String,
    pub(crate) notice: String,
    call: Value,
}

impl Scene {
    /// The repository, with `before` run in it. `settings` are lines for `[guardian]`.
    pub(crate) fn new(before: &str, settings: &str) -> Self {
        let scene = Self { sandbox: Sandbox::new(), session: RefCell::new(Uuid::new_v4().to_string()) };
        scene.sandbox.config(&format!("[hook]\ntimeout_ms = 25000\n[guardian]\n{settings}\n"));
        assert!(scene.sh(&format!("set -e{REPOSITORY}")));
        scene.sh(before);
        scene.event("SessionStart", json!({ "source": "startup" }));
        scene
    }

    /// Runs `script` in the project, where no hook sees it, and says whether it succeeded.
    pub(crate) fn sh(&self, script: &str) -> bool {
        let mut bash = self.sandbox.command("bash");
        bash.args(["-c", script])
            .env("LANG", "C.UTF-8")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        bash.status().unwrap().success()
    }

    pub(crate) fn event(&self, name: &str, members: Value) -> Value {
        let mut payload = members;
        payload["hook_event_name"] = name.into();
        payload["session_id"] = self.session.borrow().as_str().into();
        payload["cwd"] = json!(self.sandbox.project);
        payload["permission_mode"] = "default".into();
        let reply = self.sandbox.hook("claude-code", payload.to_string()).exits(0);
        serde_json::from_str(&reply.stdout).unwrap_or_default()
    }

    pub(crate) fn start_another_session(&self) {
        self.session.replace(Uuid::new_v4().to_string());
        self.event("SessionStart", json!({ "source": "startup" }));
    }

    pub(crate) fn judge(&self, command: &str) -> Told {
        self.judge_tool("Bash", &json!({ "command": command }))
    }

    pub(crate) fn judge_tool(&self, tool: &str, input: &Value) -> Told {
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": Uuid::new_v4().to_string() });
        let reply = self.event("PreToolUse", call.clone());
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let output = &reply["hookSpecificOutput"];
        Told {
            decision: output["permissionDecision"].as_str().unwrap_or("allow").to_owned(),
            reason: text(&output["permissionDecisionReason"]),
            notice: text(&reply["systemMessage"]),
            call,
        }
    }

    /// Does what the call says, and reports its result.
    pub(crate) fn carry_out(&self, told: &Told) {
        let input = &told.call["tool_input"];
        let text = |name: &str| input[name].as_str().unwrap();
        match told.call["tool_name"].as_str().unwrap() {
            "Bash" => _ = self.sh(text("command")),
            // PowerShell is never run. The row says what its command comes to.
            "PowerShell" => _ = self.sh(text("description")),
            "Write" => fs::write(text("file_path"), text("content")).unwrap(),
            "Edit" => {
                let old = fs::read_to_string(text("file_path")).unwrap();
                fs::write(text("file_path"), old.replace(text("old_string"), text("new_string"))).unwrap();
            }
            other => panic!("a test cannot run {other}"),
        }
        let mut result = told.call.clone();
        result["tool_response"] = json!({ "stdout": "", "stderr": "", "interrupted": false });
        self.event("PostToolUse", result);
    }

    /// A call that must pass, and then runs.
    #[track_caller]
    pub(crate) fn agent_runs(&self, command: &str) -> Told {
        let told = self.judge(command);
        assert_eq!(told.decision, "allow", "{told:?}");
        self.carry_out(&told);
        told
    }

    pub(crate) fn undo(&self) -> Ran {
        self.sandbox.acs(&["undo", "--yes"])
    }

    /// How many saves there are.
    pub(crate) fn saves(&self) -> usize {
        self.sandbox.acs(&["undo", "--list", "--json"]).exits(0).stdout.lines().count()
    }
}
