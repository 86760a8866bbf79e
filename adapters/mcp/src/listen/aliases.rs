//! Without a session, each request chooses its id and its progress token by itself, so two windows of one agent choose
//! the same. Where they share a stdio server, a name that was used before gets an alias.

use std::collections::HashSet;
use std::sync::Arc;

use acs_core::mcp;
use parking_lot::Mutex;
use serde_json::Value;
use uuid::Uuid;

use super::response::Responder;
use crate::link::Asker;
use crate::message::Message;

/// Past this many, every name gets an alias.
const MAX_USED: usize = 1024;
const MAX_NAME_BYTES: usize = 128;

const ID: &str = "/id";
pub(super) const TOKEN: &str = "/params/_meta/progressToken";
/// Where a notification cites each of those.
pub(super) const CITED_ID: &str = "/params/_meta/io.modelcontextprotocol~1subscriptionId";
pub(super) const CITED_TOKEN: &str = "/params/progressToken";

/// The names that one server has had.
#[derive(Default)]
pub(super) struct UsedNames(Mutex<HashSet<(&'static str, String)>>);

/// One request's response, in which the client gets its own names back.
pub(super) struct Aliased {
    pub(super) responder: Arc<Responder>,
    /// Each alias, and the name that it stands for.
    aliases: Vec<(Value, Value)>,
}

impl UsedNames {
    /// Gives `request` the aliases that it needs.
    pub(super) fn claim(&self, request: &mut Message, responder: Arc<Responder>) -> Aliased {
        let mut aliases = Vec::new();
        let mut used = self.0.lock();
        for place in [ID, TOKEN] {
            let Some(name) = request.value().pointer(place).cloned() else { continue };
            let key = mcp::id_key(&name);
            if used.len() >= MAX_USED || key.len() > MAX_NAME_BYTES || !used.insert((place, key)) {
                let alias = Value::from(Uuid::new_v4().to_string());
                request.set(place, alias.clone());
                aliases.push((alias, name));
            }
        }
        Aliased { responder, aliases }
    }
}

impl Aliased {
    pub(super) fn plain(responder: Arc<Responder>) -> Self {
        Self { responder, aliases: Vec::new() }
    }

    /// `message` as the client is to get it, if that differs.
    pub(super) fn restored(&self, message: &Message) -> Option<Message> {
        let mut restored = None;
        for place in [ID, CITED_ID, CITED_TOKEN, "/result/_meta/io.modelcontextprotocol~1subscriptionId"] {
            if let Some((_, name)) =
                self.aliases.iter().find(|(alias, _)| message.value().pointer(place) == Some(alias))
            {
                restored.get_or_insert_with(|| message.clone()).set(place, name.clone());
            }
        }
        restored
    }
}

impl Asker for Aliased {
    fn respond(&self, response: &Message) {
        self.responder.respond(self.restored(response).as_ref().unwrap_or(response));
    }

    fn close(&self) {
        self.responder.close();
    }
}
