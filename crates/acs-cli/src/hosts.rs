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

/// Every host's wiring.
pub(crate) fn all() -> Vec<HostWiring> {
    HOSTS.iter().map(|agent| agent.wiring).collect()
}

/// The wirings of the hosts with these names, each once.
pub(crate) fn named(names: &[String]) -> Vec<HostWiring> {
    let chosen = HOSTS.iter().filter(|agent| names.iter().any(|name| name == agent.id()));
    chosen.map(|agent| agent.wiring).collect()
}
