//! The trait that each adapter implements.

use std::path::Path;

use acs_core::call::McpName;
use serde_json::Value;

use super::hook::Hook;
use super::installation::Installation;
use super::payload::Payload;
use super::places::Places;
use super::reply::{Action, ReplyContext};
use super::tool_kind::ToolKind;

/// How a session id begins that stands for all the events of one workspace that came with none.
pub const SHARED_SESSION: &str = "workspace:";

/// One coding agent's side of the hook contract.
pub trait Host: Sync {
    /// The host's name, as in `acs-NAME`.
    fn name(&self) -> &'static str;

    /// The events that become steps; any other is ignored.
    ///
    /// The first must gate tool calls: input that names no event is blocked in its terms.
    fn hooks(&self) -> &'static [Hook];

    /// What a built-in tool does. A tool that is not known is gated all the same.
    fn tool(&self, name: &str) -> Option<ToolKind>;

    /// For a tool that is not built in: each way to read its name as an MCP server's and a tool's, the longest server
    /// first. A host whose names say that by themselves, as `mcp__notes__add` does, gives none.
    fn mcp_names(&self, _tool: &str, _payload: &Payload) -> Vec<McpName> {
        Vec::new()
    }

    /// The folders and files that matter to a session. Asked once, when the session opens.
    fn places(&self, payload: &Payload, home: &Path) -> Places;

    /// The host's words for an action. `None` prints nothing.
    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value>;

    /// Renames members to the common dialect: `hook_event_name`, `session_id`, `cwd` and
    /// whatever the hook's reader takes.
    fn translate(&self, _payload: &mut Payload) {}

    /// The host that really sent this payload, when another one runs this host's hooks.
    fn guest(&self, _payload: &Payload) -> Option<&'static dyn Host> {
        None
    }

    /// At an [`Event::SettingsChange`](super::event::Event::SettingsChange): how the settings would turn the gate off, if they would.
    fn objects_to_settings(&self, _payload: &Payload, _installation: &Installation) -> Option<String> {
        None
    }

    /// Whether an ask can be put to the user.
    fn can_ask(&self, context: &ReplyContext) -> bool {
        context.hook.asks
    }

    /// Whether it is known that no person is there to see a prompt, as in a headless run.
    fn is_unattended(&self, _payload: &Payload) -> bool {
        false
    }

    /// The member of a reply that is shown to the user and not to the model.
    fn notice_member(&self) -> Option<&'static str> {
        None
    }
}
