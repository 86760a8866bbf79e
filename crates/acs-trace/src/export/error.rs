//! Why the export of traces cannot start.

/// A mistake in the trace settings. It quotes no URL or header, since either may hold a token.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The named setting is not an HTTP URL.
    #[error("{0} must be a URL such as http://127.0.0.1:4318")]
    Endpoint(&'static str),
    /// The named variable is not a list of headers.
    #[error("{0} must be a list of headers such as `name=value,other=value`")]
    Headers(&'static str),
    /// The named variable does not lead to certificates.
    #[error("{0} must name a readable file of PEM certificates")]
    Certificate(&'static str),
    /// A token would cross a network unencrypted.
    #[error(
        "the OpenTelemetry endpoint is plain HTTP beyond loopback, which would carry the token in its headers or URL \
         in clear; use https, or set otel_allow_plain_http if something else encrypts the connection"
    )]
    InClear,
    /// A proxy variable is unusable.
    #[error("the OpenTelemetry endpoint cannot be reached: {0}")]
    Network(#[from] acs_client::SetupError),
    /// The system refused a thread.
    #[error("cannot start the trace exporter: {0}")]
    Thread(#[from] std::io::Error),
}
