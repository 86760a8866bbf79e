//! The wire format, judged by upstream's known answers and schemas.

mod claims;
mod imports;
mod properties;
mod schemas;
mod vectors;
