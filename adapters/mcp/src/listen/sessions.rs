//! The sessions of a listening proxy. Each belongs to the client that opened it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::{Duration, Instant};

use hyper::header::HeaderValue;
use hyper::{HeaderMap, Method};
use parking_lot::Mutex;
use serde_json::Value;

use super::aliases::{Aliased, UsedNames};
use super::response::Responder;
use crate::child::Child;
use crate::gate::Gate;
use crate::headers::SESSION;
use crate::link::{Link, Loss};
use crate::message::Message;
use crate::proxy::{Proxy, Server};

/// For one client. At the limit, its session that has been idle for longest makes room.
const MAX_SESSIONS: usize = 256;
/// The same where each session has a server's process of its own.
const MAX_PROCESSES: usize = 32;
const MAX_IDLE: Duration = Duration::from_secs(60 * 60);
const CANCEL_TIME: Duration = Duration::from_secs(5);

/// One HTTP request that was admitted.
pub(super) struct Visit {
    pub(super) client: Option<String>,
    pub(super) method: Method,
    pub(super) headers: HeaderMap,
    pub(super) responder: Arc<Responder>,
}

pub(super) struct Sessions {
    proxy: Arc<Proxy>,
    /// By the client, and the id. What a client sends without a session shares the one that has no id.
    all: Mutex<HashMap<Key, Arc<Session>>>,
    /// Every link that is in use, those of single requests too.
    links: Mutex<Vec<Weak<Link>>>,
}

type Key = (Option<String>, Option<HeaderValue>);

pub(super) struct Session {
    pub(super) link: Arc<Link>,
    /// Its own process, if the server speaks stdio.
    pub(super) child: OnceLock<Option<Arc<Child>>>,
    /// The responses that are still being written, oldest first.
    pub(super) streams: Mutex<Vec<Stream>>,
    pub(super) names: UsedNames,
    used: Mutex<Instant>,
}

pub(super) struct Stream {
    pub(super) to: Arc<Aliased>,
    /// The id of the request that it answers; null for a GET.
    pub(super) id: Value,
    pub(super) progress_token: Value,
}

impl Stream {
    /// One that answers no request of a stdio server.
    pub(super) fn plain(responder: &Arc<Responder>) -> Self {
        Self { to: Arc::new(Aliased::plain(responder.clone())), id: Value::Null, progress_token: Value::Null }
    }
}

impl Visit {
    pub(super) fn session_id(&self) -> Option<&HeaderValue> {
        self.headers.get(SESSION)
    }
}

impl Sessions {
    pub(super) fn new(proxy: Arc<Proxy>) -> Self {
        Self { proxy, all: Mutex::default(), links: Mutex::default() }
    }

    /// A session that has no id yet.
    pub(super) fn unlisted(&self, visit: &Visit) -> Arc<Session> {
        let link = Link::new(Gate::new(&self.proxy, visit.client.as_deref()));
        self.watch(&link);
        Arc::new(Session {
            link,
            child: OnceLock::new(),
            streams: Mutex::default(),
            names: UsedNames::default(),
            used: Mutex::new(Instant::now()),
        })
    }

    /// Has the requests of `link` time out.
    pub(super) fn watch(&self, link: &Arc<Link>) {
        self.links.lock().push(Arc::downgrade(link));
    }

    /// Lists a session under `id`. Returns false if the client has too many, and all are in use.
    pub(super) fn list(&self, visit: &Visit, id: HeaderValue, session: &Arc<Session>) -> bool {
        let most = if matches!(self.proxy.server, Server::Http(_)) { MAX_SESSIONS } else { MAX_PROCESSES };
        let mut all = self.all.lock();
        let own: Vec<_> = all.iter().filter(|((client, id), _)| *client == visit.client && id.is_some()).collect();
        let mut evicted = None;
        if own.len() >= most {
            let idle = own.into_iter().filter(|(_, session)| session.link.is_idle());
            let oldest = idle.min_by_key(|(_, session)| (session.has_streams(), *session.used.lock()));
            let Some(key) = oldest.map(|(key, _)| key.clone()) else { return false };
            evicted = all.remove(&key);
        }
        let replaced = all.insert((visit.client.clone(), Some(id)), session.clone());
        drop(all);
        evicted.into_iter().chain(replaced).for_each(|session| session.end());
        true
    }

    /// The session that a request names, or with no name the client's shared one. Another client's is not found.
    pub(super) fn find(&self, visit: &Visit) -> Option<Arc<Session>> {
        let key = (visit.client.clone(), visit.session_id().cloned());
        let mut all = self.all.lock();
        if key.1.is_none() && all.get(&key).is_none_or(|shared| shared.has_lost_child()) {
            all.insert(key.clone(), self.unlisted(visit));
        }
        let session = all.get(&key).filter(|session| !session.has_lost_child())?;
        *session.used.lock() = Instant::now();
        Some(session.clone())
    }

    pub(super) fn end(&self, visit: &Visit) {
        let session = self.all.lock().remove(&(visit.client.clone(), visit.session_id().cloned()));
        session.inspect(|session| session.end());
    }

    pub(super) fn end_all(&self) {
        self.links().iter().for_each(|link| link.fail_all(&Loss::Unanswered("the proxy was stopped".into())));
        let all = std::mem::take(&mut *self.all.lock());
        all.values().for_each(|session| session.end());
    }

    /// Gives up the requests whose time is up, and ends the sessions that are over.
    pub(super) fn expire(&self) {
        let sessions: Vec<_> = self.all.lock().iter().map(|((_, id), session)| (id.clone(), session.clone())).collect();
        for (id, session) in sessions {
            session.link.expire().into_iter().for_each(|cancellation| self.cancel(&session, id.clone(), cancellation));
        }
        // Without a session, closing a request's stream is what cancels it.
        self.links().iter().for_each(|link| drop(link.expire()));
        let is_over = |session: &Session| {
            let is_idle = session.used.lock().elapsed() > MAX_IDLE && session.link.is_idle() && !session.has_streams();
            is_idle || session.has_lost_child()
        };
        let over: Vec<_> = self.all.lock().extract_if(|_, session| is_over(session)).collect();
        over.iter().for_each(|(_, session)| session.end());
    }

    fn cancel(&self, session: &Session, id: Option<HeaderValue>, cancellation: Message) {
        if let Some(child) = session.running_child() {
            child.send(&cancellation);
        } else if let Some(id) = id {
            let proxy = self.proxy.clone();
            thread::spawn(move || {
                if let Server::Http(upstream) = &proxy.server {
                    upstream.notify(HeaderMap::from_iter([(SESSION, id)]), &cancellation, CANCEL_TIME);
                }
            });
        }
    }

    fn links(&self) -> Vec<Arc<Link>> {
        let mut links = self.links.lock();
        links.retain(|link| link.strong_count() > 0);
        links.iter().filter_map(Weak::upgrade).collect()
    }
}

impl Session {
    pub(super) fn running_child(&self) -> Option<&Arc<Child>> {
        self.child.get()?.as_ref().filter(|child| child.is_running())
    }

    pub(super) fn add_stream(&self, stream: Stream) {
        let mut streams = self.streams.lock();
        streams.retain(|stream| stream.to.responder.is_open());
        streams.push(stream);
    }

    pub(super) fn end(&self) {
        self.link.fail_all(&Loss::Unanswered("its session has ended".into()));
        self.running_child().inspect(|child| child.stop());
        // Another thread may be about to answer a request, and a 404 would tell its client to send it again.
        let streams = std::mem::take(&mut *self.streams.lock());
        streams
            .iter()
            .filter(|stream| stream.id.is_null())
            .for_each(|stream| stream.to.responder.send_whole(hyper::StatusCode::NOT_FOUND, None));
        self.link.gate.end();
    }

    fn has_streams(&self) -> bool {
        self.streams.lock().iter().any(|stream| stream.to.responder.is_open())
    }

    fn has_lost_child(&self) -> bool {
        self.child.get().is_some() && self.running_child().is_none()
    }
}
