//! The standard library has no Unix sockets on Windows, so none is ever made.

use std::io;
/// It has the methods of a Unix socket's stream.
pub use std::net::TcpStream as SocketStream;
use std::path::Path;
use std::time::Duration;

/// A socket that others would connect to by its path.
#[derive(Debug)]
pub enum SocketListener {}

impl SocketListener {
    /// Makes none.
    ///
    /// # Errors
    /// Always `Unsupported`.
    pub fn bind(_path: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// It cannot be called.
    ///
    /// # Errors
    /// None.
    pub fn accept(&self) -> io::Result<SocketStream> {
        match *self {}
    }
}

/// Finds none.
///
/// # Errors
/// Always `Unsupported`.
pub fn connect_socket(_path: &Path, _timeout: Duration) -> io::Result<SocketStream> {
    Err(io::ErrorKind::Unsupported.into())
}
