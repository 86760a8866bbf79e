//! The OTLP/HTTP output, in the protocol's JSON encoding.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use acs_client::tls::Roots;
use acs_client::{Network, Variables};
use serde_json::Value;
use ureq::Agent;
use ureq::http::header::{CONTENT_TYPE, RETRY_AFTER};
use ureq::http::{HeaderMap, HeaderValue, Uri};

use super::error::StartError;
use super::sink::{Sink, Undelivered};
use super::variables::{self, Address};
use crate::log;
use crate::otlp::Wrapper;

/// OTLP's own default.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: u64 = 64 << 10;
const MAX_MESSAGE_CHARS: usize = 300;

pub(super) struct Endpoint {
    url: Uri,
    headers: HeaderMap,
    agent: Agent,
    wrapper: Wrapper,
    /// A collector repeats its warning with every answer, and once is enough for the log.
    has_warned: bool,
}

impl Endpoint {
    pub(super) fn new(
        address: &Address,
        allow_plain_http: bool,
        wrapper: Wrapper,
        environment: Variables<'_>,
    ) -> Result<Self, StartError> {
        let url = match address {
            Address::Configured(url) => traces_url(url).ok_or(StartError::Endpoint("the OpenTelemetry endpoint"))?,
            Address::Standard { variable, url } => acs_client::parse_url(url).ok_or(StartError::Endpoint(variable))?,
        };
        let mut headers = variables::headers(environment)?;
        let has_user = url.authority().is_some_and(|authority| authority.as_str().contains('@'));
        let may_hold_token = !headers.is_empty() || has_user || url.query().is_some();
        if may_hold_token && acs_client::is_in_clear(&url) && !allow_plain_http {
            return Err(StartError::InClear);
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let agent = network(environment)?.agent(&url, |config| config.timeout_global(Some(TIMEOUT)))?;
        Ok(Self { url, headers, agent, wrapper, has_warned: false })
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
        let mut reply = sent.map_err(|error| Undelivered::retry(&error))?;
        // Only a reply that was read to its end leaves the connection fit for the next batch.
        let body = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().unwrap_or_default();
        let cause = format!("it answered HTTP {}", reply.status());
        match reply.status().as_u16() {
            200..300 => match partial_success(&body, spans.len()) {
                Some(Undelivered::Refused { cause, count: 0 }) => {
                    if !std::mem::replace(&mut self.has_warned, true) {
                        log!(WARN, "trace_export_warning", "trace export to {} got a warning: {cause}", self.name());
                    }
                    Ok(())
                }
                partial => partial.map_or(Ok(()), Err),
            },
            // OTLP allows a retry after these alone.
            429 | 502..=504 => Err(Undelivered::Retry { cause, wait: retry_after(reply.headers()) }),
            _ => Err(Undelivered::Refused { cause, count: spans.len() }),
        }
    }
}

/// Reads `{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "too old"}}`. OTLP forbids a retry after it.
/// With a message and no count it is a warning, which is passed on too.
fn partial_success(body: &[u8], sent: usize) -> Option<Undelivered> {
    let reply: Value = serde_json::from_slice(body).ok()?;
    // Protobuf's JSON form lets a sender use either name of a field, and write a 64-bit number as text.
    let field = |object: &Value, names: [&str; 2]| names.iter().find_map(|name| object.get(name)).cloned();
    let partial = field(&reply, ["partialSuccess", "partial_success"])?;
    let count = match field(&partial, ["rejectedSpans", "rejected_spans"]) {
        Some(Value::String(digits)) => digits.parse().ok(),
        Some(number) => serde_json::from_value(number).ok(),
        None => None,
    };
    let count = count.unwrap_or(0).min(sent);
    let message = field(&partial, ["errorMessage", "error_message"]).unwrap_or_default();
    let message: String = message.as_str().unwrap_or_default().chars().take(MAX_MESSAGE_CHARS).collect();
    if count == 0 && message.is_empty() {
        return None;
    }
    // The quotes of `{:?}` escape whatever a terminal would obey.
    let cause = format!("it rejected {count} of {sent} spans, saying {message:?}");
    Some(Undelivered::Refused { cause, count })
}

/// Reads `Retry-After: 30` or `Retry-After: Wed, 30 Dec 2026 07:28:00 GMT`.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

fn traces_url(text: &str) -> Option<Uri> {
    let url = acs_client::parse_url(text)?;
    if url.path() == "/" && url.query().is_none() {
        return format!("{url}v1/traces").parse().ok();
    }
    Some(url)
}

fn network(environment: Variables<'_>) -> Result<Network, StartError> {
    let mut network = Network::from_variables(environment);
    let variables = ["OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "OTEL_EXPORTER_OTLP_CERTIFICATE"];
    let named = variables::for_traces(environment, variables);
    if let Some((variable, path)) = named {
        network.roots = Roots::from_file(Path::new(&path)).map_err(|_| StartError::Certificate(variable))?;
    }
    Ok(network)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |text: &str| retry_after(&HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]));
        assert_eq!(wait("30"), Some(Duration::from_secs(30)));
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(wait(&in_an_hour).is_some_and(|wait| (3000..=3600).contains(&wait.as_secs())));
        for text in ["Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon"] {
            assert_eq!(wait(text), None, "{text}");
        }
    }

    #[test]
    fn a_partial_success_is_read_in_each_of_its_spellings() {
        let rejected = |body: &str| match partial_success(body.as_bytes(), 5) {
            Some(Undelivered::Refused { count, .. }) => Some(count),
            _ => None,
        };
        assert_eq!(rejected(r#"{"partialSuccess": {"rejectedSpans": "2"}}"#), Some(2));
        assert_eq!(rejected(r#"{"partial_success": {"rejected_spans": 99}}"#), Some(5));
        assert_eq!(rejected(r#"{"partialSuccess": {"errorMessage": "a warning"}}"#), Some(0));
        for whole in ["", "{}", "OK", r#"{"partialSuccess": {}}"#, r#"{"partialSuccess": {"rejectedSpans": "0"}}"#] {
            assert_eq!(rejected(whole), None, "{whole}");
        }
    }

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
