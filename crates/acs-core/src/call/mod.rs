//! A tool call as a type. The hook, the policy and the record all read a call through this module, so they agree on
//! whether it runs a shell, which files it names, and where it happens.

mod arguments;
mod context;
mod mcp;
pub mod patch;
mod tool;
mod tool_call;

pub use arguments::{ArgumentName, Arguments};
pub use context::{CallContext, Dialect, Platform, ProjectRoot, ProxyKind, climbs_out_of_drive};
pub use mcp::McpName;
pub use tool::{Capability, name_words};
pub use tool_call::{CallKind, ToolCall};

/// Changes whenever this module's code does.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");
