//! Hands finished spans to the outputs, each behind a queue and a thread of its own.

mod endpoint;
mod file;
mod queue;
mod variables;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::otlp::Wrapper;
use endpoint::{Address, Endpoint};
use file::TraceFile;
use queue::Queue;

/// Where spans go.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outputs {
    /// A file that gets one OTLP/JSON export request a line.
    pub file: Option<PathBuf>,
    /// An OTLP/HTTP URL. One without a path gets `/v1/traces`. It wins over OpenTelemetry's own variables.
    pub endpoint: Option<String>,
    /// Something else encrypts the way to an `http` endpoint beyond loopback, so a token may travel there.
    pub allow_plain_http: bool,
}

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

#[derive(Debug)]
pub(crate) struct Exporter(Vec<Queue>);

/// One output.
trait Sink: Send + 'static {
    /// Names the output in a message.
    fn name(&self) -> String;

    fn deliver(&mut self, spans: &[Arc<str>]) -> Result<(), Undelivered>;
}

#[derive(Debug)]
enum Undelivered {
    /// The same spans may get through later. `wait` is how long the output asked to be left alone.
    Retry { cause: String, wait: Option<Duration> },
    /// The output has refused this many of the spans for good, and has taken the rest.
    Refused { cause: String, count: usize },
}

impl Undelivered {
    fn retry(cause: &impl ToString) -> Self {
        Self::Retry { cause: cause.to_string(), wait: None }
    }
}

impl Exporter {
    pub(crate) fn start(outputs: &Outputs) -> Result<Option<Self>, StartError> {
        let environment = acs_client::process_variable;
        let configured = outputs.endpoint.as_deref().filter(|url| !url.is_empty());
        let file = outputs.file.clone().filter(|path| !path.as_os_str().is_empty());
        let address = match configured {
            Some(url) => Some(Address::Configured(url.to_owned())),
            None => variables::endpoint(&environment),
        };
        if address.is_none() && file.is_none() {
            return Ok(None);
        }
        if variables::is_disabled(&environment) {
            say("trace export is off, because OTEL_SDK_DISABLED is true");
            return Ok(None);
        }
        let wrapper = Wrapper::new(&variables::resource(&environment));
        let mut queues = Vec::new();
        match address {
            Some(Address::Standard { variable, .. }) if variables::asks_for_grpc(&environment) => {
                say(&format!("no spans go to {variable}, because it is set to gRPC; set otel_endpoint to OTLP/HTTP"));
            }
            Some(address) => {
                let endpoint = Endpoint::new(&address, outputs.allow_plain_http, wrapper.clone(), &environment)?;
                if let Address::Standard { variable, .. } = address {
                    say(&format!("trace export goes to {}, which {variable} names", endpoint.name()));
                }
                queues.push(Queue::start(endpoint)?);
            }
            None => {}
        }
        if let Some(path) = file {
            queues.push(Queue::start(TraceFile { path, wrapper })?);
        }
        Ok((!queues.is_empty()).then_some(Self(queues)))
    }

    pub(crate) fn send(&self, span: String) {
        let span = Arc::from(span);
        self.0.iter().for_each(|queue| queue.push(&span));
    }

    /// How many spans the outputs have dropped or refused, since the start.
    pub(crate) fn lost(&self) -> usize {
        self.0.iter().map(Queue::lost).sum()
    }

    /// Lets every output flush at once, and leaves behind one that takes longer than `limit`.
    pub(crate) fn close(&self, limit: Duration) {
        let deadline = Instant::now() + limit;
        self.0.iter().for_each(Queue::close);
        self.0.iter().for_each(|queue| queue.wait(deadline));
    }
}

/// Tells the operator. `eprintln!` would panic where standard error is a closed pipe.
fn say(news: &str) {
    let line = format!("acs: {news}\n");
    let _ = io::stderr().write_all(line.as_bytes());
}
