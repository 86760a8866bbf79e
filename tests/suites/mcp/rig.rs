//! A scratch home with rules, and the proxy before `scripted.py` on each pair of transports.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use acs_tests::{Sandbox, Served, bin, repo};
use serde_json::{Value, json};

use crate::client::Client;

/// What `scripted.py` puts in its answers: a made-up token that the Guardian knows for a secret.
pub(crate) const SECRET: &str = concat!("ghp_", "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc");
pub(crate) const ANNS_TOKEN: &str = "ann-0123456789abcdef";

const RULES: &str = r#"
[[rule]]
id = "small"
tool = "mcp__billing__refund"
when = { amount = { lte = 100 } }
decision = "allow"
effect = "refund:{payment_id}"

[[rule]]
id = "large"
tool = "mcp__billing__refund"
when = { amount = { lte = 5000 } }
decision = "approve"
effect = "refund:{payment_id}"

[[rule]]
id = "mail"
tool = "mcp__billing__mai*"
decision = "ask"

[[rule]]
id = "no-purge"
tool = "mcp__billing__purge"
decision = "deny"
reason = "Nothing is purged."
"#;

/// The client's transport, and then the server's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    StdioToStdio,
    StdioToHttp,
    HttpToStdio,
    HttpToHttp,
}

impl Route {
    pub(crate) const ALL: [Self; 4] = [Self::StdioToStdio, Self::StdioToHttp, Self::HttpToStdio, Self::HttpToHttp];

    pub(crate) fn listens(self) -> bool {
        matches!(self, Self::HttpToStdio | Self::HttpToHttp)
    }

    pub(crate) fn has_http_server(self) -> bool {
        matches!(self, Self::StdioToHttp | Self::HttpToHttp)
    }
}

pub(crate) struct Rig {
    /// The server, if it speaks HTTP.
    pub(crate) server: Option<Served>,
    pub(crate) route: Route,
    pub(crate) sandbox: Sandbox,
}

impl Rig {
    pub(crate) fn new(route: Route) -> Self {
        println!("{route:?}");
        let sandbox = Sandbox::new();
        sandbox.config("[hook]\ntimeout_ms = 25000\n");
        sandbox.write(".config/acs/rules.toml", RULES);
        let mut rig = Self { server: None, route, sandbox };
        if route.has_http_server() {
            rig.start_server("0");
        }
        rig
    }

    /// One for each route.
    pub(crate) fn each() -> impl Iterator<Item = Self> {
        Route::ALL.into_iter().map(Self::new)
    }

    /// The HTTP server comes back at the same address, and knows no session.
    pub(crate) fn restart_server(&mut self) {
        let url = self.server.take().unwrap().url.clone();
        self.start_server(url.trim_end_matches("/mcp").rsplit(':').next().unwrap());
    }

    fn start_server(&mut self, port: &str) {
        self.server = Some(Served::start(self.sandbox.command("python3").arg(scripted()).args(["--http", port])));
    }

    /// `acs-mcp --name billing`, with no server yet.
    pub(crate) fn proxy(&self) -> Command {
        let mut command = self.sandbox.command(bin("acs-mcp"));
        command.arg("--config").arg(self.sandbox.layout().config_dir.join("config.toml")).args(["--name", "billing"]);
        command
    }

    /// The proxy on this rig's route, with more `flags`. One that listens admits Ann.
    pub(crate) fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.proxy();
        command.args(flags);
        if self.route.listens() {
            let ann = format!("ann={}", self.sandbox.write("ann.token", ANNS_TOKEN).display());
            command.args(["--listen", "127.0.0.1:0", "--client", &ann]);
        }
        match &self.server {
            Some(server) => command.args(["--upstream", &server.url]),
            None => command.args(["--", "python3"]).arg(scripted()),
        };
        command
    }

    /// A client that has sent nothing yet.
    pub(crate) fn start(&self, flags: &[&str]) -> Client {
        let mut command = self.command(flags);
        if self.route.listens() {
            Client::over_http(Served::start(&mut command), ANNS_TOKEN)
        } else {
            Client::over_stdio(&mut command)
        }
    }

    /// A client with a session.
    pub(crate) fn connect(&self, flags: &[&str]) -> Client {
        let mut client = self.start(flags);
        client.initialize();
        client
    }

    /// The text of each message that the server has had, and that holds `words`.
    pub(crate) fn received(&self, words: &str) -> Vec<String> {
        let all = fs::read_to_string(self.sandbox.project.join("received.txt")).unwrap_or_default();
        all.lines().filter(|line| line.contains(words)).map(str::to_owned).collect()
    }

    pub(crate) fn receipts(&self) -> Vec<Value> {
        self.sandbox.acs(&["receipts", "--json"]).exits(0).json_lines()
    }

    /// The state of the refund of `payment`.
    #[track_caller]
    pub(crate) fn effect(&self, payment: &str) -> String {
        let effects = self.sandbox.acs(&["effects", "--json"]).exits(0).json_lines();
        let effect = effects.iter().find(|effect| effect["key"] == format!("refund:{payment}"));
        effect.unwrap_or_else(|| panic!("no {payment} in {effects:?}"))["state"].as_str().unwrap().to_owned()
    }

    /// Approves what `reason` names.
    #[track_caller]
    pub(crate) fn approve(&self, reason: &str) {
        let after = reason.split_once("acs approve ").unwrap_or_else(|| panic!("no approval in {reason}")).1;
        let id = after.split(['`', ' ']).next().unwrap();
        self.sandbox.acs(&["approve", id, "--yes"]).exits(0);
    }
}

pub(crate) fn scripted() -> PathBuf {
    repo("tests/suites/mcp/scripted.py")
}

/// The arguments of a small refund, for which the server does `action`.
pub(crate) fn refund(payment: &str, action: &str) -> Value {
    json!({"payment_id": payment, "amount": 10, "do": action})
}

/// `params` as a client of 2026-07-28 sends them.
pub(crate) fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}
