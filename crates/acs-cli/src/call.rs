//! Describes a call that is typed on the command line as an agent's hook would, had the agent made it from here.

use std::path::{Path, PathBuf};
use std::{env, slice};

use acs_config::{Config, local, os};
use acs_core::CallContext;
use acs_hook::SessionPaths;
use acs_hook::host::{Payload, ToolKind};
use anyhow::Context;
use serde_json::{Value, json};

use crate::hosts::{Agent, HOSTS};

/// A call as the policy is given it.
pub(crate) struct Described {
    pub(crate) payload: Value,
    pub(crate) context: CallContext,
}

/// The context of a call from the working directory, by no agent in particular.
pub(crate) fn context(config: &Config) -> anyhow::Result<CallContext> {
    context_for(config, &HOSTS[0], HOSTS, &working_directory()?)
}

/// A shell command, as `agent` would run it.
pub(crate) fn shell(config: &Config, agent: Option<&Agent>, command: &str) -> anyhow::Result<Described> {
    let kind = ToolKind::shell(&[]);
    describe(config, agent, "Bash", Some(kind), json!({ "command": command }))
}

/// The same from `folder`, by no agent in particular.
pub(crate) fn shell_in(config: &Config, folder: &Path, command: &str) -> anyhow::Result<Described> {
    let context = context_for(config, &HOSTS[0], HOSTS, folder)?;
    in_context(context, "Bash", Some(ToolKind::shell(&[])), json!({ "command": command }))
}

/// A call to the tool `name`. With no `agent`, the tool is that of the first agent that has one of this name.
pub(crate) fn tool(config: &Config, agent: Option<&Agent>, name: &str, input: Value) -> anyhow::Result<Described> {
    let kind = match agent {
        Some(agent) => agent.hook.tool(name),
        None => HOSTS.iter().find_map(|agent| agent.hook.tool(name)),
    };
    describe(config, agent, name, kind, input)
}

fn describe(
    config: &Config,
    agent: Option<&Agent>,
    tool: &str,
    kind: Option<ToolKind>,
    input: Value,
) -> anyhow::Result<Described> {
    let mut context = match agent {
        Some(agent) => context_for(config, agent, slice::from_ref(agent), &working_directory()?)?,
        None => context(config)?,
    };
    if let (Some(agent), None) = (agent, kind) {
        context.mcp = agent.hook.mcp_names(tool, &Payload::default());
    }
    in_context(context, tool, kind, input)
}

fn in_context(mut context: CallContext, tool: &str, kind: Option<ToolKind>, input: Value) -> anyhow::Result<Described> {
    let payload = acs_hook::describe(tool, kind, input, &mut context).map(|(payload, _shape)| payload);
    let payload = payload.context("a hook would block this call as unreadable")?;
    Ok(Described { payload, context })
}

/// The context that the hook of `agent` would send. It guards what the hooks of `guarded` do: their adapters, and
/// their settings wherever a variable such as `CLAUDE_CONFIG_DIR` has moved them.
fn context_for(config: &Config, agent: &Agent, guarded: &[Agent], cwd: &Path) -> anyhow::Result<CallContext> {
    let no_session = Payload::default();
    let mut places = agent.hook.places(&no_session, config.home());
    for other in guarded.iter().filter(|other| other.id() != agent.id()) {
        // The built-in rules know those in the project.
        let settings = other.hook.places(&no_session, config.home()).settings;
        places.settings.extend(settings.into_iter().filter(|path| path.is_absolute()));
    }
    if let Ok(acs) = local::sibling_acs() {
        let adapters = guarded.iter().map(|agent| os::program_file(agent.wiring.info().adapter));
        places.settings.extend(adapters.map(|adapter| acs.with_file_name(adapter)));
    }
    let cwd = cwd.to_string_lossy();
    let paths = SessionPaths::find(config, &places, Some(&cwd));
    Ok(acs_hook::call_context(config, &paths, Some(&cwd)))
}

pub(crate) fn working_directory() -> anyhow::Result<PathBuf> {
    env::current_dir().context("cannot find the working directory")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config() -> Config {
        Config::parse("[hook]\nroots = ['/srv/notes']", Path::new("/home/dev/acs.toml"), Path::new("/home/dev"))
            .unwrap()
    }

    #[test]
    fn the_context_has_the_configured_roots_and_every_agents_settings() {
        let context = context(&config()).unwrap();
        assert!(context.roots.contains(&"/srv/notes".to_owned()), "{context:?}");
        for file in ["/acs.toml", "/.claude/settings.json", "/.codex/hooks.json", "/.cursor/hooks.json", "/acs-gemini"]
        {
            assert!(context.gate_paths.iter().any(|path| path.ends_with(file)), "{file} is not in {context:?}");
        }
    }

    #[test]
    fn a_command_is_a_call_to_a_shell() {
        let payload = shell(&config(), None, "ls").unwrap().payload;
        assert_eq!(payload["capability"], "process.execute");
        assert_eq!(payload["raw_command"], "ls");
    }

    #[test]
    fn a_tool_has_the_kind_that_its_agent_gives_it() {
        let input = json!({ "file_path": "~/a.txt" });
        let by_any = tool(&config(), None, "write_file", input.clone()).unwrap();
        assert_eq!(by_any.payload["capability"], "filesystem.write");
        assert_eq!(by_any.context.paths, ["/home/dev/a.txt"]);

        let by_codex = tool(&config(), crate::hosts::find("codex"), "write_file", input).unwrap();
        assert_eq!(by_codex.payload["capability"], Value::Null);
    }
}
