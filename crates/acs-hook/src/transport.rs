//! One HTTP POST to one Guardian address, within a time limit.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acs_config::host;
use acs_core::{Failure, FailureClass};
use ureq::http::Uri;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Error, Proxy};

/// Room for a `modify` that sends back all of the largest input.
const MAX_REPLY_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: usize = 16 << 10;
const MAX_PEM_BYTES: u64 = 4 << 20;
/// A request above this size may be cut off by a server's body limit before it is all sent.
const LARGE_REQUEST_BYTES: usize = 64 << 10;

/// How to reach any Guardian.
#[derive(Debug, Default)]
pub(crate) struct Route {
    pub(crate) proxy: Option<Proxy>,
    /// The only certificates to trust, if not the usual public ones.
    pub(crate) trusted: Option<Vec<Certificate<'static>>>,
    /// The value of the `Authorization` header.
    pub(crate) authorization: Option<String>,
}

/// One Guardian address.
#[derive(Debug)]
pub(crate) struct Endpoint {
    uri: Uri,
    agent: OnceCell<Agent>,
}

impl Endpoint {
    /// Takes an `http` or `https` URL.
    pub(crate) fn parse(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let usable =
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty());
        usable.then(|| Self { uri, agent: OnceCell::new() })
    }

    pub(crate) fn host(&self) -> &str {
        self.uri.host().unwrap_or_default()
    }

    pub(crate) fn is_https(&self) -> bool {
        self.uri.scheme_str() == Some("https")
    }

    pub(crate) fn is_loopback(&self) -> bool {
        host::is_loopback(self.host())
    }

    /// Returns the reply's status and body.
    pub(crate) fn post(&self, route: &Route, body: &[u8], limit: Duration) -> Result<(u16, Vec<u8>), Failure> {
        let agent = self.agent.get_or_init(|| self.agent(route));
        let mut request = agent.post(&self.uri).content_type("application/json");
        if let Some(authorization) = &route.authorization {
            request = request.header("authorization", authorization);
        }
        let sent = request.config().timeout_global(Some(limit)).build().send(body);
        let mut reply = sent.map_err(|error| self.failure(&error, body.len(), limit))?;
        let status = reply.status().as_u16();
        match reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec() {
            Ok(bytes) => Ok((status, bytes)),
            // A refusal stays one even if its body never arrives.
            Err(_) if status != 200 => Ok((status, Vec::new())),
            Err(error @ Error::Timeout(_)) => Err(self.failure(&error, 0, limit)),
            // Another replica may be asked, but a Guardian that began to answer was not absent.
            Err(Error::Io(error)) => Err(Failure::blocking(
                FailureClass::Unreachable,
                format!("the reply from {self} was cut short ({error})"),
            )),
            Err(error) => Err(malformed(format!("the reply from {self} is unreadable ({error})"))),
        }
    }

    fn agent(&self, route: &Route) -> Agent {
        let mut config = Agent::config_builder()
            .proxy(route.proxy.clone().filter(|_| !self.is_loopback()))
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("acs-hook/", env!("CARGO_PKG_VERSION")))
            // Headers that only filled the buffer would read as a hang-up, which is an absence.
            .input_buffer_size(MAX_HEADER_BYTES + 1024)
            .output_buffer_size(32 << 10)
            .max_response_header_size(MAX_HEADER_BYTES);
        if self.is_https() || (route.proxy.is_some() && !self.is_loopback()) {
            let roots = route.trusted.as_deref().map_or(RootCerts::WebPki, RootCerts::new_with_certs);
            #[allow(deprecated, reason = "the other provider is a large C library, in a program that starts per call")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider);
            config = config.tls_config(tls.build());
        } else {
            // Without TLS a connection is cheap, and a fresh one cannot have been closed meanwhile.
            config = config.max_idle_connections(0);
        }
        Agent::with_parts(config.build(), DefaultConnector::default(), LiteralsFirst)
    }

    fn failure(&self, error: &Error, request_bytes: usize, limit: Duration) -> Failure {
        let dropped =
            |kind| matches!(kind, ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof);
        match error {
            Error::Timeout(_) => {
                let cause = format!("the Guardian at {self} timed out: no answer within {} ms", limit.as_millis());
                Failure::absent(FailureClass::Timeout, cause)
            }
            // Were this an absence, padding a call would carry it past the gate under "proceed".
            Error::Io(error) if dropped(error.kind()) && request_bytes > LARGE_REQUEST_BYTES => Failure::blocking(
                FailureClass::Unreachable,
                format!(
                    "the Guardian at {self} hung up on a request of {request_bytes} bytes, which may be past its limit"
                ),
            ),
            Error::Protocol(_) | Error::LargeResponseHeader(..) => {
                malformed(format!("the reply from {self} is not valid HTTP ({error})"))
            }
            _ => Failure::absent(FailureClass::Unreachable, format!("the Guardian at {self} is unreachable ({error})")),
        }
    }
}

/// The address without the credentials or the query that a URL may hold.
impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let port = self.uri.port().map(|port| format!(":{port}")).unwrap_or_default();
        write!(f, "{}://{}{port}{}", self.uri.scheme_str().unwrap_or_default(), self.host(), self.uri.path())
    }
}

/// The certificates in a PEM file, of which there must be one at least.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<Certificate<'static>>, String> {
    let pem = crate::state::read(path, MAX_PEM_BYTES).map_err(|error| error.to_string())?;
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem)) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| error.to_string())? {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() { Err("it holds no PEM certificate".to_owned()) } else { Ok(certificates) }
}

fn malformed(cause: String) -> Failure {
    Failure::blocking(FailureClass::MalformedResponse, cause)
}

/// Spares an address literal the thread that `ureq` starts for each lookup with a time limit.
#[derive(Debug)]
struct LiteralsFirst;

impl Resolver for LiteralsFirst {
    fn resolve(
        &self,
        uri: &Uri,
        config: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        let mut addresses = self.empty();
        for address in host::literal_addresses(uri.host().unwrap_or_default()) {
            addresses.push(SocketAddr::new(address, port));
        }
        if addresses.is_empty() { DefaultResolver::default().resolve(uri, config, timeout) } else { Ok(addresses) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_told_by_the_address() {
        let is_loopback = |url| Endpoint::parse(url).unwrap().is_loopback();
        for url in ["http://127.0.0.1:1/acs", "http://127.8.0.1/", "http://[::1]:1/", "https://LocalHost/acs"] {
            assert!(is_loopback(url), "{url}");
        }
        for url in ["http://127.0.0.1.example.com/", "http://localhost@example.com/", "http://192.0.2.1/"] {
            assert!(!is_loopback(url), "{url}");
        }
    }

    #[test]
    fn the_proxy_is_for_every_address_but_loopback() {
        let route = Route { proxy: Proxy::new("http://proxy.example.com").ok(), ..Route::default() };
        let uses_proxy = |url| Endpoint::parse(url).unwrap().agent(&route).config().proxy().is_some();
        assert_eq!(
            ["https://example.com/", "http://example.com/", "https://localhost/"].map(uses_proxy),
            [true, true, false]
        );
    }

    #[test]
    fn only_http_urls_are_endpoints() {
        for url in ["file:///etc/passwd", "ftp://example.com/", "example.com/acs", "http://", ""] {
            assert!(Endpoint::parse(url).is_none(), "{url}");
        }
    }

    #[test]
    fn an_address_is_shown_without_its_secrets() {
        let endpoint = Endpoint::parse("https://user:secret@example.com:8443/acs?token=secret").unwrap();
        assert_eq!(endpoint.to_string(), "https://example.com:8443/acs");
    }
}
