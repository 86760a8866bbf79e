//! Accepting connections within their limits, and draining them at the end.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use acs_trace::log;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::body::Budget;
use super::routes::{self, Console};
use crate::guardian::Guardian;

/// How long open requests get to finish at shutdown.
pub(super) const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a connection that was just accepted gets to begin its request at shutdown.
const FIRST_REQUEST_GRACE: Duration = Duration::from_millis(100);
/// How long to wait after `accept` fails, as it does when no file descriptor is left.
pub(super) const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// How many connections past the limit are held just long enough to be told so.
const MAX_OVERFLOW: usize = 128;
const OVERFLOW_LIFETIME: Duration = Duration::from_secs(1);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// No connection outlives this, so a client that never reads its answer cannot hold one for ever.
const LIFETIME: Duration = Duration::from_secs(600);

/// One accepted connection.
struct Peer {
    guardian: Arc<Guardian>,
    console: Option<Arc<Console>>,
    budget: Arc<Budget>,
    stopping: watch::Receiver<bool>,
    is_over_limit: bool,
}

pub(super) async fn accept(
    listener: TcpListener,
    guardian: Arc<Guardian>,
    console: Option<Arc<Console>>,
    mut stopping: watch::Receiver<bool>,
) {
    let budget = Arc::new(Budget::new(guardian.settings.max_body_bytes));
    let mut open = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = stopping.changed() => break,
        };
        while open.try_join_next().is_some() {}
        match accepted {
            Ok(_) if open.len() >= guardian.settings.max_connections + MAX_OVERFLOW => {
                guardian.metrics.refusals.increment()
            }
            Ok((stream, _)) => {
                let is_over_limit = open.len() >= guardian.settings.max_connections;
                let peer = Peer {
                    guardian: guardian.clone(),
                    console: console.clone(),
                    budget: budget.clone(),
                    stopping: stopping.clone(),
                    is_over_limit,
                };
                open.spawn(peer.serve(stream));
            }
            Err(error) => {
                log!(WARN, "accept_failed", "{error}");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
    drop(listener);
    if timeout(DRAIN_TIMEOUT, open.join_all()).await.is_err() {
        log!(WARN, "drain_cut_short", "some requests did not finish in time");
    }
}

impl Peer {
    /// A connection that breaks is the client's to notice, so its errors end here.
    async fn serve(self, stream: TcpStream) {
        let _counted = self.guardian.metrics.connection();
        let read_timeout = self.guardian.settings.read_timeout;
        let limit = if self.is_over_limit { OVERFLOW_LIFETIME } else { LIFETIME + read_timeout };
        let exchange = async {
            match self.guardian.certificate.as_ref().map(|certificate| certificate.acceptor()) {
                None => self.speak_http(stream).await,
                Some(tls) => {
                    if let Ok(Ok(secured)) = timeout(read_timeout, tls.accept(stream)).await {
                        self.speak_http(secured).await;
                    }
                }
            }
        };
        drop(timeout(limit, exchange).await);
    }

    async fn speak_http(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let service = service_fn(|request| async {
            let response = if self.is_over_limit {
                routes::too_many_connections(&self.guardian)
            } else {
                routes::route(&self.guardian, self.console.as_deref(), &self.budget, request).await
            };
            Ok::<_, Infallible>(response)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.guardian.settings.read_timeout);
        http.max_header_size(MAX_HEADER_BYTES).keep_alive(!self.is_over_limit).half_close(true).auto_date_header(false);
        // With `half_close`, a client that hangs up does not cancel the step that it has sent.
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        let mut stopping = self.stopping.clone();
        let closing_time = async {
            drop(timeout(LIFETIME, stopping.wait_for(|&stop| stop)).await);
            sleep(FIRST_REQUEST_GRACE).await;
        };
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = closing_time => connection.as_mut().graceful_shutdown(),
        }
        drop(connection.await);
    }
}
