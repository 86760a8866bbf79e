//! The checks that keep another site's page from acting through someone's browser.

use acs_config::address::is_loopback;
use acs_core::canonical;
use hyper::http::uri::Authority;
use hyper::{Method, StatusCode};

use crate::failure::Failure;
use crate::request::{MAX_BODY_BYTES, Request};

/// The `Host` that a request names.
pub(crate) fn host(request: &Request<'_>) -> Option<Authority> {
    request.header("host").filter(|host| !host.contains('@'))?.parse().ok()
}

pub(crate) fn names_loopback(host: &Authority) -> bool {
    is_loopback(host.host())
}

/// Lets a request pass that only reads, or a POST from no page but those of `origin`.
pub(crate) fn check_origin(request: &Request<'_>, origin: &str) -> Result<(), Failure> {
    if request.only_reads() {
        return Ok(());
    }
    if request.head.method != Method::POST {
        return Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, "the console takes GET and POST"));
    }
    if request.body.len() > MAX_BODY_BYTES {
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "the form is too large"));
    }
    // A browser names the origin of every POST. Any other client has no one else's cookie to send.
    let is_ours = request.header("origin").is_none_or(|named| named.eq_ignore_ascii_case(origin));
    let is_same_origin = request.header("sec-fetch-site").is_none_or(|site| site == "same-origin");
    if is_ours && is_same_origin {
        return Ok(());
    }
    Err(Failure::new(StatusCode::FORBIDDEN, format!("this form did not come from {origin}")))
}

/// What every form of the session `secret` holds. The secret cannot be worked out from it.
pub(crate) fn csrf_token(secret: &str) -> String {
    canonical::hash_bytes(format!("csrf {secret}").as_bytes())
}

pub(crate) fn check_csrf(request: &Request<'_>, token: &str) -> Result<(), Failure> {
    if request.only_reads() || is_same_secret(&request.field("csrf"), token) {
        return Ok(());
    }
    Err(Failure::new(StatusCode::FORBIDDEN, "this form is of another session; load the page again"))
}

/// Compares hashes, so that the time taken says nothing of the secret.
pub(crate) fn is_same_secret(given: &str, secret: &str) -> bool {
    canonical::hash_bytes(given.as_bytes()) == canonical::hash_bytes(secret.as_bytes())
}
