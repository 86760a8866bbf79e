//! The keys `tool`, `mcp_server` and `capability`, which mean the same on every agent.

use acs_core::call::{CallKind, Capability, Dialect, McpName, ToolCall, patch};
use acs_shell::{listed, wildcard_match};

use super::format::Rule;
use crate::call::AnalyzedCall;

/// Claude Code's name for a built-in tool, and the other agents' names for it, all in lower case.
const SAME_TOOLS: [(&str, &str); 9] = [
    ("read", "read_file read_many_files view view_image"),
    ("write", "write_file create apply_patch applypatch patch"),
    ("edit", "multiedit replace strreplace apply_patch applypatch patch"),
    ("grep", "grep_search search_file_content rg"),
    ("ls", "list list_directory"),
    ("webfetch", "web_fetch"),
    ("websearch", "web_search google_web_search"),
    ("task", "agent subagent invoke_agent spawn_agent collaborationspawn_agent"),
    ("agent", "task subagent invoke_agent spawn_agent collaborationspawn_agent"),
];
/// Each agent's main shell tool.
const SHELLS: &str = "bash shell run_shell_command";

impl Rule {
    /// Whether its `tool` and its `mcp_server` match.
    pub(super) fn matches_tool(&self, call: &AnalyzedCall<'_>, broadly: bool) -> bool {
        let is_tool = |pattern: &String| is_tool(call, pattern, broadly);
        let is_server = |pattern: &String| is_mcp_tool(&call.mcp_names, pattern, "*", broadly);
        self.tool.as_ref().is_none_or(|patterns| patterns.plain().iter().any(is_tool))
            && self.mcp_server.as_ref().is_none_or(|patterns| patterns.plain().iter().any(is_server))
    }

    pub(super) fn matches_capability(&self, call: &ToolCall<'_>, broadly: bool) -> bool {
        let Some(patterns) = &self.capability else { return true };
        let mut capabilities: Vec<Capability> = call.capability.into_iter().collect();
        // One patch may both write and delete.
        if call.capability == Some(Capability::Write) && deletes_by_patch(call) {
            if !broadly {
                return patterns.matches(Capability::Write.as_str()) && patterns.matches(Capability::Delete.as_str());
            }
            capabilities.push(Capability::Delete);
        }
        if broadly {
            capabilities.extend(call.shell.map(|_| Capability::Execute));
            capabilities.extend((call.capability == Some(Capability::Delete)).then_some(Capability::Write));
        }
        capabilities.iter().any(|capability| patterns.matches(capability.as_str()))
            || call.declared_capability.is_some_and(|name| patterns.matches(name))
    }
}

fn is_tool(call: &AnalyzedCall<'_>, pattern: &str, broadly: bool) -> bool {
    let request = &call.request;
    // `mcp__github__*` must not allow the tools of a server `github__evil`.
    let is_by_parts = !broadly && pattern.starts_with("mcp__") && !request.context.mcp.is_empty();
    if wildcard_match(pattern, request.tool) && !is_by_parts {
        return true;
    }
    let pattern = pattern.to_ascii_lowercase();
    let name = request.tool.to_ascii_lowercase();
    match request.kind {
        CallKind::Shell if pattern == "bash" => {
            broadly || (listed(SHELLS, &name) && request.shell == Some(Dialect::Posix))
        }
        // Whoever allows `Write` has not allowed a patch that deletes.
        CallKind::BuiltIn if !broadly && deletes_by_patch(request) => false,
        CallKind::BuiltIn => SAME_TOOLS.iter().any(|(usual, others)| *usual == pattern && listed(others, &name)),
        CallKind::Shell | CallKind::Custom => is_mcp_pattern_for(&call.mcp_names, &pattern, broadly),
    }
}

/// Whether `pattern` names one of the built-in tools that run no command.
pub(super) fn is_no_shell(pattern: &str) -> bool {
    SAME_TOOLS.iter().any(|(usual, _)| usual.eq_ignore_ascii_case(pattern))
}

fn deletes_by_patch(call: &ToolCall<'_>) -> bool {
    call.arguments.patched_files().any(|(change, _)| change == patch::Change::Delete)
}

/// Whether a `tool` such as `mcp__github__get_*` or `mcp__*` covers an MCP tool, however its agent spells it.
fn is_mcp_pattern_for(names: &[McpName], pattern: &str, broadly: bool) -> bool {
    if let Some((server, tool)) = pattern.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
        return is_mcp_tool(names, server, tool, broadly);
    }
    // `mcp__git*`, `mcp__*` or `*delete*`
    let covers = |name: &McpName| match &name.server {
        Some(server) => fits(pattern, &format!("mcp__{server}__{}", name.tool)),
        None => {
            let may_name_server = broadly && pattern.starts_with("mcp__") && !pattern.starts_with("mcp__*");
            may_name_server || fits(pattern, &format!("mcp__\0__{}", name.tool))
        }
    };
    names.iter().take(if broadly { names.len() } else { 1 }).any(covers)
}

/// A rule that stops holds for every way to read the name, and for a server that the agent does not name. One that
/// allows holds only for the longest server: `github` must not let `github_enterprise_delete` through.
fn is_mcp_tool(names: &[McpName], server: &str, tool: &str, broadly: bool) -> bool {
    let is_in_full = !server.contains(['*', '?']) && !tool.contains(['*', '?']);
    // Claude Code calls a plugin's server `plugin_PLUGIN_SERVER`, and a connector `claude_ai_SERVER`.
    let is_prefixed = |own: &str| fits(&format!("plugin_*_{server}"), own) || fits(&format!("claude_ai_{server}"), own);
    let is_server = |own: &String| fits(server, own) || (broadly && is_prefixed(own));
    let covers =
        |name: &McpName| fits(tool, &name.tool) && name.server.as_ref().map_or(broadly || server == "*", is_server);
    names.iter().take(if broadly || is_in_full { names.len() } else { 1 }).any(covers)
}

/// Some agents write `_` for the `-`, `.` or blank in a name.
fn fits(pattern: &str, name: &str) -> bool {
    let with = |marks: &[char]| wildcard_match(&pattern.replace(marks, "_"), name);
    wildcard_match(pattern, name) || with(&['.', ' ']) || with(&['.', ' ', '-'])
}
