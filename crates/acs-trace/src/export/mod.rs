//! Hands finished spans to the outputs, each behind a queue and a thread of its own.

mod endpoint;
mod error;
mod file;
mod queue;
mod sink;
mod variables;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::log;
use crate::otlp::Wrapper;
use endpoint::Endpoint;
pub use error::StartError;
use file::TraceFile;
use queue::Queue;
use sink::Sink;
use variables::Address;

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

#[derive(Debug)]
pub(crate) struct Exporter(Vec<Queue>);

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
            log!(WARN, "trace_export_off", "trace export is off, because OTEL_SDK_DISABLED is true");
            return Ok(None);
        }
        let wrapper = Wrapper::new(&variables::resource(&environment));
        let mut queues = Vec::new();
        match address {
            Some(Address::Standard { variable, .. }) if variables::asks_for_grpc(&environment) => {
                log!(
                    WARN,
                    "trace_export_off",
                    "no spans go to {variable}, because it is set to gRPC; set otel_endpoint to OTLP/HTTP"
                );
            }
            Some(address) => {
                let endpoint = Endpoint::new(&address, outputs.allow_plain_http, wrapper.clone(), &environment)?;
                if let Address::Standard { variable, .. } = address {
                    log!(INFO, "trace_export_on", "trace export goes to {}, which {variable} names", endpoint.name());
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
        for queue in &self.0 {
            queue.push(&span);
        }
    }

    /// How many spans the outputs have dropped or refused, since the start.
    pub(crate) fn lost(&self) -> usize {
        self.0.iter().map(Queue::lost).sum()
    }

    /// Lets every output flush at once, and leaves behind one that takes longer than `limit`.
    pub(crate) fn close(&self, limit: Duration) {
        let deadline = Instant::now() + limit;
        for queue in &self.0 {
            queue.close();
        }
        for queue in &self.0 {
            queue.wait(deadline);
        }
    }
}
