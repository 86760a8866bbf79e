//! The methods of MCP that the proxy can put before a Guardian. ACS has no wildcard, so any other is refused.

use acs_core::mcp::{self, Kind};

pub(crate) const REVISIONS: &[&str] = &["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const INITIALIZED: &str = "notifications/initialized";
pub(crate) const LIST_TOOLS: &str = "tools/list";
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const PROGRESS: &str = "notifications/progress";

const CLIENT_REQUESTS: &[&str] = &[
    INITIALIZE,
    "server/discover",
    LIST_TOOLS,
    mcp::CALL,
    "resources/list",
    "resources/templates/list",
    "resources/directory/read",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    LISTEN,
];
const CLIENT_NOTIFICATIONS: &[&str] = &[INITIALIZED, "notifications/roots/list_changed"];
const SERVER_NOTIFICATIONS: &[&str] = &[
    "notifications/message",
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
    "notifications/elicitation/complete",
    "notifications/subscriptions/acknowledged",
];
/// Either side may send these.
const SHARED_REQUESTS: &[&str] = &["ping", "tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update"];
const SHARED_NOTIFICATIONS: &[&str] = &[CANCELLED, PROGRESS, "notifications/tasks/status", "notifications/tasks"];

/// Who sends a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Client,
    Server,
}

/// The methods whose messages travel wrapped. A call travels as the two tool steps.
pub(crate) fn wrapped() -> Vec<&'static str> {
    let requests = [CLIENT_REQUESTS, &mcp::SERVER_REQUESTS, SHARED_REQUESTS];
    let notifications = [CLIENT_NOTIFICATIONS, SERVER_NOTIFICATIONS, SHARED_NOTIFICATIONS];
    requests.into_iter().chain(notifications).flatten().copied().filter(|method| *method != mcp::CALL).collect()
}

/// Whether `side` may send a request or a notification of this method.
pub(crate) fn is_known(side: Side, kind: Kind, method: &str) -> bool {
    let (own, shared) = match (side, kind) {
        (Side::Client, Kind::Request) => (CLIENT_REQUESTS, SHARED_REQUESTS),
        (Side::Server, Kind::Request) => (&mcp::SERVER_REQUESTS[..], SHARED_REQUESTS),
        (Side::Client, _) => (CLIENT_NOTIFICATIONS, SHARED_NOTIFICATIONS),
        (Side::Server, _) => (SERVER_NOTIFICATIONS, SHARED_NOTIFICATIONS),
    };
    own.contains(&method) || shared.contains(&method)
}
