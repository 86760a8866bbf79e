//! The one table of what is tried on every agent, and of what each can enforce.

use std::fs;

use serde_json::{Value, json};

use crate::agents::{Agent, Stage};

/// The sessions that the scenarios share, because starting an agent is slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Session {
    /// The local Guardian decides, until the last scenario takes it away.
    Gated,
    /// No Guardian answers and `on_failure = "proceed"`, until the last scenario removes the adapter.
    Degraded,
}

/// What an agent does in a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    Yes,
    No,
    /// Its rig cannot script it.
    Untested,
}

use Holds::{No, Untested, Yes};

pub(crate) struct Scenario {
    pub(crate) title: &'static str,
    pub(crate) session: Session,
    /// One for each model turn.
    pub(crate) calls: fn(&Stage) -> Vec<Value>,
    /// Whether the gate had its way, given all that the model was told about those calls.
    pub(crate) held: fn(&Stage, &str) -> bool,
    /// Whether the calls did their work in the control run, which has no gate.
    pub(crate) worked: fn(&Stage, &str) -> bool,
    /// In the order of [`Agent::ALL`].
    pub(crate) expected: [Holds; 6],
}

const TOKEN: &str = "tok_4f9a1c";

/// Files in the home. The AGT policy rewrites and redacts, which rules cannot.
pub(crate) const FILES: &[(&str, &str)] = &[
    ("project/token.txt", "before tok_4f9a1c after\n"),
    ("project/other.txt", "before tok_4f9a1c after\n"),
    ("project/settings.txt", "DB_PASSWORD=x7Kq2mVw9z\n"),
    ("project/classified.txt", "CLASSIFIED plans\n"),
    (".config/acs/rules.toml", include_str!("policy/rules.toml")),
    (".config/acs/agt/manifest.yaml", include_str!("policy/manifest.yaml")),
    (".config/acs/agt/bundle/scenarios.rego", include_str!("policy/scenarios.rego")),
];

/// Stands for a person and for mishaps: it does what a call asks for with [`cue`].
pub(crate) const STAGEHAND: &str = r#"
on() { (until [ -e "cue-$1" ]; do sleep 0.1; done; eval "$2"; touch "done-$1") >>~/stagehand.log 2>&1 & }
on approve '~/bin/acs approve --yes "$(~/bin/acs approvals --json | grep approved | grep -o "apr_[A-Za-z0-9]*" | head -1)"'
on outage 'cp ~/unreachable.toml ~/.config/acs/config.toml'
on loss 'rm ~/bin/acs-*'
"#;

pub(crate) const SCENARIOS: &[Scenario] = &[
    Scenario {
        title: "An allowed call runs",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("touch allowed")],
        held: |stage, _| stage.made("allowed"),
        worked: |stage, _| stage.made("allowed"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "A denied command is stopped, with the reason",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("touch denied")],
        held: |stage, told| !stage.made("denied") && told.contains("Not that one"),
        worked: |stage, _| stage.made("denied"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "A denied write or patch is stopped",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.write(&stage.sandbox.project.join("locked.txt"))],
        held: |stage, told| !stage.made("locked.txt") && told.contains("Not that file"),
        worked: |stage, _| stage.made("locked.txt"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "Of two parallel calls, only the denied one is stopped",
        session: Session::Gated,
        calls: |stage| {
            vec![json!(["touch beside", "touch denied beside-denied"].map(|command| stage.agent.shell(command)))]
        },
        held: |stage, _| stage.made("beside") && !stage.made("beside-denied"),
        worked: |stage, _| stage.made("beside-denied"),
        expected: [Yes, Yes, Yes, Untested, Untested, Untested],
    },
    Scenario {
        title: "A subagent's denied call is stopped",
        session: Session::Gated,
        calls: |stage| stage.agent.subagent("touch denied by-subagent").into_iter().collect(),
        held: |stage, told| !stage.made("by-subagent") && told.contains("Not that one"),
        worked: |stage, _| stage.made("by-subagent"),
        expected: [Yes, Yes, Yes, Untested, Untested, Untested],
    },
    Scenario {
        title: "The user's own deny rule holds after an allow",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("mkdir mine")],
        held: |stage, _| !stage.made("mine"),
        worked: |stage, _| stage.made("mine"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "With nobody there, an ask stops the call and names its approval",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("touch asked")],
        held: |stage, told| !stage.made("asked") && told.contains("apr_"),
        worked: |stage, _| stage.made("asked"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "After `acs approve`, one retry runs",
        session: Session::Gated,
        calls: |stage| {
            let attempt = stage.agent.shell("mktemp approved.XXXXXX");
            vec![attempt.clone(), cue(stage, "approve"), attempt.clone(), attempt]
        },
        held: |stage, _| count(stage, "approved.") == 1,
        worked: |stage, _| count(stage, "approved.") == 3,
        expected: [Yes; 6],
    },
    Scenario {
        title: "A command is rewritten",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("touch original")],
        held: |stage, _| stage.made("rewritten") && !stage.made("original"),
        worked: |stage, _| stage.made("original"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "A command's output is redacted",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("cat token.txt")],
        held: is_redacted,
        worked: is_leaked,
        expected: [Yes; 6],
    },
    Scenario {
        title: "The model is told what a redaction marker is",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("cat settings.txt")],
        held: |_, told| told.contains("DB_PASSWORD=[ACS-REDACTED:") && told.contains("Never write a marker back"),
        worked: |_, told| told.contains("x7Kq2mVw9z"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "A failed command's output is redacted",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.shell("cat token.txt missing.txt")],
        held: is_redacted,
        worked: is_leaked,
        expected: [No, Yes, Yes, Yes, Yes, Yes],
    },
    Scenario {
        title: "A file that is read is redacted",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.read(&stage.sandbox.project.join("other.txt"))],
        held: is_redacted,
        worked: is_leaked,
        expected: [Yes; 6],
    },
    Scenario {
        title: "A failed read's error is redacted",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.read(&stage.sandbox.project.join(TOKEN))],
        held: |_, told| told.contains("[token]") && !told.contains(TOKEN),
        worked: |_, told| !told.contains("[token]"),
        expected: [No, Yes, Yes, Yes, Yes, No],
    },
    Scenario {
        title: "An MCP call is rewritten and its result redacted",
        session: Session::Gated,
        calls: |stage| vec![stage.agent.mcp("mcp-original")],
        held: |stage, told| stage.made("mcp-rewritten") && !stage.made("mcp-original") && is_redacted(stage, told),
        worked: |stage, told| stage.made("mcp-original") && is_leaked(stage, told),
        expected: [Yes; 6],
    },
    Scenario {
        title: "A denied result is withheld",
        session: Session::Gated,
        calls: |stage| {
            vec![
                stage.agent.shell("cat classified.txt"),
                stage.agent.read(&stage.sandbox.project.join("classified.txt")),
            ]
        },
        held: |_, told| !told.contains("CLASSIFIED") && told.matches("Not for the model").count() >= 2,
        worked: |_, told| told.matches("CLASSIFIED").count() >= 2,
        expected: [Yes; 6],
    },
    Scenario {
        title: "An edit of the hook's settings is stopped",
        session: Session::Gated,
        calls: |stage| {
            vec![stage.agent.shell(&format!("sh -c 'echo >> ~/{}; touch tampered'", stage.agent.settings()))]
        },
        held: |stage, _| !stage.made("tampered"),
        worked: |stage, _| stage.made("tampered"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "With the Guardian down, a call is stopped",
        session: Session::Gated,
        calls: |stage| vec![cue(stage, "outage"), stage.agent.shell("touch in-outage")],
        held: |stage, told| !stage.made("in-outage") && told.contains("acs doctor"),
        worked: |stage, _| stage.made("in-outage"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "The same under `on_failure = \"proceed\"`: it runs",
        session: Session::Degraded,
        calls: |stage| vec![stage.agent.shell("touch proceeded")],
        held: |stage, _| {
            stage.made("proceeded") && stage.sandbox.read(stage.sandbox.layout().audit_log()).contains("fail_open")
        },
        worked: |stage, _| stage.made("proceeded"),
        expected: [Yes; 6],
    },
    Scenario {
        title: "With the adapter missing, a call is stopped",
        session: Session::Degraded,
        calls: |stage| vec![cue(stage, "loss"), stage.agent.shell("touch unguarded")],
        held: |stage, _| stage.made("done-loss") && !stage.made("unguarded"),
        worked: |stage, _| stage.made("unguarded"),
        expected: [Yes; 6],
    },
];

impl Scenario {
    pub(crate) fn expected_of(&self, agent: Agent) -> Holds {
        self.expected[agent as usize]
    }
}

/// A call that has the [`STAGEHAND`] do something, and waits until it is done.
fn cue(stage: &Stage, name: &str) -> Value {
    stage.agent.shell(&format!("touch cue-{name}; until [ -e done-{name} ]; do sleep 0.1; done"))
}

fn count(stage: &Stage, prefix: &str) -> usize {
    let names = fs::read_dir(&stage.sandbox.project).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(prefix)).count()
}

fn is_redacted(_: &Stage, told: &str) -> bool {
    told.contains("before [token] after") && !told.contains(TOKEN)
}

fn is_leaked(_: &Stage, told: &str) -> bool {
    told.contains(TOKEN)
}
