//! Relays an HTTP request to an HTTP server. The session, the statuses and the streams are the server's own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_core::mcp::Kind;
use hyper::header::{self, HeaderName};
use hyper::{HeaderMap, Method, StatusCode};

use super::sessions::{Session, Sessions, Stream, Visit};
use crate::events::Event;
use crate::headers::{self, JSON, LAST_EVENT, REVISION, SESSION};
use crate::link::{Asker, Link, Loss, ToClient, ToServer};
use crate::message::Message;
use crate::methods::INITIALIZE;
use crate::upstream::{self, Reply, Upstream};

/// How long the server gets to accept a message that has no response.
const ACCEPT_TIME: Duration = Duration::from_secs(30);

struct Relay<'a> {
    sessions: &'a Sessions,
    upstream: &'a Upstream,
    visit: &'a Visit,
    session: Arc<Session>,
    link: Arc<Link>,
    /// The headers that go on to the server.
    headers: HeaderMap,
}

/// `is_open` says that the proxy admits anyone, so that an `Authorization` header is the server's to check.
pub(super) fn handle(sessions: &Sessions, upstream: &Upstream, visit: &Visit, message: Option<Message>, is_open: bool) {
    let is_opening =
        visit.session_id().is_none() && message.as_ref().is_some_and(|message| message.method() == INITIALIZE);
    let session = if is_opening { Some(sessions.unlisted(visit)) } else { sessions.find(visit) };
    let Some(session) = session else {
        return visit.responder.refuse(StatusCode::NOT_FOUND, "its session is not known; open a new one");
    };
    let mut link = session.link.clone();
    if visit.session_id().is_none() && !is_opening {
        // Without a session, ids mean something only within one request.
        link = Link::new(link.gate.clone());
        sessions.watch(&link);
    }
    let is_passed_on = |name: &HeaderName| {
        name.as_str().starts_with("mcp-")
            || [header::ACCEPT, LAST_EVENT].contains(name)
            || (is_open && name == header::AUTHORIZATION)
    };
    let headers = visit.headers.iter().filter(|(name, _)| is_passed_on(name));
    let headers = headers.map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut relay = Relay { sessions, upstream, visit, session, link, headers };
    match message.map(|message| relay.link.to_server(message, visit.responder.clone())) {
        None => relay.forward(None),
        Some(ToServer::Forward(message)) => {
            let arguments = relay.link.gate.mirrored_arguments(&message);
            if message.is_changed() || !arguments.is_empty() {
                headers::mirror(&mut relay.headers, &message, &arguments);
            }
            relay.forward(Some(&message));
        }
        Some(ToServer::Answer(response)) => visit.responder.respond(&response),
        Some(ToServer::Nothing) => visit.responder.send_whole(StatusCode::ACCEPTED, None),
    }
}

impl Relay<'_> {
    fn forward(&self, message: Option<&Message>) {
        let request = message.filter(|message| message.kind() == Kind::Request);
        let key = request.map(Message::key);
        let sent =
            self.upstream.send(self.visit.method.clone(), self.headers.clone(), message, self.is_wanted(key.clone()));
        let outcome = sent.and_then(|mut reply| {
            self.pass_headers(&reply, request)?;
            if reply.is_stream() {
                self.relay_stream(&mut reply, key.as_deref())
            } else {
                self.relay_whole(&mut reply, key.as_deref())
            }
        });
        if self.visit.method == Method::DELETE && self.visit.session_id().is_some() {
            self.sessions.end(self.visit);
        }
        let responder = &self.visit.responder;
        match (outcome, key) {
            (Err(loss), Some(key)) => self.link.fail(&key, if responder.is_open() { &loss } else { &Loss::Cancelled }),
            (Err(_), None) => return responder.refuse(StatusCode::BAD_GATEWAY, "the server did not answer"),
            (Ok(()), _) => {}
        }
        // A request that has timed out gets its error from the thread that noticed.
        if request.is_none_or(|request| self.link.is_open(&request.key())) {
            responder.send_whole(StatusCode::ACCEPTED, None);
        }
    }

    fn is_wanted(&self, key: Option<String>) -> impl Fn() -> bool + Send + 'static {
        let link = self.link.clone();
        let responder = self.visit.responder.clone();
        let deadline = (self.visit.method != Method::GET).then(|| Instant::now() + ACCEPT_TIME);
        move || match &key {
            _ if !responder.is_open() => false,
            Some(key) => link.is_open(key),
            None => deadline.is_none_or(|deadline| Instant::now() < deadline),
        }
    }

    /// Passes on the few headers that a client needs, and lists the session that the server has opened.
    fn pass_headers(&self, reply: &Reply<'_>, request: Option<&Message>) -> Result<(), Loss> {
        let credentials = &self.link.gate.proxy.credentials;
        let mut passed = HeaderMap::new();
        for name in [SESSION, REVISION, header::WWW_AUTHENTICATE, header::RETRY_AFTER, header::ALLOW] {
            let is_clean = |text: &str| credentials.scrub(text) == text;
            let value = reply.headers.get(&name).filter(|value| value.to_str().is_ok_and(is_clean));
            passed.extend(value.map(|value| (name, value.clone())));
        }
        let is_opening =
            request.is_some_and(|request| request.method() == INITIALIZE) && self.visit.session_id().is_none();
        if let Some(id) = passed.get(SESSION).filter(|_| is_opening)
            && !self.sessions.list(self.visit, id.clone(), &self.session)
        {
            return Err(Loss::Unanswered("this client has too many sessions in use".into()));
        }
        self.visit.responder.add_headers(passed);
        Ok(())
    }

    fn relay_whole(&self, reply: &mut Reply<'_>, key: Option<&str>) -> Result<(), Loss> {
        let responder = &self.visit.responder;
        let body = reply.whole().map_err(|error| upstream::cut_short(&error))?;
        let has_lost_session = reply.has_lost_session(self.visit.session_id().is_some(), &body);
        let loss = reply.loss(has_lost_session);
        let is_refused = matches!(loss, Loss::NotSent(_));
        if key.is_some()
            && !is_refused
            && headers::has_type(&reply.headers, JSON)
            && let ToClient::Response(response, _) = self.link.to_client(body)
        {
            responder.send_whole(reply.status, Some(&response));
            return key.filter(|key| self.link.is_open(key)).map_or(Ok(()), |_| Err(loss));
        }
        if reply.status.is_success() && key.is_none() {
            responder.send_whole(reply.status, None);
        } else if reply.status.is_client_error() {
            // A client goes by this status: it signs in after 401, and opens a new session after 404.
            key.inspect(|key| {
                self.link.fail_with(key, &loss, |response| responder.send_whole(reply.status, Some(response)))
            });
            responder.refuse(reply.status, &format!("the server answered HTTP {}", reply.status));
        } else {
            return Err(loss);
        }
        if has_lost_session {
            self.sessions.end(self.visit);
        }
        Ok(())
    }

    fn relay_stream(&self, reply: &mut Reply<'_>, key: Option<&str>) -> Result<(), Loss> {
        let responder = &self.visit.responder;
        responder.begin_stream();
        self.session.add_stream(Stream::plain(responder));
        let mut is_resumable = false;
        loop {
            let mut event = match reply.event() {
                Ok(Some(event)) => event,
                Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => {
                    return Err(upstream::cut_short(&error));
                }
                // The client can fetch the rest with a GET, and the request stays open for that.
                Ok(None) if is_resumable && self.visit.session_id().is_some() => return Ok(()),
                Err(_) if is_resumable && self.visit.session_id().is_some() && !responder.is_open() => return Ok(()),
                Ok(None) | Err(_) if key.is_none() => return Ok(()),
                Ok(None) | Err(_) => return Err(Loss::Unanswered("the server closed the stream".into())),
            };
            event.id.take_if(|id| self.link.gate.proxy.credentials.scrub(id) != id.as_str());
            is_resumable |= event.id.is_some();
            let message = event.data.take().and_then(|data| self.judged(data));
            responder.send_event(Event::with(&event, message.as_ref()));
            if message.is_some_and(|message| message.kind() == Kind::Response && Some(&*message.key()) == key) {
                responder.send_whole(StatusCode::OK, None);
                reply.finish();
                return Ok(());
            }
        }
    }

    fn judged(&self, data: Vec<u8>) -> Option<Message> {
        match self.link.to_client(data) {
            ToClient::Response(message, _) | ToClient::Other(message) => Some(message),
            ToClient::Bounce(refusal) => {
                let mut headers = self.headers.clone();
                headers.remove(header::ACCEPT);
                self.upstream.notify(headers, &refusal, ACCEPT_TIME);
                None
            }
            ToClient::Nothing => None,
        }
    }
}
