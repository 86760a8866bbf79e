//! A Guardian with some rules on a store of either kind, and the commands that work on that store.

use acs_tests::{Client, Postgres, Ran, Reply, Sandbox, Served};
use serde_json::{Value, json};

const RULES: &str = r#"
[[rule]]
id = "small"
tool = "*refund"
when = { amount = { lte = 100 } }
decision = "allow"
effect = "refund:{payment_id}"

[[rule]]
id = "large"
tool = "*refund"
when = { amount = { lte = 5000 } }
decision = "ask"
effect = "refund:{payment_id}"

[[rule]]
id = "mail"
tool = "mail"
decision = "allow"
effect = "mail:{id}"
error_means_not_run = true
max_attempts = 2

[[rule]]
id = "deploy"
command = "deploy"
decision = "ask"

[[rule]]
id = "own"
command = "restart-mine"
decision = "approve"
self_approval = true
"#;

/// Declares tests that run once on SQLite and once on a real PostgreSQL.
macro_rules! on_both_stores {
    ($(fn $name:ident($rig:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn check($rig: &Rig) $body

            #[test]
            fn sqlite() {
                check(&Rig::sqlite());
            }

            #[test]
            fn postgres() {
                Rig::postgres().inspect(check);
            }
        }
    )*};
}

pub(crate) struct Rig {
    pub(crate) sandbox: Sandbox,
    pub(crate) store: String,
    pub(crate) postgres: Option<Postgres>,
}

impl Rig {
    pub(crate) fn sqlite() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(".config/acs/rules.toml", RULES);
        Self { store: sandbox.layout().store().display().to_string(), sandbox, postgres: None }
    }

    pub(crate) fn postgres() -> Option<Self> {
        let postgres = Postgres::start()?;
        Some(Self { store: postgres.url.clone(), postgres: Some(postgres), ..Self::sqlite() })
    }

    pub(crate) fn serve(&self, args: &[&str]) -> Served {
        self.sandbox.serve(&[&self.store_args(args), args].concat())
    }

    pub(crate) fn client(&self, served: &Served) -> Client {
        Client::open(&served.url, self.sandbox.key("test").0)
    }

    /// A Guardian and a session with it.
    pub(crate) fn start(&self, args: &[&str]) -> (Served, Client) {
        let served = self.serve(args);
        let client = self.client(&served);
        (served, client)
    }

    pub(crate) fn acs(&self, args: &[&str]) -> Ran {
        self.sandbox.acs(&[args, &self.store_args(args)].concat())
    }

    /// PostgreSQL needs a file for its receipt key, unless `args` name one.
    pub(crate) fn store_args(&self, args: &[&str]) -> Vec<&str> {
        let mut store_args = vec!["--store", &self.store];
        if self.postgres.is_some() && !args.contains(&"--receipt-key-file") {
            store_args.extend(["--receipt-key-file", "receipts.key"]);
        }
        store_args
    }

    pub(crate) fn approve(&self, asked: &Reply) {
        self.acs(&["approve", &asked.approval(), "--yes"]).exits(0);
    }

    pub(crate) fn receipts(&self) -> Vec<Value> {
        self.acs(&["receipts", "--json"]).exits(0).json_lines()
    }

    /// The receipt of the step that got `reply`.
    #[track_caller]
    pub(crate) fn receipt(&self, reply: &Reply) -> Value {
        self.receipts().into_iter().rfind(|receipt| receipt["request_id"] == reply.request_id()).unwrap()
    }

    /// Changes the store behind the Guardian's back.
    pub(crate) fn sql(&self, statements: &str) {
        match &self.postgres {
            Some(postgres) => drop(postgres.sql(statements)),
            None => rusqlite::Connection::open(&self.store).unwrap().execute_batch(statements).unwrap(),
        }
    }
}

pub(crate) fn refund(client: &Client, payment: &str, amount: u32) -> Reply {
    client.call("refund", json!({"payment_id": payment, "amount": amount}))
}

/// A Claude Code event about one call.
pub(crate) fn event(sandbox: &Sandbox, name: &str, session: &str, id: &str, tool: &str, input: Value) -> String {
    let mut event = json!({"session_id": session, "cwd": sandbox.project, "hook_event_name": name});
    event["tool_name"] = tool.into();
    event["tool_input"] = input;
    event["tool_use_id"] = id.into();
    event["tool_response"] = "done".into();
    event.to_string()
}

/// Puts a shell command through the real Claude Code adapter, and gives its reply: empty for an allow.
#[track_caller]
pub(crate) fn hook(sandbox: &Sandbox, command: &str) -> String {
    let session = "5e55104e-0000-4000-8000-000000000001";
    let id = uuid::Uuid::new_v4().to_string();
    sandbox
        .hook("claude-code", event(sandbox, "PreToolUse", session, &id, "Bash", json!({"command": command})))
        .exits(0)
        .stdout
}

/// The line of `text` that holds `words` first.
#[track_caller]
pub(crate) fn line_with<'a>(text: &'a str, words: &str) -> &'a str {
    text.lines().find(|line| line.contains(words)).unwrap_or_else(|| panic!("{words:?} is not in:\n{text}"))
}
