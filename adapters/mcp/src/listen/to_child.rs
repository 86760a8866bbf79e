//! Speaks Streamable HTTP for a server that speaks stdio. Each session has a process of its own.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use acs_core::mcp::{self, Kind};
use hyper::header::HeaderValue;
use hyper::{HeaderMap, Method, StatusCode};
use serde_json::json;
use uuid::Uuid;

use super::aliases::{self, Aliased};
use super::sessions::{Session, Sessions, Stream, Visit};
use crate::child::Child;
use crate::events::Event;
use crate::headers::SESSION;
use crate::link::{Asker, Loss, ToServer};
use crate::log;
use crate::message::Message;
use crate::methods::{CANCELLED, INITIALIZE};

const POLL: Duration = Duration::from_millis(100);

pub(super) fn handle(sessions: &Sessions, command: (&Path, &[OsString]), visit: &Visit, mut message: Option<Message>) {
    let responder = &visit.responder;
    let is_opening = message.as_ref().is_some_and(|message| message.method() == INITIALIZE);
    let is_stateless = message.as_ref().is_some_and(|message| message.own_revision().is_some());
    let session = match visit.session_id() {
        None if is_opening => open_session(sessions, visit),
        None if message.is_none() => Err((StatusCode::METHOD_NOT_ALLOWED, "only a session has a stream or an end")),
        None if !is_stateless => Err((StatusCode::BAD_REQUEST, "it names no session; send `initialize` first")),
        _ => sessions.find(visit).ok_or((StatusCode::NOT_FOUND, "its session is not known; open a new one")),
    };
    let session = match session {
        Ok(session) => session,
        Err((status, why)) => return responder.refuse(status, why),
    };
    let is_shared = visit.session_id().is_none() && !is_opening;
    let asker = Arc::new(match &mut message {
        Some(request) if is_shared && request.kind() == Kind::Request => {
            session.names.claim(request, responder.clone())
        }
        // The id that it cites may be another request's.
        Some(notice) if is_shared && notice.method() == CANCELLED => {
            return responder.send_whole(StatusCode::ACCEPTED, None);
        }
        _ => Aliased::plain(responder.clone()),
    });
    match message.map(|message| session.link.to_server(message, asker.clone())) {
        None if visit.method == Method::DELETE => {
            sessions.end(visit);
            responder.send_whole(StatusCode::OK, None);
        }
        None => {
            session.add_stream(Stream::plain(responder));
            responder.send_event(Event::default().with(None));
        }
        Some(ToServer::Forward(message)) => forward(&session, command, &asker, &message),
        Some(ToServer::Answer(response)) => asker.respond(&response),
        Some(ToServer::Nothing) => responder.send_whole(StatusCode::ACCEPTED, None),
    }
}

fn open_session(sessions: &Sessions, visit: &Visit) -> Result<Arc<Session>, (StatusCode, &'static str)> {
    let session = sessions.unlisted(visit);
    let id = HeaderValue::from_str(&Uuid::new_v4().to_string()).expect("a UUID is ASCII");
    if !sessions.list(visit, id.clone(), &session) {
        return Err((StatusCode::SERVICE_UNAVAILABLE, "this client has too many sessions in use"));
    }
    visit.responder.add_headers(HeaderMap::from_iter([(SESSION, id)]));
    Ok(session)
}

/// The server is started for the first message that the gate passes.
fn forward(session: &Arc<Session>, command: (&Path, &[OsString]), asker: &Arc<Aliased>, message: &Message) {
    let responder = &asker.responder;
    let Some(child) = session.child.get_or_init(|| start(session, command)) else {
        session.link.fail(&message.key(), &Loss::NotSent("the server cannot be started".into()));
        return responder.refuse(StatusCode::BAD_GATEWAY, "the server cannot be started");
    };
    if message.kind() != Kind::Request {
        let status = if child.send(message) { StatusCode::ACCEPTED } else { StatusCode::NOT_FOUND };
        return responder.send_whole(status, None);
    }
    let progress_token = message.value().pointer(aliases::TOKEN).cloned().unwrap_or_default();
    session.add_stream(Stream { to: asker.clone(), id: message.id().clone(), progress_token });
    if !child.send(message) || message.own_revision().is_none() {
        return;
    }
    // Since 2026-07-28, a client cancels a request by hanging up.
    while responder.is_open() {
        thread::sleep(POLL);
    }
    if !responder.has_ended() {
        let notice = json!({ "jsonrpc": "2.0", "method": CANCELLED, "params": { "requestId": message.id() } });
        if let ToServer::Forward(notice) =
            session.link.to_server(Message::new(Kind::Notification, notice), responder.clone())
        {
            child.send(&notice);
        }
    }
}

fn start(session: &Arc<Session>, command: (&Path, &[OsString])) -> Option<Arc<Child>> {
    let owner = Arc::downgrade(session);
    let started = Child::start(command, session.link.clone(), move |message| deliver(&owner, message), drop);
    started.inspect_err(|error| log::say(format!("cannot start the server: {error}"))).ok()
}

/// Stdio does not say which request a message belongs to. Progress and subscriptions name theirs. Anything else goes
/// with the latest request that is open, so that it precedes the result, or else on the session's own stream.
fn deliver(session: &Weak<Session>, message: &Message) {
    let Some(session) = session.upgrade() else { return };
    let token = message.value().pointer(aliases::CITED_TOKEN);
    let subscription = message.value().pointer(aliases::CITED_ID);
    let is_meant = |stream: &&Stream| match (token, subscription) {
        (Some(token), _) => stream.progress_token == *token,
        (None, Some(id)) => mcp::id_key(&stream.id) == mcp::id_key(id),
        (None, None) => true,
    };
    let streams = session.streams.lock();
    let open = || streams.iter().filter(|stream| stream.to.responder.is_open());
    let stream = open().filter(is_meant).max_by_key(|stream| !stream.id.is_null());
    match stream.or_else(|| open().rfind(|stream| stream.id.is_null())) {
        Some(Stream { to, .. }) => {
            to.responder.send_event(Event::default().with(to.restored(message).as_ref().or(Some(message))))
        }
        None => log::say(format!("{} was dropped: the client has no stream open for it", message.method())),
    }
}
