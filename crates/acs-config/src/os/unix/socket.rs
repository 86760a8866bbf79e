//! Unix sockets.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
pub use std::os::unix::net::UnixStream as SocketStream;
use std::path::Path;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};

/// A socket that others connect to by its path.
#[derive(Debug)]
pub struct SocketListener(UnixListener);

impl SocketListener {
    /// Makes the socket `path`, for its owner alone. Its folder must be private, since that takes two steps.
    ///
    /// # Errors
    /// Something is there already, the path is over about 100 bytes, or the file system has no sockets.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind(path)?;
        rustix::fs::chmod(path, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR)?;
        Ok(Self(listener))
    }

    /// Waits for the next connection.
    ///
    /// # Errors
    /// What the system says.
    pub fn accept(&self) -> io::Result<SocketStream> {
        self.0.accept().map(|(stream, _)| stream)
    }
}

/// Connects to the socket `path`. Neither this nor any one write waits for longer than `timeout`.
///
/// # Errors
/// What the system says.
pub fn connect_socket(path: &Path, timeout: Duration) -> io::Result<SocketStream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // Linux waits while a listener's queue is full, and the standard library's `connect` has no limit for that.
    socket.set_write_timeout(Some(timeout))?;
    socket.connect(&SockAddr::unix(path)?)?;
    Ok(OwnedFd::from(socket).into())
}
