//! What a tool's name says about it, for the clients that send no `capability`.

use super::context::Dialect;

#[rustfmt::skip]
const SHELL_TOOLS: &[&str] = &[
    "bash", "sh", "zsh", "shell", "powershell", "pwsh", "terminal", "exec", "execute_command", "exec_command",
    "run_command", "run_shell_command", "run_terminal_cmd", "run_terminal_command", "run_in_terminal", "local_shell",
    "shell_command", "execute_bash", "start_process", "run_shell", "shell_exec",
];
#[rustfmt::skip]
const READ_TOOLS: &[&str] = &[
    "read", "view", "cat", "grep", "rg", "read_file", "read_many_files", "search_file_content", "grep_search",
    "notebookread", "view_image", "glob", "ls", "list", "list_directory", "list_dir",
];
#[rustfmt::skip]
const WRITE_TOOLS: &[&str] = &[
    "write", "edit", "multiedit", "notebookedit", "create", "replace", "patch", "apply_patch", "write_file",
    "edit_file", "str_replace_editor", "str_replace_based_edit_tool",
];
const DELETE_TOOLS: &[&str] = &["delete", "delete_file"];
const WEB_TOOLS: &[&str] = &["webfetch", "web_fetch", "fetch", "websearch", "web_search", "google_web_search"];

/// What a tool does: the values of a call's `capability` that our adapters send and our rules know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    /// Runs a shell command, which is in `raw_command`.
    Execute,
    /// Reads or searches files.
    Read,
    /// Writes, edits or patches files.
    Write,
    /// Deletes files.
    Delete,
    /// Contacts another machine.
    Egress,
    /// Starts a subagent.
    Spawn,
}

impl Capability {
    /// Each of them.
    pub const ALL: [Self; 6] = [Self::Execute, Self::Read, Self::Write, Self::Delete, Self::Egress, Self::Spawn];

    /// Its name on the wire.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Execute => "process.execute",
            Self::Read => "filesystem.read",
            Self::Write => "filesystem.write",
            Self::Delete => "filesystem.delete",
            Self::Egress => "network.egress",
            Self::Spawn => "subagent.spawn",
        }
    }

    pub(super) fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|capability| capability.as_str() == name)
    }

    /// What a tool does, by the names that hosts commonly use.
    pub(super) fn of_tool(tool: &str) -> Option<Self> {
        let tables = [
            (SHELL_TOOLS, Self::Execute),
            (READ_TOOLS, Self::Read),
            (WRITE_TOOLS, Self::Write),
            (DELETE_TOOLS, Self::Delete),
            (WEB_TOOLS, Self::Egress),
        ];
        let (_, capability) =
            tables.into_iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(tool)))?;
        Some(capability)
    }
}

/// Whether `tool` is a shell tool behind a server's prefix, as `mcp__desktop__run_command` is. The `exec` of a
/// database's server takes SQL.
pub(super) fn is_shell_behind_prefix(tool: &str) -> bool {
    let tool = tool.to_ascii_lowercase();
    let is_prefixed = |name: &&str| tool.strip_suffix(name).is_some_and(|rest| rest.ends_with(['_', '-', '.', ':']));
    let is_for_database = ["sql", "redis", "db_"].iter().any(|word| tool.contains(word));
    SHELL_TOOLS.iter().any(is_prefixed) && !is_for_database
}

/// The language that a shell tool's name gives away. `Shell` and `run_command` give none.
pub(super) fn dialect(tool: &str) -> Option<Dialect> {
    let tool = tool.to_ascii_lowercase();
    if tool.contains("powershell") || tool == "pwsh" {
        Some(Dialect::PowerShell)
    } else {
        (tool.contains("bash") || tool == "sh" || tool == "zsh").then_some(Dialect::Posix)
    }
}

/// `github` for `mcp__github__create_issue`.
pub(super) fn mcp_server(tool: &str) -> Option<&str> {
    let (server, _) = tool.strip_prefix("mcp__")?.split_once("__")?;
    Some(server)
}

/// `ReadMcpResourceTool` or `list_mcp_resources`.
pub(super) fn is_for_mcp_resources(tool: &str) -> bool {
    matches!(name_words(tool).as_slice(), [_, mcp, resource, ..] if mcp == "mcp" && resource.starts_with("resource"))
}

/// Hosts spell the rest of an MCP tool's name in several ways: `mcp__a__b`, `mcp_a_b`, `MCP:b`.
pub(super) fn has_mcp_prefix(tool: &str) -> bool {
    tool.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("mcp"))
}

/// The words of a tool's name, in lower case: `read` and `file` for `readFile`, `read_file` or `read-file`.
#[must_use]
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
