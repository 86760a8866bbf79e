//! One HTTP response, which any thread can write to: a whole message, or a stream of events.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Frame};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Response, StatusCode};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::events::Event;
use crate::headers::{EVENT_STREAM, JSON};
use crate::link::Asker;
use crate::message::{INVALID_REQUEST, MAX_BYTES, Message};

/// A client that leaves this much unread loses its stream.
const MAX_UNREAD_BYTES: usize = 2 * MAX_BYTES;

pub(super) type Body = Either<Full<Bytes>, Stream>;

pub(super) struct Stream {
    chunks: mpsc::UnboundedReceiver<Bytes>,
    unread: Arc<AtomicUsize>,
}

pub(super) struct Responder {
    state: Mutex<State>,
    unread: Arc<AtomicUsize>,
}

enum State {
    /// With the headers so far.
    Unanswered(oneshot::Sender<Response<Body>>, HeaderMap),
    Streaming(mpsc::UnboundedSender<Bytes>),
    Ended,
}

impl Responder {
    pub(super) fn new() -> (Arc<Self>, oneshot::Receiver<Response<Body>>) {
        let (sender, receiver) = oneshot::channel();
        let state = Mutex::new(State::Unanswered(sender, HeaderMap::new()));
        (Arc::new(Self { state, unread: Arc::default() }), receiver)
    }

    pub(super) fn add_headers(&self, more: HeaderMap) {
        if let State::Unanswered(_, headers) = &mut *self.state.lock() {
            headers.extend(more);
        }
    }

    /// Ends the response with `message`. In a stream that has begun, it is the last event.
    pub(super) fn send_whole(&self, status: StatusCode, message: Option<&Message>) {
        match std::mem::replace(&mut *self.state.lock(), State::Ended) {
            State::Unanswered(sender, headers) => drop(sender.send(whole(status, headers, message))),
            State::Streaming(chunks) if message.is_some() => {
                let text = Event::default().with(message);
                self.unread.fetch_add(text.len(), Ordering::Relaxed);
                drop(chunks.send(text.into()));
            }
            State::Streaming(_) | State::Ended => {}
        }
    }

    pub(super) fn refuse(&self, status: StatusCode, why: &str) {
        self.send_whole(status, Some(&refusal_message(why)));
    }

    pub(super) fn begin_stream(&self) {
        let mut state = self.state.lock();
        *state = match std::mem::replace(&mut *state, State::Ended) {
            State::Unanswered(sender, mut headers) => {
                let (chunk_sender, chunks) = mpsc::unbounded_channel();
                headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
                headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform"));
                let mut response = Response::new(Either::Right(Stream { chunks, unread: self.unread.clone() }));
                *response.headers_mut() = headers;
                drop(sender.send(response));
                State::Streaming(chunk_sender)
            }
            begun => begun,
        };
    }

    /// Sends an event's text, and begins the stream if need be.
    pub(super) fn send_event(&self, text: String) {
        self.begin_stream();
        let mut state = self.state.lock();
        let State::Streaming(chunks) = &*state else { return };
        if self.unread.fetch_add(text.len(), Ordering::Relaxed) > MAX_UNREAD_BYTES {
            *state = State::Ended;
        } else {
            drop(chunks.send(text.into()));
        }
    }

    /// Whether the proxy has ended it, as opposed to the client.
    pub(super) fn has_ended(&self) -> bool {
        matches!(*self.state.lock(), State::Ended)
    }

    /// Whether the client still waits for more.
    pub(super) fn is_open(&self) -> bool {
        match &*self.state.lock() {
            State::Unanswered(sender, _) => !sender.is_closed(),
            State::Streaming(chunks) => !chunks.is_closed(),
            State::Ended => false,
        }
    }
}

impl Asker for Responder {
    fn respond(&self, response: &Message) {
        self.send_whole(StatusCode::OK, Some(response));
    }

    fn close(&self) {
        self.send_whole(StatusCode::ACCEPTED, None);
    }
}

impl hyper::body::Body for Stream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let chunk = std::task::ready!(self.chunks.poll_recv(context));
        self.unread.fetch_sub(chunk.as_ref().map_or(0, Bytes::len), Ordering::Relaxed);
        Poll::Ready(chunk.map(|chunk| Ok(Frame::data(chunk))))
    }
}

/// The response to a request that is refused before its message is read.
pub(super) fn refusal(status: StatusCode, why: &str) -> Response<Body> {
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")));
    whole(status, challenge.into_iter().collect(), Some(&refusal_message(why)))
}

fn refusal_message(why: &str) -> Message {
    Message::error(&Value::Null, INVALID_REQUEST, &format!("acs-mcp refused this request: {why}"))
}

fn whole(status: StatusCode, mut headers: HeaderMap, message: Option<&Message>) -> Response<Body> {
    headers.extend(message.map(|_| (CONTENT_TYPE, HeaderValue::from_static(JSON))));
    let body = message.map(|message| Bytes::from(message.text().to_owned())).unwrap_or_default();
    let mut response = Response::new(Either::Left(Full::new(body)));
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}
