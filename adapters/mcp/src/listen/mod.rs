//! Serves Streamable HTTP to many clients.
//!
//! `access` says who may come in, and `sessions` keeps their links. A request then goes on to an HTTP server in
//! `to_http`, or to a stdio server in `to_child`. Both answer through a `response`.

mod access;
mod aliases;
mod response;
mod sessions;
mod to_child;
mod to_http;

use std::convert::Infallible;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use acs_client::tls;
use acs_config::os;
use anyhow::{Context, Result};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use self::access::Access;
use self::response::{Body, Responder, refusal};
use self::sessions::{Sessions, Visit};
use crate::headers;
use crate::message::{HEADER_MISMATCH, MAX_BYTES, Message, Unreadable};
use crate::options::Options;
use crate::proxy::{Proxy, Server};

/// Each may hold a thread.
const MAX_CONNECTIONS: usize = 1024;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// For a TLS handshake, for a request's head, and again for its body.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(200);

struct Listener {
    proxy: Arc<Proxy>,
    access: Access,
    sessions: Sessions,
    tls: Option<TlsAcceptor>,
}

pub(crate) fn run(proxy: Arc<Proxy>, address: &str, options: &Options) -> Result<ExitCode> {
    let socket = std::net::TcpListener::bind(address).with_context(|| format!("cannot listen at {address}"))?;
    let local = socket.local_addr()?;
    let access = Access::new(options, local, &proxy)?;
    let identity = options.tls_cert.as_ref().zip(options.tls_key.as_ref());
    let tls = identity.map(|(chain, key)| tls::server_config(chain, key)).transpose()?.map(TlsAcceptor::from);
    let listener = Arc::new(Listener { sessions: Sessions::new(proxy.clone()), proxy, access, tls });
    os::allow_open_files(4 * MAX_CONNECTIONS as u64);

    let ticking = listener.clone();
    thread::spawn(move || {
        loop {
            thread::sleep(TICK);
            ticking.sessions.expire();
        }
    });
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2 * MAX_CONNECTIONS).build()?;
    runtime.block_on(async {
        let stop = os::stop_signal().context("cannot catch signals")?;
        socket.set_nonblocking(true)?;
        let socket = TcpListener::from_std(socket)?;
        let scheme = if listener.tls.is_some() { "https" } else { "http" };
        // No one need be reading.
        let _ = writeln!(io::stdout(), "acs-mcp listening at {scheme}://{local}/mcp");
        tokio::select! { () = accept(socket, &listener) => {}, () = stop => {} }
        anyhow::Ok(())
    })?;
    listener.sessions.end_all();
    runtime.shutdown_background();
    Ok(ExitCode::SUCCESS)
}

/// Past the limit, a new connection waits in the system's queue.
async fn accept(socket: TcpListener, listener: &Arc<Listener>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = socket.accept().await else {
            tokio::time::sleep(TICK).await;
            continue;
        };
        let listener = listener.clone();
        tokio::spawn(async move {
            listener.serve(stream).await;
            drop(place);
        });
    }
}

impl Listener {
    /// A connection that breaks is the client's to notice, so its errors end here.
    async fn serve(self: Arc<Self>, stream: TcpStream) {
        drop(stream.set_nodelay(true));
        match &self.tls {
            None => self.speak_http(stream).await,
            Some(tls) => {
                if let Ok(Ok(secured)) = timeout(READ_TIMEOUT, tls.accept(stream)).await {
                    self.speak_http(secured).await;
                }
            }
        }
    }

    async fn speak_http(self: &Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_header_size(MAX_HEADER_BYTES);
        drop(http.serve_connection(TokioIo::new(stream), service).await);
    }

    async fn answer(self: &Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let client = match self.access.admit(&head) {
            Ok(client) => client,
            Err((status, why)) => return refusal(status, why),
        };
        let bytes = match timeout(READ_TIMEOUT, Limited::new(body, MAX_BYTES).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(_)) => return refusal(StatusCode::PAYLOAD_TOO_LARGE, &Unreadable::too_large().why),
            Err(_) => return refusal(StatusCode::REQUEST_TIMEOUT, "its body did not arrive in time"),
        };
        let (responder, response) = Responder::new();
        let listener = self.clone();
        tokio::task::spawn_blocking(move || {
            let message = (head.method == Method::POST).then(|| Message::parse(bytes.into()));
            match message.transpose() {
                Ok(message) => {
                    listener.handle(Visit { client, method: head.method, headers: head.headers, responder }, message)
                }
                Err(unreadable) => responder.send_whole(StatusCode::BAD_REQUEST, Some(&unreadable.refusal())),
            }
        });
        response
            .await
            .unwrap_or_else(|_| refusal(StatusCode::INTERNAL_SERVER_ERROR, "the proxy failed, which is a bug"))
    }

    fn handle(&self, visit: Visit, message: Option<Message>) {
        if let Some(message) = &message
            && let Some(name) = headers::mismatch(&visit.headers, message)
        {
            let error =
                Message::error(message.id(), HEADER_MISMATCH, &format!("The header {name} does not match the body"));
            return visit.responder.send_whole(StatusCode::BAD_REQUEST, Some(&error));
        }
        match &self.proxy.server {
            Server::Http(upstream) => to_http::handle(&self.sessions, upstream, &visit, message, self.access.is_open()),
            Server::Command { supervisor, words } => {
                to_child::handle(&self.sessions, (supervisor, words), &visit, message)
            }
        }
    }
}
