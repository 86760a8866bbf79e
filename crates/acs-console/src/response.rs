//! Responses. Each has the headers that keep a page from running anything, being framed or being stored.

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue, LOCATION};

pub(crate) type Response = hyper::Response<Vec<u8>>;

pub(crate) const HTML: &str = "text/html; charset=utf-8";
const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // Under `no-referrer`, a browser would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(crate) fn new(status: StatusCode, content_type: &'static str, body: impl Into<Vec<u8>>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.extend(HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))));
    response
}

pub(crate) fn page(template: &impl askama::Template) -> Response {
    new(StatusCode::OK, HTML, template.render().expect("writing to a string cannot fail"))
}

/// Sends the browser to `path`, with a GET.
pub(crate) fn redirect(path: &str) -> Response {
    with_header(new(StatusCode::SEE_OTHER, HTML, ""), LOCATION, path)
}

/// A value that no header can hold is left out.
pub(crate) fn with_header(mut response: Response, name: HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
    response
}

/// The style sheet, the script or the icon, which need no sign-in.
pub(crate) fn asset(path: &str) -> Option<Response> {
    let (content_type, text) = match path {
        "/assets/console.css" => ("text/css; charset=utf-8", include_str!("../assets/console.css")),
        "/assets/console.js" => ("text/javascript; charset=utf-8", include_str!("../assets/console.js")),
        "/assets/icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        _ => return None,
    };
    Some(new(StatusCode::OK, content_type, text))
}
