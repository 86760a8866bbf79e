//! Who may use a listening proxy.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;

use acs_config::address;
use acs_core::canonical;
use anyhow::{Result, bail, ensure};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{Method, StatusCode};

use crate::credentials::read_secret;
use crate::headers::{self, JSON};
use crate::options::Options;
use crate::proxy::{Proxy, Server};

const SHORTEST_TOKEN: usize = 16;

pub(super) struct Access {
    /// Their names, by the hashes of their tokens. Comparing hashes gives no clue to a token.
    clients: HashMap<String, String>,
    origins: Vec<String>,
    /// Beside `/mcp`, the server's own path works, so that only the address need change in a client's settings.
    other_path: String,
}

/// The status and the reason of a refusal.
pub(super) type Refused = (StatusCode, &'static str);

impl Access {
    pub(super) fn new(options: &Options, address: SocketAddr, proxy: &Proxy) -> Result<Self> {
        let mut clients = HashMap::new();
        for client in &options.client {
            let token = read_secret(Path::new(&client.value))?;
            let is_token = token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_token, "{} must hold one token of at least {SHORTEST_TOKEN} characters", client.value);
            if let Some(other) = clients.insert(canonical::hash_bytes(token.as_bytes()), client.name.clone()) {
                bail!("the clients {other} and {} have the same token", client.name);
            }
        }
        let is_loopback = address.ip().to_canonical().is_loopback();
        if clients.is_empty() && (!is_loopback || !proxy.credentials.is_empty()) {
            bail!("whoever can reach {address} could use the server; admit each client with --client NAME=FILE");
        }
        if !is_loopback && options.tls_cert.is_none() && !options.allow_plain_http {
            bail!(
                "beyond loopback, clients' tokens would travel in clear; use --tls-cert and --tls-key, or --allow-plain-http"
            );
        }
        let other_path = if let Server::Http(upstream) = &proxy.server { upstream.path() } else { "/" };
        Ok(Self { clients, origins: options.allow_origin.clone(), other_path: other_path.to_owned() })
    }

    /// Whether it admits any program on this machine.
    pub(super) fn is_open(&self) -> bool {
        self.clients.is_empty()
    }

    /// The client's name, if clients have names.
    pub(super) fn admit(&self, request: &Parts) -> Result<Option<String>, Refused> {
        let is_single = |name: &HeaderName| {
            [AUTHORIZATION, HOST, ORIGIN, CONTENT_TYPE].contains(name) || name.as_str().starts_with("mcp-")
        };
        if request.headers.keys().any(|name| is_single(name) && request.headers.get_all(name).iter().count() > 1) {
            return Err((StatusCode::BAD_REQUEST, "it repeats a header that may be given only once"));
        }
        let header = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header(HOST).unwrap_or_default();
        let is_local_host = host.parse::<Authority>().is_ok_and(|host| address::is_loopback(host.host()));
        // A web page can have its own name resolve to this machine. It cannot know a token.
        if self.is_open() && !is_local_host {
            return Err((StatusCode::FORBIDDEN, "its Host is not this machine"));
        }
        let is_allowed = |origin: &str| {
            let is_own = is_local_host && origin.split_once("://").is_some_and(|(_, authority)| authority == host);
            is_own || self.origins.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
        };
        if !header(ORIGIN).is_none_or(is_allowed) {
            return Err((StatusCode::FORBIDDEN, "its Origin is not allowed; see --allow-origin"));
        }
        let client = self.client_of(header(AUTHORIZATION).unwrap_or_default());
        if client.is_none() && !self.is_open() {
            return Err((StatusCode::UNAUTHORIZED, "it needs a client's token, as Authorization: Bearer TOKEN"));
        }

        if !["/mcp", "/mcp/", "/", &self.other_path].contains(&request.uri.path()) {
            return Err((StatusCode::NOT_FOUND, "MCP is served at /mcp"));
        }
        match request.method {
            Method::POST if !headers::has_type(&request.headers, JSON) => {
                Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "its Content-Type must be application/json"))
            }
            Method::POST | Method::GET | Method::DELETE => Ok(client),
            _ => Err((StatusCode::METHOD_NOT_ALLOWED, "MCP uses POST, GET and DELETE")),
        }
    }

    fn client_of(&self, authorization: &str) -> Option<String> {
        let (_, token) = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
        self.clients.get(&canonical::hash_bytes(token.trim().as_bytes())).cloned()
    }
}
