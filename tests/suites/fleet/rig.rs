//! A company with a store of either kind, and laptops that enrol with it.

use std::time::{Duration, Instant};

use acs_config::local;
use acs_tests::{Postgres, Ran, Sandbox, Served, bin, run};
use serde_json::{Value, json};

pub(crate) const RULES: &str = "
[[rule]]
id = 'no-terraform'
command = 'terraform'
decision = 'deny'

[[rule]]
id = 'two-people'
command = 'reboot-prod'
decision = 'approve'

[[rule]]
id = 'look'
command = 'migrate'
decision = 'ask'

[[rule]]
id = 'refund'
tool = '*refund'
decision = 'allow'
effect = 'refund:{payment_id}'
";

/// Declares tests that run once on SQLite and once on a real PostgreSQL.
macro_rules! on_both_stores {
    ($(fn $name:ident($company:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn check($company: &mut Company) $body

            #[test]
            fn sqlite() {
                check(&mut Company::sqlite());
            }

            #[test]
            fn postgres() {
                Company::postgres().iter_mut().for_each(check);
            }
        }
    )*};
}

pub(crate) struct Company {
    pub(crate) replicas: Vec<Served>,
    pub(crate) store: String,
    pub(crate) postgres: Option<Postgres>,
    pub(crate) sandbox: Sandbox,
}

pub(crate) struct Laptop {
    pub(crate) sandbox: Sandbox,
    pub(crate) session: String,
}

impl Company {
    pub(crate) fn sqlite() -> Self {
        Self::start(None, &[])
    }

    pub(crate) fn postgres() -> Option<Self> {
        Some(Self::start(Some(Postgres::start()?), &[]))
    }

    pub(crate) fn start(postgres: Option<Postgres>, args: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("project/rules.toml", RULES);
        let file = sandbox.project.join("company.db").display().to_string();
        let store = postgres.as_ref().map_or(file, |postgres| postgres.url.clone());
        let mut company = Self { replicas: Vec::new(), store, postgres, sandbox };
        company.replicas.push(company.serve("127.0.0.1:0", args));
        company
    }

    pub(crate) fn serve(&self, address: &str, args: &[&str]) -> Served {
        let key = format!("test={}", self.sandbox.key("test").1.display());
        let mut command = self.sandbox.command(bin("acs"));
        command.args(["guardian", "serve", "--listen", address, "--rules", "rules.toml", "--key", &key]);
        Served::start(command.args(self.store_args()).args(args))
    }

    /// Starts a replica again at the address that it had.
    pub(crate) fn restart(&mut self, index: usize) {
        self.replicas[index].kill();
        self.replicas[index] = self.serve(address(&self.replicas[index].url), &[]);
    }

    pub(crate) fn url(&self) -> &str {
        &self.replicas[0].url
    }

    pub(crate) fn store_args(&self) -> [&str; 4] {
        ["--store", &self.store, "--receipt-key-file", "receipt.key"]
    }

    /// Runs `acs` on the store.
    pub(crate) fn acs(&self, args: &[&str]) -> Ran {
        self.sandbox.acs(&[args, &self.store_args()].concat())
    }

    /// Makes a token in the store, in the file `~/project/OWNER`.
    pub(crate) fn token(&self, owner: &str, role: &str) {
        self.acs(&["key", "new", owner, "--owner", owner, "--role", role, "--out", owner]).exits(0);
    }

    /// Runs `acs` through the API, with the token of `owner`.
    pub(crate) fn remotely(&self, owner: &str, args: &[&str]) -> Ran {
        self.sandbox.acs(&[args, &["--guardian", self.url(), "--token-file", owner]].concat())
    }

    pub(crate) fn invite(&self, args: &[&str]) -> String {
        self.acs(&[&["invite"], args].concat()).exits(0).stdout
    }

    pub(crate) fn laptop(&self, owner: &str) -> Laptop {
        let laptop = Laptop::new();
        laptop.enroll(&[self.url()], &self.invite(&["--owner", owner])).exits(0);
        laptop
    }

    pub(crate) fn add_rules(&self, more: &str) {
        self.sandbox.write("project/rules.toml", format!("{RULES}\n{more}"));
    }

    pub(crate) fn receipts(&self, filters: &[&str]) -> Vec<Value> {
        self.acs(&[&["receipts", "--json"], filters].concat()).exits(0).json_lines()
    }

    pub(crate) fn devices(&self, filters: &[&str]) -> Vec<Value> {
        self.acs(&[&["devices", "--json"], filters].concat()).exits(0).json_lines()
    }

    /// The hashes that the receipts of `device` had there, sorted.
    pub(crate) fn uploaded(&self, device: &str) -> Vec<String> {
        sorted(self.receipts(&["--device", device]).iter().map(|receipt| &receipt["uploaded"]["hash"]))
    }

    pub(crate) fn sql(&self, statements: &str) {
        match &self.postgres {
            Some(postgres) => drop(postgres.sql(statements)),
            None => rusqlite::Connection::open(&self.store).unwrap().execute_batch(statements).unwrap(),
        }
    }
}

impl Laptop {
    pub(crate) fn new() -> Self {
        Self { sandbox: Sandbox::new(), session: uuid::Uuid::new_v4().to_string() }
    }

    pub(crate) fn acs(&self, args: &[&str]) -> Ran {
        self.sandbox.acs(args)
    }

    pub(crate) fn enroll(&self, args: &[&str], token: &str) -> Ran {
        self.sandbox.write("project/token", token);
        self.acs(&[&["enroll", "--token-file", "token"], args].concat())
    }

    pub(crate) fn sync(&self) {
        self.acs(&["sync"]).exits(0);
    }

    pub(crate) fn id(&self) -> String {
        self.acs(&["status", "--json"]).json()["company"]["device"].as_str().unwrap().to_owned()
    }

    /// The real Claude Code adapter's reply to one event: empty for an allow.
    pub(crate) fn event(&self, name: &str, id: &str, tool: &str, input: Value) -> String {
        let event = json!({
            "session_id": self.session, "cwd": self.sandbox.project, "hook_event_name": name, "tool_name": tool,
            "tool_input": input, "tool_use_id": id, "tool_response": "done",
        });
        self.sandbox.hook("claude-code", event.to_string()).exits(0).stdout
    }

    pub(crate) fn shell(&self, command: &str) -> String {
        self.event("PreToolUse", &uuid::Uuid::new_v4().to_string(), "Bash", json!({"command": command}))
    }

    /// `pass`, `ask` or `deny`.
    pub(crate) fn verdict(&self, command: &str) -> String {
        let reply: Value = serde_json::from_str(&self.shell(command)).unwrap_or_default();
        reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("pass").to_owned()
    }

    /// One event of the call `id`, which has an effect.
    pub(crate) fn refund(&self, event: &str, id: &str, payment: &str) -> String {
        self.event(event, id, "mcp__shop__refund", json!({"payment_id": payment}))
    }

    pub(crate) fn stop_guardian(&self) {
        for guardian in local::instances(&self.sandbox.layout()) {
            local::stop(&guardian, Instant::now() + Duration::from_secs(20)).unwrap();
        }
    }

    pub(crate) fn kill_guardian(&self) {
        for guardian in local::instances(&self.sandbox.layout()) {
            run(self.sandbox.command("sh").args(["-c", "kill -9 $0", &guardian.pid.to_string()]), "").exits(0);
        }
    }

    /// The hashes of its own receipts, sorted.
    pub(crate) fn recorded(&self) -> Vec<String> {
        sorted(self.acs(&["receipts", "--json"]).exits(0).json_lines().iter().map(|receipt| &receipt["hash"]))
    }

    pub(crate) fn sql(&self, statements: &str) {
        rusqlite::Connection::open(self.sandbox.layout().store()).unwrap().execute_batch(statements).unwrap();
    }
}

/// The strings among `values`.
pub(crate) fn sorted<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let mut texts: Vec<String> = values.filter_map(Value::as_str).map(str::to_owned).collect();
    texts.sort();
    texts
}

/// `127.0.0.1:8787` of `http://127.0.0.1:8787/acs`.
pub(crate) fn address(url: &str) -> &str {
    url.split('/').nth(2).unwrap()
}

/// The approval that a reply names.
#[track_caller]
pub(crate) fn approval(reply: &str) -> &str {
    let start = reply.find("apr_").unwrap_or_else(|| panic!("no approval in {reply:?}"));
    &reply[start..start + 16]
}
