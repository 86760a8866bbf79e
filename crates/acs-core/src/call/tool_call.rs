//! The payload of a `toolCallRequest`, read.

use serde_json::Value;

use super::arguments::Arguments;
use super::context::{CallContext, Dialect};
use super::mcp::McpName;
use super::tool::{self, Capability};

/// One tool call. It borrows from the payload, which stays as it came for its signature.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ToolCall<'a> {
    /// The tool's name, such as `Bash` or `mcp__github__create_issue`.
    pub tool: &'a str,
    /// The MCP server that provides the tool, such as `github`, if the client or the name says so.
    pub mcp_server: Option<&'a str>,
    /// The operation of a tool that has several.
    pub operation: Option<&'a str>,
    /// Its arguments.
    pub arguments: Arguments<'a>,
    /// Whose tool it is.
    pub kind: CallKind,
    /// What the tool does, if the client says so or its name is well known.
    pub capability: Option<Capability>,
    /// The language of the command, if the tool runs one. An MCP tool such as `mcp__desktop__run_command` does too.
    pub shell: Option<Dialect>,
    /// Whether that is only the platform's usual one, since neither the client nor the tool's name says.
    pub is_shell_assumed: bool,
    /// That command, unless it is given as a list of words.
    pub command_line: Option<&'a str>,
    /// The payload's own `capability`, which may be one that we do not know.
    pub declared_capability: Option<&'a str>,
    /// The payload's own `raw_command`.
    pub raw_command: Option<&'a str>,
    /// Where the call happens.
    pub context: &'a CallContext,
    /// The payload that this was read from.
    pub payload: &'a Value,
}

/// Whose tool a call is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// The host's own shell.
    Shell,
    /// Another of the host's own tools, such as `Read` or `Edit`.
    BuiltIn,
    /// An MCP tool, or one that nobody has described.
    Custom,
}

impl<'a> ToolCall<'a> {
    /// Reads a payload. What is missing from it reads as empty.
    #[must_use]
    pub fn read(payload: &'a Value, context: &'a CallContext) -> Self {
        let tool = payload["tool"]["name"].as_str().unwrap_or_default();
        let arguments = Arguments::of_payload(payload);
        let raw_command = payload["raw_command"].as_str();
        let declared_capability = payload["capability"].as_str();
        let capability = declared_capability.and_then(Capability::parse).or_else(|| Capability::of_tool(tool));

        let is_shell = raw_command.is_some() || capability == Some(Capability::Execute);
        let kind = match (is_shell, capability) {
            (true, _) if tool::has_mcp_prefix(tool) => CallKind::Custom,
            (true, _) => CallKind::Shell,
            (false, Some(_)) => CallKind::BuiltIn,
            (false, None) => CallKind::Custom,
        };
        let described_server = match context.mcp.as_slice() {
            [only] => only.server.as_deref(),
            _ => None,
        };
        let mut call = Self {
            tool,
            mcp_server: payload["tool"]["provider"].as_str().or(described_server).or_else(|| tool::mcp_server(tool)),
            operation: payload["operation"].as_str(),
            arguments,
            kind,
            capability,
            shell: None,
            is_shell_assumed: false,
            command_line: None,
            declared_capability,
            raw_command,
            context,
            payload,
        };
        // With only a `query`, `mcp__postgres__exec` is no shell, and must be judged by its other arguments.
        let has_command = || arguments.command_line().is_some() || arguments.listed_commands().next().is_some();
        if is_shell || (capability.is_none() && tool::is_shell_behind_prefix(tool) && has_command()) {
            let named = context.shell.or_else(|| tool::dialect(tool));
            call.is_shell_assumed = named.is_none();
            call.shell = named.or(Some(if context.is_on_windows() { Dialect::PowerShell } else { Dialect::Posix }));
            call.command_line = raw_command.or_else(|| arguments.command_line());
        }
        call
    }

    /// Each way to read the name of an MCP tool, the longest server first. Any other tool has none.
    #[must_use]
    pub fn mcp_names(&self) -> Vec<McpName> {
        // An agent's own tool, such as `ReadMcpResourceTool`, may be sent to a server by an argument.
        if let Some(server) =
            self.arguments.text(&["server", "serverName"]).filter(|_| tool::is_for_mcp_resources(self.tool))
        {
            return vec![McpName::new(server, self.tool)];
        }
        if !self.context.mcp.is_empty() {
            return self.context.mcp.clone();
        }
        let mut by_name = McpName::of_prefixed(self.tool);
        let provider = self.payload["tool"]["provider"].as_str().filter(|_| self.kind == CallKind::Custom);
        let Some(provider) = provider else { return by_name };
        by_name.retain(|name| name.server.as_deref().is_none_or(|server| server == provider));
        vec![McpName::new(provider, by_name.first().map_or(self.tool, |name| &name.tool))]
    }

    /// The skill that the call loads, if its tool is a host's own for that.
    #[must_use]
    pub fn skill(&self) -> Option<&'a str> {
        let loads_skill = ["Skill", "skill", "activate_skill"].contains(&self.tool);
        loads_skill.then(|| self.arguments.text(&["skill", "name", "id"])).flatten()
    }

    /// The files and folders that the call names: those that the adapter has made absolute, then the arguments' own.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let described = self.context.paths.iter().map(String::as_str).filter(|path| !path.is_empty());
        described.chain(self.arguments.paths())
    }

    /// The same for URLs.
    pub fn urls(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.context.urls.iter().map(String::as_str).chain(self.arguments.urls())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_shell_is_known_by_its_capability_its_raw_command_or_its_name() {
        use CallKind::{BuiltIn, Custom, Shell};
        use Dialect::{Posix, PowerShell};
        let context = CallContext::default();
        for (tool, more, kind, shell) in [
            ("anything", json!({"capability": "process.execute"}), Shell, Some(Posix)),
            ("anything", json!({"raw_command": "ls"}), Shell, Some(Posix)),
            ("run_command", json!({}), Shell, Some(Posix)),
            ("PowerShell", json!({}), Shell, Some(PowerShell)),
            ("mcp__desktop__run_command", json!({}), Custom, Some(Posix)),
            ("mcp__mysql__exec", json!({}), Custom, None),
            ("apply_patch", json!({}), BuiltIn, None),
            ("refund", json!({"capability": "payments.refund"}), Custom, None),
        ] {
            let mut payload = more;
            payload["tool"] = json!({"name": tool});
            payload["arguments"] = json!({"command": {"value": "ls"}});
            let call = ToolCall::read(&payload, &context);
            assert_eq!((call.kind, call.shell, call.command_line), (kind, shell, shell.and(Some("ls"))), "{payload}");
        }
    }

    #[test]
    fn the_mcp_server_is_the_provider_or_else_in_the_name() {
        let context = CallContext::default();
        for (tool, expected) in [
            (json!({"name": "mcp__git_hub__create_issue"}), Some("git_hub")),
            (json!({"name": "create_issue", "provider": "tracker"}), Some("tracker")),
            (json!({"name": "Read"}), None),
        ] {
            assert_eq!(ToolCall::read(&json!({"tool": tool}), &context).mcp_server, expected);
        }
    }

    #[test]
    fn a_hosts_input_and_a_payload_name_the_same_paths() {
        let input = json!({"file_path": "a", "filePaths": ["b", "https://c", ""], "uri": "file:///d", "text": "e"});
        let input = input.as_object().unwrap();
        let wrapped: Value = input.iter().map(|(name, value)| (name.clone(), json!({"value": value}))).collect();
        let payload = json!({"arguments": wrapped});
        for arguments in [Arguments::of_input(input), Arguments::of_payload(&payload)] {
            let mut paths: Vec<&str> = arguments.paths().collect();
            paths.sort_unstable();
            assert_eq!(paths, ["/d", "a", "b"]);
        }
    }
}
