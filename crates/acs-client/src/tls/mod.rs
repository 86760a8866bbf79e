//! TLS with rustls: whom to trust, how a server is checked, and a program's own certificate.

mod config;
mod connector;
mod expiry;
mod legacy;
mod pem;
mod roots;
mod usage;
mod verifier;

pub use config::{client_builder, identity, provider, server_config};
pub(crate) use connector::TlsConnector;
pub use expiry::expiry;
pub use roots::Roots;
pub use verifier::Check;
