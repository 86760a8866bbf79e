//! The hosts that have an adapter.

use acs_wiring::HostWiring;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// A coding agent that has an adapter.
pub(crate) struct Agent {
    /// How its hooks read and answer it.
    pub(crate) hook: &'static dyn acs_hook::Host,
    /// How those hooks get into its settings.
    pub(crate) wiring: HostWiring,
}

/// One line for each host. The first is the default.
pub(crate) const HOSTS: &[Agent] = &[
    Agent { hook: &acs_claude_code::ClaudeCode, wiring: &acs_claude_code::wiring::Setup },
    Agent { hook: &acs_cursor::Cursor, wiring: &acs_cursor::wiring::Setup },
    Agent { hook: &acs_opencode::OpenCode, wiring: &acs_opencode::wiring::Setup },
    Agent { hook: &acs_codex::Codex, wiring: &acs_codex::wiring::Setup },
    Agent { hook: &acs_gemini::Gemini, wiring: &acs_gemini::wiring::Setup },
    Agent { hook: &acs_copilot::Copilot, wiring: &acs_copilot::wiring::Setup },
];

impl Agent {
    /// Its name on the command line, such as `claude-code`.
    pub(crate) fn id(&self) -> &'static str {
        self.wiring.info().id
    }
}

/// Reads a host's name, and offers the names to help and completions.
pub(crate) fn names() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(HOSTS.iter().map(Agent::id)).map(|name| name.to_lowercase())
}

/// The agent with this name.
pub(crate) fn find(name: &str) -> Option<&'static Agent> {
    HOSTS.iter().find(|agent| agent.id() == name)
}

/// Every host's wiring.
pub(crate) fn all() -> Vec<HostWiring> {
    HOSTS.iter().map(|agent| agent.wiring).collect()
}

/// The wirings of the hosts with these names, each once.
pub(crate) fn named(names: &[String]) -> Vec<HostWiring> {
    let chosen = HOSTS.iter().filter(|agent| names.iter().any(|name| name == agent.id()));
    chosen.map(|agent| agent.wiring).collect()
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use acs_core::{CallContext, Method};
    use acs_hook::host::Payload;
    use acs_policy::{Policy, Rules, Ruling, Sources, Step};
    use acs_wiring::{HookCommand, Os};
    use serde_json::json;

    use super::*;

    const HOME: &str = "/home/dev";
    const PROJECT: &str = "/home/dev/project";

    /// The files that `acs install` writes for `agent`, and those that its own hook guards.
    fn settings_of(agent: &Agent) -> Vec<PathBuf> {
        let hook = HookCommand::default();
        let mut files = agent.wiring.user_files(&Path::new(HOME).join(agent.wiring.info().folder), &hook);
        for os in [Os::Linux, Os::MacOs] {
            files.extend(agent.wiring.managed_files(os, &hook, true));
        }
        let guarded = agent.hook.places(&Payload::default(), Path::new(HOME)).settings;
        let guarded = guarded.iter().map(|path| Path::new(PROJECT).join(path));
        files.into_iter().map(|file| file.path).chain(guarded).collect()
    }

    /// The call comes with no `gate_paths`, as one from another agent or another maker's adapter does.
    #[test]
    fn the_built_in_rules_protect_every_agents_settings() {
        let rules = Rules::open(Sources::default()).unwrap();
        let context = CallContext {
            cwd: Some(PROJECT.into()),
            roots: vec![PROJECT.into()],
            home: Some(HOME.into()),
            ..CallContext::default()
        };
        let mut unprotected = Vec::new();
        for agent in HOSTS {
            for file in settings_of(agent) {
                let command = format!("cp /tmp/empty '{}'", file.display());
                let payload = json!({ "tool": { "name": "Bash" }, "arguments": { "command": { "value": command } } });
                let verdict = rules.decide(&Step::new(Method::ToolCallRequest, &payload, &context));
                // A file that holds the gate is denied, and one that only could hold hooks is asked about.
                let mut broken = verdict.findings.iter().filter_map(|finding| finding.rule.as_ref());
                if !broken.any(|rule| rule.rule_id.starts_with("gate.settings")) {
                    unprotected.push(format!("{}: {}", agent.id(), file.display()));
                }
            }
        }
        assert!(unprotected.is_empty(), "add these to agents.toml: {unprotected:#?}");
    }

    #[test]
    fn they_protect_the_managed_settings_on_windows() {
        let rules = Rules::open(Sources::default()).unwrap();
        let context = CallContext {
            cwd: Some("C:/Users/dev/project".into()),
            home: Some("C:/Users/dev".into()),
            ..CallContext::default()
        };
        let hook = HookCommand::default();
        for file in HOSTS.iter().flat_map(|agent| agent.wiring.managed_files(Os::Windows, &hook, true)) {
            let command = format!("cp empty '{}'", file.path.display());
            let payload = json!({ "tool": { "name": "Bash" }, "arguments": { "command": { "value": command } } });
            let verdict = rules.decide(&Step::new(Method::ToolCallRequest, &payload, &context));
            assert_eq!(verdict.ruling, Ruling::Deny, "{command}");
        }
    }
}
