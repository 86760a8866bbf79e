//! The OTLP/HTTP output, in the protocol's JSON encoding.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acs_client::Network;
use acs_client::tls::Roots;
use ureq::Agent;
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderMap, HeaderValue, Uri};

use super::variables::{self, Environment};
use super::{Sink, StartError, Undelivered};
use crate::otlp::Wrapper;

/// OTLP's own default.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: u64 = 64 << 10;

pub(super) struct Endpoint {
    url: Uri,
    headers: HeaderMap,
    agent: Agent,
    wrapper: Wrapper,
}

impl Endpoint {
    pub(super) fn new(
        url: &str,
        allow_plain_http: bool,
        wrapper: Wrapper,
        environment: Environment<'_>,
    ) -> Result<Self, StartError> {
        let url = traces_url(url).ok_or(StartError::Endpoint)?;
        let mut headers = variables::headers(environment)?;
        let has_user = url.authority().is_some_and(|authority| authority.as_str().contains('@'));
        let may_hold_token = !headers.is_empty() || has_user || url.query().is_some();
        if may_hold_token && acs_client::is_in_clear(&url) && !allow_plain_http {
            return Err(StartError::InClear);
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let agent = network(environment)?.agent(&url, |config| config.timeout_global(Some(TIMEOUT)))?;
        Ok(Self { url, headers, agent, wrapper })
    }
}

impl Sink for Endpoint {
    /// Leaves out the user and the query, which may hold a token.
    fn name(&self) -> String {
        acs_client::shown_url(&self.url)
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
    let url = acs_client::parse_url(text)?;
    if url.path() == "/" && url.query().is_none() {
        return format!("{url}v1/traces").parse().ok();
    }
    Some(url)
}

fn network(environment: Environment<'_>) -> Result<Network, StartError> {
    let mut network = Network::from_variables(environment);
    let named = ["OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "OTEL_EXPORTER_OTLP_CERTIFICATE"]
        .into_iter()
        .find_map(|variable| Some((variable, environment(variable).filter(|it| !it.is_empty())?)));
    if let Some((variable, path)) = named {
        network.roots = Roots::from_file(Path::new(&path)).map_err(|_| StartError::Certificate(variable))?;
    }
    Ok(network)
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
