//! One connection between a client and the server: its open requests, and what becomes of each message.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use acs_core::mcp::{self, Kind};
use acs_core::text;
use parking_lot::Mutex;
use serde_json::{Value, json};

pub(crate) use crate::gate::Loss;
use crate::gate::{Gate, Passed};
use crate::log;
use crate::message::{INVALID_REQUEST, METHOD_NOT_FOUND, Message, Unreadable};
use crate::methods::{self, CANCELLED, LISTEN, PROGRESS, Side};

/// The most requests of one client that may wait for the server at once.
const MAX_OPEN: usize = 256;
/// Past this many requests that were given up, the oldest one's id is free again.
const MAX_GIVEN_UP: usize = 16_384;

/// Where the response to a request goes.
pub(crate) trait Asker: Send + Sync {
    fn respond(&self, response: &Message);

    /// There will be none, since the request was cancelled.
    fn close(&self) {}
}

pub(crate) struct Link {
    pub(crate) gate: Arc<Gate>,
    /// By their ids' keys. A request that is still being judged holds its place with `None`.
    open: Mutex<HashMap<String, Option<Open>>>,
    /// The hashes of the keys of requests that were cancelled or timed out. The server may still answer them.
    given_up: Mutex<VecDeque<u64>>,
    hasher: RandomState,
}

struct Open {
    passed: Passed,
    asker: Arc<dyn Asker>,
    progress_token: Value,
    deadline: Option<Instant>,
}

/// What becomes of a client's message.
pub(crate) enum ToServer {
    Forward(Message),
    /// It goes no further, and the client gets this.
    Answer(Message),
    Nothing,
}

/// What becomes of a server's message.
pub(crate) enum ToClient {
    Response(Message, Arc<dyn Asker>),
    /// A request or a notification.
    Other(Message),
    /// It goes no further, and the server gets this.
    Bounce(Message),
    Nothing,
}

impl Link {
    pub(crate) fn new(gate: Arc<Gate>) -> Arc<Self> {
        Arc::new(Self { gate, open: Mutex::default(), given_up: Mutex::default(), hasher: RandomState::new() })
    }

    pub(crate) fn to_server(&self, message: Message, asker: Arc<dyn Asker>) -> ToServer {
        match message.kind() {
            Kind::Response => self.gate.client_response(message).map_or(ToServer::Nothing, ToServer::Forward),
            _ if !methods::is_known(Side::Client, message.kind(), message.method()) => {
                refuse_unknown(&message).map_or(ToServer::Nothing, ToServer::Answer)
            }
            Kind::Request => self.request(message, asker),
            Kind::Notification => {
                let passed = self.gate.notification(message);
                if let Some(notice) = passed.as_ref().filter(|passed| passed.method() == CANCELLED) {
                    self.fail(&mcp::id_key(&notice.params()["requestId"]), &Loss::Cancelled);
                }
                passed.map_or(ToServer::Nothing, ToServer::Forward)
            }
        }
    }

    pub(crate) fn to_client(&self, bytes: Vec<u8>) -> ToClient {
        let message = match Message::parse(bytes) {
            Ok(message) => self.gate.scrubbed(message),
            Err(unreadable) => return self.refuse_unreadable(&unreadable),
        };
        match message.kind() {
            Kind::Response => match self.take(&message.key()) {
                Some(open) => ToClient::Response(self.gate.response(open.passed, message), open.asker),
                None => self.drop_response(&message),
            },
            _ if !methods::is_known(Side::Server, message.kind(), message.method()) => {
                refuse_unknown(&message).map_or(ToClient::Nothing, ToClient::Bounce)
            }
            Kind::Request => self.gate.server_request(message).map_or_else(ToClient::Bounce, ToClient::Other),
            Kind::Notification => {
                match message.method() {
                    PROGRESS => self.note_progress(&message.params()["progressToken"]),
                    CANCELLED => self.gate.forget_server_request(&mcp::id_key(&message.params()["requestId"])),
                    _ => {}
                }
                self.gate.notification(message).map_or(ToClient::Nothing, ToClient::Other)
            }
        }
    }

    pub(crate) fn is_open(&self, key: &str) -> bool {
        self.open.lock().contains_key(key)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.open.lock().is_empty()
    }

    /// Ends a request that will get no response: the Guardian is told, and then the client.
    pub(crate) fn fail(&self, key: &str, loss: &Loss) {
        let Some(open) = self.give_up(key, loss) else { return };
        match self.gate.lost(open.passed, loss) {
            Some(response) => open.asker.respond(&response),
            None => open.asker.close(),
        }
    }

    /// The same, but `respond` tells the client.
    pub(crate) fn fail_with(&self, key: &str, loss: &Loss, respond: impl FnOnce(&Message)) {
        self.give_up(key, loss).and_then(|open| self.gate.lost(open.passed, loss)).inspect(respond);
    }

    pub(crate) fn fail_all(&self, loss: &Loss) {
        let keys: Vec<String> = self.open.lock().keys().cloned().collect();
        keys.iter().for_each(|key| self.fail(key, loss));
    }

    /// Fails the requests whose time is up, and returns a cancellation of each for the server.
    pub(crate) fn expire(&self) -> Vec<Message> {
        let now = Instant::now();
        let is_overdue = |open: &&Open| open.deadline.is_some_and(|deadline| deadline <= now);
        let overdue: Vec<Value> =
            self.open.lock().values().flatten().filter(is_overdue).map(|open| open.passed.id.clone()).collect();
        let cancel = |id: Value| {
            let waited = acs_config::Span(self.gate.proxy.timeout);
            self.fail(&mcp::id_key(&id), &Loss::Unanswered(format!("the server did not answer within {waited}")));
            let params = json!({ "requestId": id, "reason": "It timed out." });
            Message::new(Kind::Notification, json!({ "jsonrpc": "2.0", "method": CANCELLED, "params": params }))
        };
        overdue.into_iter().map(cancel).collect()
    }

    fn request(&self, mut message: Message, asker: Arc<dyn Asker>) -> ToServer {
        let key = message.key();
        if let Err(why) = self.hold_place(&key) {
            return ToServer::Answer(Message::error(
                message.id(),
                INVALID_REQUEST,
                &format!("acs-mcp refused this request: {why}"),
            ));
        }
        match self.gate.request(&mut message) {
            Ok(passed) => {
                let progress_token = message.params()["_meta"]["progressToken"].clone();
                // That one stays open for as long as the client listens.
                let deadline = (message.method() != LISTEN).then(|| Instant::now() + self.gate.proxy.timeout);
                self.open.lock().insert(key, Some(Open { passed, asker, progress_token, deadline }));
                ToServer::Forward(message)
            }
            Err(refusal) => {
                self.open.lock().remove(&key);
                ToServer::Answer(refusal)
            }
        }
    }

    /// Under a repeated id, a call's result could pass as the response to something else.
    fn hold_place(&self, key: &str) -> Result<(), String> {
        let mut open = self.open.lock();
        if open.contains_key(key) {
            return Err("a request with this id is still open".into());
        }
        if self.given_up.lock().contains(&self.hasher.hash_one(key)) {
            return Err("the server may still answer an earlier request with this id; use a new one".into());
        }
        if open.len() >= MAX_OPEN {
            return Err(format!("{MAX_OPEN} others are still open"));
        }
        open.insert(key.to_owned(), None);
        Ok(())
    }

    fn take(&self, key: &str) -> Option<Open> {
        let mut open = self.open.lock();
        open.get(key)?.as_ref()?;
        open.remove(key).flatten()
    }

    /// Takes a request, whose id stays in use if the server has had it.
    fn give_up(&self, key: &str, loss: &Loss) -> Option<Open> {
        let mut open = self.open.lock();
        open.get(key)?.as_ref()?;
        if !matches!(loss, Loss::NotSent(_)) {
            let mut given_up = self.given_up.lock();
            if given_up.len() >= MAX_GIVEN_UP {
                given_up.pop_front();
            }
            given_up.push_back(self.hasher.hash_one(key));
        }
        open.remove(key).flatten()
    }

    /// A response that was never asked for, or comes too late. An error with no id is about a request that the server
    /// could not read, and which that is can be told only if there is one.
    fn drop_response(&self, response: &Message) -> ToClient {
        if response.id().is_null() {
            log::say(format!(
                "the server sent an error: {}",
                text::shorten(&response.value()["error"].to_string(), 500)
            ));
            let keys: Vec<String> = self.open.lock().keys().cloned().collect();
            if let [only] = &keys[..] {
                self.fail(
                    only,
                    &Loss::Unanswered("the server sent an error with no id, which is in acs-mcp's log".into()),
                );
            }
        }
        ToClient::Nothing
    }

    fn note_progress(&self, token: &Value) {
        let deadline = Instant::now() + self.gate.proxy.timeout;
        for open in
            self.open.lock().values_mut().flatten().filter(|open| !token.is_null() && open.progress_token == *token)
        {
            open.deadline = open.deadline.map(|_| deadline);
        }
    }

    fn refuse_unreadable(&self, unreadable: &Unreadable) -> ToClient {
        let why = format!("the server sent a message that was refused: {}", unreadable.why);
        log::say(&why);
        match (unreadable.id.is_null(), unreadable.has_method) {
            (true, _) => {}
            (false, true) => return ToClient::Bounce(unreadable.refusal()),
            (false, false) => self.fail(&mcp::id_key(&unreadable.id), &Loss::Unanswered(why)),
        }
        ToClient::Nothing
    }
}

/// A request gets the error that a server would give. A notification can only be dropped.
fn refuse_unknown(message: &Message) -> Option<Message> {
    let why =
        format!("Method not found: acs-mcp cannot judge {:?}, and so refused it", text::shorten(message.method(), 80));
    log::say(&why);
    (message.kind() == Kind::Request).then(|| Message::error(message.id(), METHOD_NOT_FOUND, &why))
}
