//! What a Guardian tells its operator: its log, and OpenTelemetry and OCSF output by the standard's two trace
//! mappings.
//!
//! A [`Tracer`] makes one span for each step that a Guardian serves, [`convert()`] makes the same
//! spans from an adapter's audit log, and [`ocsf`] makes events for a SIEM from receipts. No span
//! holds a step's arguments, prompt or output. [`log!`] writes to the log.
//!
//! This crate is internal to `acs`: its interface may change in any release.

mod convert;
mod events;
mod export;
pub mod logging;
mod mapping;
pub mod ocsf;
mod otlp;
mod tracer;

pub use convert::{Conversion, ConvertError, Skip, convert};
pub use events::Rejection;
pub use export::{Outputs, StartError};
pub use mapping::provenance;
pub use tracer::{Span, Terms, Tracer};
