//! The OTLP/HTTP output, in the protocol's JSON encoding.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acs_config::{file, host};
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderMap, HeaderValue, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy};

use super::variables::{self, Environment};
use super::{Sink, StartError, Undelivered};
use crate::otlp::Wrapper;

/// OTLP's own default.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_PEM_BYTES: u64 = 4 << 20;
const MAX_REPLY_BYTES: u64 = 64 << 10;

pub(super) struct Endpoint {
    url: Uri,
    headers: HeaderMap,
    agent: Agent,
    wrapper: Wrapper,
}

impl Endpoint {
    pub(super) fn new(url: &str, wrapper: Wrapper, environment: Environment<'_>) -> Result<Self, StartError> {
        let url = traces_url(url).ok_or(StartError::Endpoint)?;
        let mut headers = variables::headers(environment)?;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds statically everywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(root_certificates(environment)?);
        let config = Agent::config_builder()
            .proxy(
                Proxy::try_from_env()
                    .filter(|_| !host::is_loopback(url.host().unwrap_or_default().trim_end_matches('.'))),
            )
            // A redirect would carry the headers, and so a token, to another host.
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT))
            .tls_config(tls.build());
        Ok(Self { url, headers, agent: config.build().into(), wrapper })
    }
}

impl Sink for Endpoint {
    /// Leaves out the user and the query, which may hold a token.
    fn name(&self) -> String {
        let scheme = self.url.scheme_str().unwrap_or_default();
        let authority = self.url.authority().map_or("", |it| it.as_str());
        let place = authority.rsplit('@').next().unwrap_or_default();
        format!("{scheme}://{place}{}", self.url.path())
    }

    fn deliver(&mut self, spans: &[Arc<str>]) -> Result<(), Undelivered> {
        let mut request = self.agent.post(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let sent = request.send(self.wrapper.request(spans));
        let mut reply = sent.map_err(|error| Undelivered::Retry(error.to_string()))?;
        // Only a reply that was read to its end leaves the connection fit for the next batch.
        let _ = (reply.body_mut().with_config().limit(MAX_REPLY_BYTES)).read_to_vec();
        let cause = format!("it answered HTTP {}", reply.status());
        match reply.status().as_u16() {
            200..300 => Ok(()),
            // OTLP allows a retry after these alone.
            429 | 502..=504 => Err(Undelivered::Retry(cause)),
            _ => Err(Undelivered::Refused(cause)),
        }
    }
}

fn traces_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    url.scheme_str().filter(|it| ["http", "https"].contains(it))?;
    url.host().filter(|host| !host.is_empty())?;
    if url.path() == "/" && url.query().is_none() {
        return format!("{url}v1/traces").parse().ok();
    }
    Some(url)
}

fn root_certificates(environment: Environment<'_>) -> Result<RootCerts, StartError> {
    let named = ["OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "OTEL_EXPORTER_OTLP_CERTIFICATE"]
        .into_iter()
        .find_map(|variable| Some((variable, environment(variable).filter(|it| !it.is_empty())?)));
    let Some((variable, path)) = named else {
        return Ok(RootCerts::WebPki);
    };
    let pem = file::read_text(Path::new(&path), MAX_PEM_BYTES).map_err(|_| StartError::Certificate(variable))?;
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    let certificates: Vec<_> = parse_pem(pem.as_bytes()).filter_map(certificate).collect();
    if certificates.is_empty() {
        return Err(StartError::Certificate(variable));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_host_gets_the_standard_path_and_other_text_is_refused() {
        let url = |text| traces_url(text).map(|url| url.to_string());
        assert_eq!(url("http://a:4318").unwrap(), "http://a:4318/v1/traces");
        assert_eq!(url("https://a/own").unwrap(), "https://a/own");
        for text in ["a:4318", "grpc://a", "/v1/traces", "http://", "http://a b"] {
            assert_eq!(url(text), None, "{text}");
        }
    }
}
