//! What one coding agent must say about itself in order to be gated.
//!
//! A host is two tables, its [`Hook`]s and its tools, and the wording of its replies. Most hosts
//! send nearly the same members, so [`read`] has readers for that common dialect, and
//! [`Host::translate`] brings a payload into it.

mod contract;
mod event;
mod hook;
mod installation;
mod payload;
mod places;
pub mod read;
mod reply;
mod tool_kind;

pub use acs_core::call::McpName;
pub use contract::{Host, SHARED_SESSION};
pub use event::{CallId, Ending, Event, Status, ToolResult, ToolUse};
pub use hook::{Gate, Hook, Reader};
pub(crate) use installation::wired_files;
pub use installation::{Installation, read_json};
pub(crate) use payload::check_unquoted;
pub use payload::{Payload, Unreadable};
pub use places::{AddedFolders, Places, folder, named_path};
pub use reply::{Action, ReplyContext};
pub use tool_kind::ToolKind;
