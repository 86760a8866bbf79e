//! OpenTelemetry and OCSF output, judged by upstream's mappings and OTLP's own protobuf types.

mod convert;
mod guardian;
mod ocsf;
mod outputs;
mod sample;
mod spans;
mod support;
