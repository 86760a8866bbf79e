//! A small HTTP server for one person's browser.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::StatusCode;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::Semaphore;
use tokio::{runtime, task, time};

use crate::failure::Failure;
use crate::request::{MAX_BODY_BYTES, Request};
use crate::response::Response;

const READ_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 128;
/// Trying a deep shell command recurses.
const STACK_BYTES: usize = 16 << 20;

type Answer = Arc<dyn Fn(&Request<'_>) -> Response + Send + Sync>;

/// Serves until the process ends.
pub(crate) fn serve(listener: TcpListener, answer: Answer) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = runtime::Builder::new_current_thread().thread_stack_size(STACK_BYTES).enable_all().build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            // A client that gave up before it was accepted is no reason to stop.
            let Ok((stream, _)) = listener.accept().await else { continue };
            let answer = answer.clone();
            tokio::spawn(async move {
                let service = service_fn(|request| respond(request, answer.clone()));
                let mut http = http1::Builder::new();
                http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
                // A connection that breaks is the browser's to notice.
                let _ = http.serve_connection(TokioIo::new(stream), service).await;
                drop(place);
            });
        }
        Ok(())
    })
}

async fn respond(
    request: hyper::Request<Incoming>,
    answer: Answer,
) -> Result<hyper::Response<Full<Bytes>>, Infallible> {
    let (head, source) = request.into_parts();
    let response = match time::timeout(READ_TIMEOUT, Limited::new(source, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => {
            let answered = task::spawn_blocking(move || answer(&Request { head: &head, body: &body.to_bytes() })).await;
            answered.unwrap_or_else(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error).page("", None))
        }
        _ => Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "the form is too large, or did not arrive").page("", None),
    };
    Ok(response.map(Full::from))
}
