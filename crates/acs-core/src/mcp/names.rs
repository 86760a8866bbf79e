//! The methods that get a treatment of their own.

/// The one method whose messages may travel as the two tool steps instead.
pub const CALL: &str = "tools/call";
/// The method that reads a resource.
pub const READ: &str = "resources/read";
/// What hosts call the tool by which a model does that.
pub const READ_TOOL: &str = "ReadMcpResourceTool";
/// The requests that only a server sends.
pub const SERVER_REQUESTS: [&str; 3] = ["sampling/createMessage", "elicitation/create", "roots/list"];
