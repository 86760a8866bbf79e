//! A developer's machine with `acs ui`, and a team's Guardian.

use acs_tests::{Client, Postgres, Ran, Sandbox, Served, bin};
use serde_json::{Value, json};

use crate::visitor::Visitor;

const RULES: &str = "
[[rule]]
id = 'production-deploy'
command = 'deploy'
decision = 'approve'
reason = 'A deploy to production needs a second person.'

[[rule]]
id = 'no-destroy'
command = 'terraform destroy'
decision = 'deny'

[[rule]]
id = 'refund-once'
tool = '*refund'
decision = 'allow'
effect = 'refund:{payment_id}'
";

pub(crate) struct Own {
    pub(crate) sandbox: Sandbox,
    pub(crate) served: Served,
}

pub(crate) struct Team {
    pub(crate) sandbox: Sandbox,
    pub(crate) served: Served,
    store: String,
    _postgres: Option<Postgres>,
}

impl Own {
    pub(crate) fn start() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(".config/acs/rules.toml", RULES);
        Self { served: Served::start(sandbox.command(bin("acs")).args(["ui", "--no-open"])), sandbox }
    }

    pub(crate) fn sign_in(&self) -> Visitor {
        let stranger = Visitor::of(&self.served.url, "");
        let page = stranger.get(&self.served.url[stranger.origin.len()..]).is(303);
        Visitor { base: page.header("location").trim_end_matches('/').into(), ..stranger }.with_cookie_of(&page)
    }

    /// The real Claude Code adapter's reply to one event: empty for an allow.
    pub(crate) fn event(&self, name: &str, id: &str, tool: &str, input: Value) -> String {
        let event = json!({
            "session_id": "5e55104e-0000-4000-8000-000000000001", "cwd": self.sandbox.project, "hook_event_name": name,
            "tool_name": tool, "tool_input": input, "tool_use_id": id, "tool_response": "done", "error": "timed out",
        });
        self.sandbox.hook("claude-code", event.to_string()).exits(0).stdout
    }

    pub(crate) fn shell(&self, command: &str) -> String {
        self.event("PreToolUse", &uuid::Uuid::new_v4().to_string(), "Bash", json!({"command": command}))
    }

    /// The id of the approval that `command` opens.
    #[track_caller]
    pub(crate) fn ask(&self, command: &str) -> String {
        let reply = self.shell(command);
        reply[reply.find("apr_").unwrap_or_else(|| panic!("no approval in {reply:?}"))..][..16].to_owned()
    }

    /// Has the gate save these files before a call that removes them, and gives the save's id.
    pub(crate) fn save(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(name, text)| drop(self.sandbox.write(format!("project/notes/{name}"), text)));
        self.shell("rm -r notes");
        std::fs::remove_dir_all(self.sandbox.project.join("notes")).unwrap();
        self.sandbox.acs(&["undo", "--list", "--json"]).json_lines()[0]["id"].as_str().unwrap().to_owned()
    }
}

impl Team {
    /// Ann has a hook's key. Each of ann, bo, root and siem has a token in a file of that name.
    pub(crate) fn start(postgres: Option<Postgres>, args: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(".config/acs/rules.toml", RULES);
        sandbox.write("project/whsec", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\r\n");
        let store = postgres.as_ref().map_or("team.db".to_owned(), |postgres| postgres.url.clone());
        let team = Self { served: serve(&sandbox, &store, args), sandbox, store, _postgres: postgres };
        for (owner, role) in [("ann", "approver"), ("bo", "approver"), ("root", "admin"), ("siem", "reader")] {
            team.acs(&["key", "new", owner, "--owner", owner, "--role", role, "--out", owner]).exits(0);
        }
        team
    }

    pub(crate) fn another_replica(&self, args: &[&str]) -> Served {
        serve(&self.sandbox, &self.store, args)
    }

    pub(crate) fn acs(&self, args: &[&str]) -> Ran {
        self.sandbox.acs(&[args, &["--store", &self.store, "--receipt-key-file", "receipt.key"]].concat())
    }

    pub(crate) fn ann_at(&self, served: &Served) -> Client {
        Client::open(&served.url, self.sandbox.key("ann").0)
    }

    pub(crate) fn ann(&self) -> Client {
        self.ann_at(&self.served)
    }

    pub(crate) fn token(&self, owner: &str) -> String {
        self.sandbox.read(format!("project/{owner}")).trim().to_owned()
    }

    pub(crate) fn stranger(&self) -> Visitor {
        Visitor::of(&self.served.url, "/console")
    }

    pub(crate) fn sign_in(&self, owner: &str) -> Visitor {
        let page = self.stranger().send("POST", "/sign-in", &[], &format!("token={}", self.token(owner))).is(303);
        self.stranger().with_cookie_of(&page)
    }

    /// Enrols a laptop on which `agent` is found and not gated.
    pub(crate) fn laptop(&self, owner: &str, agent: Option<&str>) -> Sandbox {
        let laptop = Sandbox::new();
        agent.iter().for_each(|folder| drop(laptop.write(format!("{folder}/notes"), "")));
        laptop.write("project/token", self.acs(&["invite", "--owner", owner]).exits(0).stdout);
        laptop.acs(&["enroll", &self.served.url, "--token-file", "token"]).exits(0);
        laptop
    }
}

fn serve(sandbox: &Sandbox, store: &str, args: &[&str]) -> Served {
    let key = format!("ann={}", sandbox.key("ann").1.display());
    sandbox.serve(&[&["--store", store, "--receipt-key-file", "receipt.key", "--key", &key], args].concat())
}
