//! The standard `OTEL_*` variables that we obey. Samplers and limits are not among them: the
//! mapping asks for every step, whole.

use std::collections::BTreeMap;

use acs_client::Variables;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use super::error::StartError;
use crate::otlp::Attributes;

const BASE_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

/// An endpoint's URL, and where it came from.
pub(super) enum Address {
    /// From our own setting.
    Configured(String),
    /// From one of OpenTelemetry's variables, with its whole path.
    Standard { variable: &'static str, url: String },
}

/// The endpoint that OpenTelemetry's own variables name, unless they also turn the export of traces off.
pub(super) fn endpoint(environment: Variables<'_>) -> Option<Address> {
    if is_set_to(environment, "OTEL_TRACES_EXPORTER", "none") {
        return None;
    }
    let (variable, url) = for_traces(environment, ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", BASE_ENDPOINT])?;
    // The variable for all signals names a base: `https://host/otlp` means `https://host/otlp/v1/traces`.
    let url = if variable == BASE_ENDPOINT { format!("{}/v1/traces", url.trim_end_matches('/')) } else { url };
    Some(Address::Standard { variable, url })
}

pub(super) fn is_disabled(environment: Variables<'_>) -> bool {
    is_set_to(environment, "OTEL_SDK_DISABLED", "true")
}

pub(super) fn asks_for_grpc(environment: Variables<'_>) -> bool {
    let protocol = for_traces(environment, ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"]);
    protocol.is_some_and(|(_, name)| name.eq_ignore_ascii_case("grpc"))
}

/// The first of `variables` that is set, with its value. An empty one counts as unset.
pub(super) fn for_traces(environment: Variables<'_>, variables: [&'static str; 2]) -> Option<(&'static str, String)> {
    variables.into_iter().find_map(|variable| {
        let value = environment(variable)?.trim().to_owned();
        (!value.is_empty()).then_some((variable, value))
    })
}

fn is_set_to(environment: Variables<'_>, variable: &str, word: &str) -> bool {
    environment(variable).is_some_and(|value| value.trim().eq_ignore_ascii_case(word))
}

/// What the spans say of their sender.
pub(super) fn resource(environment: Variables<'_>) -> Attributes {
    let mut all = BTreeMap::from([
        ("service.name", "acs-guardian".to_owned()),
        ("service.version", env!("CARGO_PKG_VERSION").to_owned()),
    ]);
    let listed = environment("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    for (key, value) in pairs(&listed).flatten() {
        all.insert(key, String::from_utf8_lossy(&value).into_owned());
    }
    if let Some(name) = environment("OTEL_SERVICE_NAME").filter(|name| !name.is_empty()) {
        all.insert("service.name", name);
    }
    let mut attributes = Attributes::default();
    for (key, value) in all {
        attributes.set(key, &value.into());
    }
    attributes
}

/// The headers for all signals, then those for traces over them.
pub(super) fn headers(environment: Variables<'_>) -> Result<HeaderMap, StartError> {
    let mut headers = HeaderMap::new();
    for variable in ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"] {
        for pair in pairs(&environment(variable).unwrap_or_default()) {
            let header = pair.and_then(|(name, value)| {
                let name = HeaderName::try_from(name).ok();
                name.zip(HeaderValue::try_from(value).ok())
            });
            let (name, value) = header.ok_or(StartError::Headers(variable))?;
            headers.insert(name, value);
        }
    }
    Ok(headers)
}

/// Splits `a=1, b=two%20words`. An entry without `=` is `None`.
fn pairs(list: &str) -> impl Iterator<Item = Option<(&str, Vec<u8>)>> {
    let entries = list.split(',').filter(|entry| !entry.trim().is_empty());
    entries.map(|entry| {
        let (key, value) = entry.split_once('=')?;
        let decoded = percent_encoding::percent_decode_str(value.trim());
        Some((key.trim(), decoded.collect()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers_from(general: &str, traces: &str) -> Result<HeaderMap, StartError> {
        headers(&|name| Some(if name.contains("TRACES") { traces } else { general }.to_owned()))
    }

    #[test]
    fn trace_headers_are_decoded_and_beat_general_ones() {
        let headers = headers_from("a=1, Key=old,", "key=Basic%20eA==").unwrap();
        assert_eq!(headers.len(), 2);
        assert_eq!(headers["a"], "1");
        assert_eq!(headers["key"], "Basic eA==");
    }

    #[test]
    fn a_bad_header_names_its_variable_and_not_its_value() {
        for list in ["hunter2", "a=hunter2%0d%0aHost: x", "a b=hunter2"] {
            let message = headers_from(list, "").unwrap_err().to_string();
            assert!(message.starts_with("OTEL_EXPORTER_OTLP_HEADERS must"));
            assert!(!message.contains("hunter2"));
        }
    }
}
