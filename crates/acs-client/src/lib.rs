//! The one set-up of HTTP, TLS and proxies that every client of the gate uses. It is not for outside use.
//!
//! Where there is a choice it does what curl does, since that is what people check a network with.

mod http;
mod proxy;
pub mod tls;

use std::path::PathBuf;

pub use http::{Network, is_in_clear, parse_url, shown_url};

/// Reads one environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// This process's variables.
#[must_use]
pub fn process_variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// No variables, for a program whose environment a repository can set.
#[must_use]
pub fn no_variable(_name: &str) -> Option<String> {
    None
}

/// A network setting that cannot be used. It never quotes a proxy's URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A file of certificates or a private key is unusable.
    #[error("{} is unusable: {why}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// The file in question is the config's `ca_file`.
    #[error("the ca_file {0}")]
    CaFile(Box<Self>),
    /// The named setting or variable does not hold the address of an HTTP proxy.
    #[error("{0} is not an http:// or https:// address")]
    Proxy(&'static str),
}

impl SetupError {
    fn file(path: &std::path::Path, why: impl ToString) -> Self {
        Self::File { path: path.into(), why: why.to_string() }
    }
}
