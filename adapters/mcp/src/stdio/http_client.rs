//! Speaks Streamable HTTP to the server for a client that speaks stdio. So it keeps the session, as a client would.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use acs_core::mcp::Kind;
use hyper::header::HeaderValue;
use hyper::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use uuid::Uuid;

use super::output::Output;
use crate::headers::{self, LAST_EVENT, REVISION, SESSION};
use crate::link::{Asker, Link, Loss, ToClient, ToServer};
use crate::log;
use crate::message::Message;
use crate::methods::{INITIALIZE, INITIALIZED};
use crate::proxy::Server;
use crate::upstream::{self, Reply, Upstream};

/// How long the server gets to accept a message that has no response.
const ACCEPT_TIME: Duration = Duration::from_secs(5);
const DELETE_TIME: Duration = Duration::from_secs(1);
/// The wait before a stream is opened again, unless the server names another.
const RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// 409 says that the server has not yet noticed the end of the last stream.
const MAY_PASS: [StatusCode; 2] = [StatusCode::CONFLICT, StatusCode::TOO_MANY_REQUESTS];

pub(super) struct HttpClient {
    link: Arc<Link>,
    output: Arc<Output>,
    session: Mutex<Session>,
}

#[derive(Default)]
struct Session {
    /// Its id and its revision, which go with every request.
    headers: HeaderMap,
    /// The client's `initialize`, and its `notifications/initialized`.
    opening: Vec<Message>,
    /// The server has forgotten it, so the opening goes again before the next message.
    is_lost: bool,
    /// Counts up with each opening, so that what belongs to an earlier one can tell.
    number: u64,
}

/// Where a stream has got to.
#[derive(Default)]
struct Position {
    last_event: Option<HeaderValue>,
    retry: Option<Duration>,
}

/// Takes the response to an opening that the client does not know of.
struct Unheard;

impl Asker for Unheard {
    fn respond(&self, _: &Message) {}
}

impl HttpClient {
    pub(super) fn new(link: Arc<Link>, output: Arc<Output>) -> Arc<Self> {
        Arc::new(Self { link, output, session: Mutex::default() })
    }

    /// Sends a message that the gate has passed. Only what later ones depend on is waited for.
    pub(super) fn send(self: &Arc<Self>, message: Message) {
        match (message.kind(), message.method()) {
            (Kind::Request, INITIALIZE) => {
                self.session.lock().opening = vec![message.clone()];
                self.open_session(&message);
            }
            (Kind::Request, _) => {
                self.reopen_if_lost();
                let client = self.clone();
                thread::spawn(move || client.post(&message));
            }
            (_, INITIALIZED) => {
                self.session.lock().opening.truncate(1);
                self.session.lock().opening.push(message.clone());
                self.post(&message);
                self.listen();
            }
            // Without a session, a request is cancelled by closing its stream, which the link has seen to.
            _ if self.session.lock().opening.is_empty() => {}
            _ => self.post(&message),
        }
    }

    /// Ends the session at the server.
    pub(super) fn stop(&self) {
        let headers = std::mem::take(&mut self.session.lock().headers);
        if headers.contains_key(SESSION) {
            drop(self.upstream().send(Method::DELETE, headers, None, until(DELETE_TIME)));
        }
    }

    fn upstream(&self) -> &Upstream {
        let Server::Http(upstream) = &self.link.gate.proxy.server else { unreachable!("only that has an HTTP client") };
        upstream
    }

    fn open_session(self: &Arc<Self>, initialize: &Message) {
        {
            let mut session = self.session.lock();
            session.headers.clear();
            session.number += 1;
        }
        self.post(initialize);
    }

    /// The opening is sent again, and never a call.
    fn reopen_if_lost(self: &Arc<Self>) {
        let opening =
            Some(self.session.lock()).filter(|session| session.is_lost).map(|session| session.opening.clone());
        for mut message in opening.unwrap_or_default() {
            if message.kind() == Kind::Request {
                message.set("/id", Uuid::new_v4().to_string().into());
            }
            match self.link.to_server(message, Arc::new(Unheard)) {
                ToServer::Forward(message) if message.kind() == Kind::Request => self.open_session(&message),
                ToServer::Forward(message) if !self.session.lock().is_lost => self.send(message),
                _ => return,
            }
        }
    }

    fn post(self: &Arc<Self>, message: &Message) {
        let (mut headers, number) = self.session_headers();
        headers::mirror(&mut headers, message, &self.link.gate.mirrored_arguments(message));
        if message.kind() != Kind::Request {
            if !self.upstream().notify(headers, message, ACCEPT_TIME) {
                log::say("a notification or a response did not reach the server");
            }
            return;
        }
        let key = message.key();
        if let Err(loss) = self.exchange(message, headers, number) {
            self.link.fail(&key, &loss);
        }
    }

    /// Sends a request, and delivers what comes back. It ends well only if the request is no longer open.
    fn exchange(self: &Arc<Self>, request: &Message, headers: HeaderMap, number: u64) -> Result<(), Loss> {
        let key = request.key();
        let had_session = headers.contains_key(SESSION);
        let mut reply = self.upstream().send(Method::POST, headers, Some(request), self.while_open(&key))?;
        if request.method() == INITIALIZE && reply.status.is_success() {
            let mut session = self.session.lock();
            session.headers.extend(reply.headers.get(SESSION).map(|id| (SESSION, id.clone())));
            session.is_lost = false;
        }
        if !reply.is_stream() {
            let body = reply.whole().map_err(|error| upstream::cut_short(&error))?;
            let has_lost_session = reply.has_lost_session(had_session, &body);
            let mut session = self.session.lock();
            session.is_lost |= has_lost_session && session.number == number;
            drop(session);
            let loss = reply.loss(has_lost_session);
            if !matches!(loss, Loss::NotSent(_)) && headers::has_type(&reply.headers, headers::JSON) {
                self.deliver(body);
            }
            return Err(loss);
        }
        let mut position = Position::default();
        loop {
            self.read_stream(&mut reply, &mut position, || !self.link.is_open(&key))?;
            // A server may close a stream on purpose, for the client to resume it. That does not repeat the request.
            let ended = || Loss::Unanswered("the server closed the stream".into());
            if !self.link.is_open(&key) || position.last_event.is_none() {
                return Err(ended());
            }
            thread::sleep(position.retry.unwrap_or(RETRY));
            reply = self.get(&position, self.while_open(&key)).filter(Reply::is_stream).ok_or_else(ended)?;
        }
    }

    /// Keeps open the stream on which the server sends what belongs to no request, if it offers one.
    fn listen(self: &Arc<Self>) {
        let client = self.clone();
        let (_, number) = self.session_headers();
        thread::spawn(move || {
            let mut position = Position::default();
            let mut wait = RETRY;
            while client.session.lock().number == number {
                let owner = client.clone();
                match client.get(&position, move || owner.session.lock().number == number) {
                    Some(mut reply) if reply.is_stream() => {
                        drop(client.read_stream(&mut reply, &mut position, || false));
                        wait = position.retry.unwrap_or(RETRY).max(RETRY / 10);
                    }
                    // It offers none, or not to this session.
                    Some(reply) if !reply.status.is_server_error() && !MAY_PASS.contains(&reply.status) => return,
                    _ => wait = (wait * 2).min(LONGEST_RETRY),
                }
                thread::sleep(wait);
            }
        });
    }

    fn get(&self, position: &Position, is_wanted: impl Fn() -> bool + Send + 'static) -> Option<Reply<'_>> {
        let (mut headers, _) = self.session_headers();
        headers.extend(position.last_event.clone().map(|id| (LAST_EVENT, id)));
        self.upstream().send(Method::GET, headers, None, is_wanted).ok()
    }

    /// Delivers events until the stream ends or breaks, or `is_done`. The error is a message that was too large.
    fn read_stream(
        self: &Arc<Self>,
        reply: &mut Reply<'_>,
        position: &mut Position,
        is_done: impl Fn() -> bool,
    ) -> Result<(), Loss> {
        loop {
            let event = match reply.event() {
                Ok(Some(event)) => event,
                Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => {
                    return Err(upstream::cut_short(&error));
                }
                Ok(None) | Err(_) => return Ok(()),
            };
            position.last_event = event.id.and_then(|id| id.parse().ok()).or(position.last_event.take());
            position.retry = event.retry.map(|ms| Duration::from_millis(ms).min(LONGEST_RETRY)).or(position.retry);
            event.data.into_iter().for_each(|data| self.deliver(data));
            if is_done() {
                reply.finish();
                return Ok(());
            }
        }
    }

    fn deliver(self: &Arc<Self>, bytes: Vec<u8>) {
        match self.link.to_client(bytes) {
            ToClient::Response(response, asker) => {
                // Only the response to `initialize` has this.
                let revision = response.value()["result"]["protocolVersion"].as_str().and_then(|it| it.parse().ok());
                if let Some(revision) = revision {
                    self.session.lock().headers.entry(REVISION).or_insert(revision);
                }
                asker.respond(&response);
            }
            ToClient::Other(message) => self.output.respond(&message),
            ToClient::Bounce(refusal) => self.post(&refusal),
            ToClient::Nothing => {}
        }
    }

    fn session_headers(&self) -> (HeaderMap, u64) {
        let session = self.session.lock();
        (session.headers.clone(), session.number)
    }

    fn while_open(&self, key: &str) -> impl Fn() -> bool + Send + 'static {
        let link = self.link.clone();
        let key = key.to_owned();
        move || link.is_open(&key)
    }
}

fn until(time: Duration) -> impl Fn() -> bool + Send + 'static {
    let deadline = Instant::now() + time;
    move || Instant::now() < deadline
}
