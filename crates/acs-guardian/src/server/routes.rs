//! The HTTP routes. Outside the console, the answer is JSON whatever goes wrong.

use std::sync::Arc;

use acs_config::address::is_loopback;
use acs_core::{ErrorCode, canonical};
use acs_trace::Tracer;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HOST, HeaderValue, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{Method, Request, StatusCode};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::body::Budget;
use crate::console::{self, Access, Pages};
use crate::fleet::server::Reply;
use crate::guardian::Guardian;
use crate::identity;
use crate::metrics::LostSpans;
use crate::operator::{self, Actor, OperatorError};

type Response = hyper::Response<Full<Bytes>>;

const JSON: &str = "application/json";
const FLEET: &str = "/fleet/";

/// The web console, for a Guardian that has one.
pub(super) struct Console {
    pub(super) pages: Pages,
    pub(super) access: Access,
}

pub(super) async fn route(
    guardian: &Arc<Guardian>,
    console: Option<&Console>,
    budget: &Budget,
    request: Request<Incoming>,
) -> Response {
    let (head, source) = request.into_parts();
    let body = match budget.read(source, guardian.settings.read_timeout).await {
        Ok(body) => body,
        Err(error) => {
            guardian.metrics.refusals.increment();
            return refusal(error.status(), &error.to_string());
        }
    };
    let below_console = head.uri.path().strip_prefix(console::PATH);
    if let Some(console) =
        console.filter(|_| below_console.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    {
        return block_in_place(|| (console.pages)(&console.access, &head, &body.bytes)).map(Full::from);
    }
    if guardian.settings.allow_unsigned
        && let Some((status, why)) = from_a_web_page(&head)
    {
        return refusal(status, why);
    }
    let path = head.uri.path();
    match (&head.method, path, path.strip_prefix("/v1/")) {
        // A status of 503 sends a hook to the next replica.
        (&Method::POST, _, _) if guardian.keys.has_lapsed() => {
            refusal(StatusCode::SERVICE_UNAVAILABLE, "the Guardian cannot read its keys file; its log says why")
        }
        (&Method::POST, "/acs", _) => {
            let (status, bytes) = guardian.answer(&body.bytes, &head.headers).await;
            respond(status, JSON, bytes)
        }
        (&Method::POST, _, None) if path.starts_with(FLEET) && !guardian.settings.local => {
            let Reply { status, body, signature } =
                guardian.answer_device(&path[FLEET.len()..], &head.headers, &body.bytes).await;
            let mut response = respond(status, JSON, body);
            if let Some((name, Ok(value))) = signature.map(|(name, value)| (name, value.parse())) {
                response.headers_mut().insert(name, value);
            }
            response
        }
        (&Method::POST, _, Some(name)) => block_in_place(|| operate(guardian, name, &head, &body.bytes)),
        (&Method::GET | &Method::HEAD, "/healthz", _) => block_in_place(|| health(guardian)),
        (&Method::GET | &Method::HEAD, "/readyz", _) => block_in_place(|| readiness(guardian)),
        (&Method::GET | &Method::HEAD, "/metrics", _) => {
            let health = block_in_place(|| guardian.health());
            let lost_spans = LostSpans(guardian.tracer.as_ref().map_or(0, Tracer::lost_spans));
            let text = format!("{}{health}{lost_spans}", guardian.metrics);
            respond(StatusCode::OK, "text/plain; version=0.0.4", text.into())
        }
        (_, "/acs", _) | (_, _, Some(_)) => refusal(StatusCode::METHOD_NOT_ALLOWED, "this route takes POST"),
        _ => refusal(StatusCode::NOT_FOUND, "there is no such route; ACS requests go to POST /acs"),
    }
}

pub(super) fn too_many_connections(guardian: &Guardian) -> Response {
    guardian.metrics.refusals.increment();
    refusal(StatusCode::SERVICE_UNAVAILABLE, "the Guardian is at its limit of connections; retry in a moment")
}

/// With no signature to check, these headers are all that tells a hook from a page in a browser.
fn from_a_web_page(head: &Parts) -> Option<(StatusCode, &'static str)> {
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let media_type = header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim();
    if head.headers.contains_key(ORIGIN) {
        Some((StatusCode::FORBIDDEN, "a request with an Origin header is refused"))
    } else if !header(HOST).parse().is_ok_and(|authority: Authority| is_loopback(authority.host())) {
        Some((StatusCode::FORBIDDEN, "the Host header must name loopback"))
    } else if head.method == Method::POST && !media_type.eq_ignore_ascii_case(JSON) {
        Some((StatusCode::UNSUPPORTED_MEDIA_TYPE, "the Content-Type must be application/json"))
    } else {
        None
    }
}

/// Always 200: a restart would only lose the last good rules and keys.
fn health(guardian: &Guardian) -> Response {
    let health = guardian.health();
    // A problem names a file. That is for its owner, and for the log of a shared Guardian.
    let shown = |problem: Option<String>, vaguely: &str| {
        problem.map(
            |problem| if guardian.settings.local { problem } else { format!("{vaguely}; the Guardian's log says why") },
        )
    };
    let body = json!({
        "status": "ok",
        "version": env!("CARGO_PKG_VERSION"),
        "policy_hash": *guardian.policy.hash(),
        "policy_problem": shown(health.policy_problem, "the policy's files are broken"),
        "keys_problem": shown(health.keys_problem, "a file of keys does not load"),
        "jwks_problem": shown(health.jwks_problem, "the identity provider's keys do not load"),
        "tls_problem": shown(health.tls_problem, "its certificate does not load, or runs out soon"),
        "observing": health.is_observing,
    });
    json_response(StatusCode::OK, &body)
}

fn readiness(guardian: &Guardian) -> Response {
    let (code, status) = if guardian.readiness().is_err() {
        (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable")
    } else if guardian.has_stale_keys() {
        (StatusCode::SERVICE_UNAVAILABLE, "keys_stale")
    } else {
        (StatusCode::OK, "ready")
    };
    json_response(code, &json!({"status": status}))
}

fn operate(guardian: &Guardian, name: &str, head: &Parts, body: &[u8]) -> Response {
    let token = identity::bearer(&head.headers).ok().flatten();
    let holder = token.map(|token| guardian.keys.holder(&canonical::hash_bytes(token.as_bytes()), &guardian.store));
    let outcome = match holder.transpose().map(Option::flatten) {
        Ok(Some(holder)) => operator::dispatch(name, body, &guardian.store, &guardian.keys, &Actor::Holder(holder)),
        Ok(None) => {
            let why = "this needs a reader's, an admin's or an approver's token that has not been revoked; a hook's key will not do";
            return refusal(StatusCode::UNAUTHORIZED, why);
        }
        Err(error) => Err(error.into()),
    };
    let error = match outcome {
        Ok(output) => return json_response(StatusCode::OK, &output),
        Err(error) => error,
    };
    let status = match &error {
        OperatorError::NotFound(_) => StatusCode::NOT_FOUND,
        OperatorError::Forbidden(_) => StatusCode::FORBIDDEN,
        OperatorError::Conflict(_) => StatusCode::CONFLICT,
        OperatorError::Invalid(_) | OperatorError::Remote(_) => StatusCode::BAD_REQUEST,
        OperatorError::Store(error) => {
            guardian.store_failed(error);
            return refusal(StatusCode::SERVICE_UNAVAILABLE, "the Guardian's store is unavailable; its log says why");
        }
    };
    refusal(status, &error.to_string())
}

/// An unsigned JSON-RPC error, which blocks in a client whatever its posture.
fn refusal(status: StatusCode, message: &str) -> Response {
    json_response(status, acs_core::Response::error(&Value::Null, ErrorCode::InvalidRequest, message).as_value())
}

fn json_response(status: StatusCode, body: &Value) -> Response {
    respond(status, JSON, body.to_string().into())
}

fn respond(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Response {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
