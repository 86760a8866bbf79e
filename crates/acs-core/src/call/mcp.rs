//! Which MCP server and tool a call is to. Each host spells that in its own way, and some leave it open.

use serde::{Deserialize, Serialize};

/// No host makes a longer name. One that is longer is read as having an unknown server.
const LONGEST_NAME: usize = 256;

/// One way to read the name of an MCP tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct McpName {
    /// The server, unless the host does not name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The server's own name for the tool.
    pub tool: String,
}

impl McpName {
    /// A tool of `server`.
    #[must_use]
    pub fn new(server: &str, tool: &str) -> Self {
        Self { server: Some(server.to_owned()), tool: tool.to_owned() }
    }

    /// Each way to read a server's name and a tool's that were joined with `separator`, the longest server first.
    /// `notes_add_note` is the tool `note` of `notes_add`, or the tool `add_note` of `notes`.
    #[must_use]
    pub fn splits(name: &str, separator: char) -> Vec<Self> {
        if name.len() > LONGEST_NAME {
            return vec![Self { server: None, tool: name.to_owned() }];
        }
        let halves = name.rmatch_indices(separator).map(|(at, mark)| (&name[..at], &name[at + mark.len()..]));
        let whole = halves.filter(|(server, tool)| !server.is_empty() && !tool.is_empty());
        whole.map(|(server, tool)| Self::new(server, tool)).collect()
    }

    /// The readings of a name that says by itself that it is an MCP tool's: `mcp__a__b`, `mcp_a_b` or `MCP:b`.
    #[must_use]
    pub fn of_prefixed(name: &str) -> Vec<Self> {
        let without_server = |tool: &str| vec![Self { server: None, tool: tool.to_owned() }];
        if let Some(rest) = name.strip_prefix("mcp__") {
            return match rest.split_once("__") {
                Some((server, tool)) => vec![Self::new(server, tool)],
                None => without_server(rest),
            };
        }
        if let Some(rest) = name.strip_prefix("mcp_") {
            return if rest.contains('_') { Self::splits(rest, '_') } else { without_server(rest) };
        }
        name.strip_prefix("MCP:").map(without_server).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joined_name_has_each_of_its_readings() {
        let readings = [McpName::new("notes_add", "note"), McpName::new("notes", "add_note")];
        assert_eq!(McpName::splits("notes_add_note", '_'), readings);
        assert_eq!(McpName::of_prefixed("mcp_notes_add_note"), readings);
        assert_eq!(McpName::of_prefixed("mcp__notes__add_note"), readings[1..]);
        assert_eq!(McpName::of_prefixed("MCP:add"), [McpName { server: None, tool: "add".into() }]);
        assert_eq!(McpName::splits("todowrite", '_'), []);
    }
}
