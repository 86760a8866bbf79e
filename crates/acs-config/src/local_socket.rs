//! The short way from a hook to the local Guardian: a Unix socket beside its state file.
//!
//! A connection carries one line each way. The first is the body of `POST /acs`, and the second is the answer's HTTP
//! status, a space and its body. Both bodies are signed and checked as they are over HTTP. An empty second line says
//! that the Guardian has not taken the request, which is then for HTTP.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::os::{self, SocketStream};

/// A larger request goes over HTTP, where the Guardian limits the memory of all such together.
const MAX_REQUEST_BYTES: usize = 64 << 10;
const PIECE_BYTES: usize = 4 << 10;

/// Sends `request` to the socket `path`, and returns the answer's status and body. `None` says that no Guardian has
/// taken the request.
///
/// # Errors
/// `TimedOut` at `deadline`, or the connection broke.
pub fn exchange(
    path: &Path,
    request: &[u8],
    max_answer: usize,
    deadline: Instant,
) -> io::Result<Option<(u16, Vec<u8>)>> {
    if request.len() > MAX_REQUEST_BYTES {
        return Ok(None);
    }
    let send = || {
        let mut stream = os::connect_socket(path, time_left(deadline)?).map_err(as_timeout)?;
        write_line(&mut stream, &[request], deadline).map(|()| stream)
    };
    let mut stream = match send() {
        Ok(stream) => stream,
        Err(error) if error.kind() == ErrorKind::TimedOut => return Err(error),
        // Without its line end, a request is never decided.
        Err(_) => return Ok(None),
    };
    let line = read_line(&mut stream, max_answer, deadline)?;
    if line.is_empty() {
        return Ok(None);
    }
    let (status, body) = line.split_at_checked("200 ".len()).ok_or(ErrorKind::InvalidData)?;
    let status = String::from_utf8_lossy(status).trim_end().parse().map_err(|_| ErrorKind::InvalidData)?;
    Ok(Some((status, body.to_vec())))
}

/// Reads the request of a connection.
///
/// # Errors
/// It is cut short, is too long, or has not come by `deadline`.
pub fn read_request(stream: &mut SocketStream, deadline: Instant) -> io::Result<Vec<u8>> {
    read_line(stream, MAX_REQUEST_BYTES, deadline)
}

/// Answers the request of a connection.
///
/// # Errors
/// The client has gone, or has not taken it all by `deadline`.
pub fn write_answer(stream: &mut SocketStream, status: u16, body: &[u8], deadline: Instant) -> io::Result<()> {
    write_line(stream, &[format!("{status} ").as_bytes(), body], deadline)
}

/// Leaves the request of a connection to HTTP. It need not have been read.
///
/// # Errors
/// The client has gone.
pub fn decline(stream: &mut SocketStream) -> io::Result<()> {
    stream.write_all(b"\n")
}

/// A body is canonical JSON, which has no line end of its own.
fn write_line(stream: &mut SocketStream, parts: &[&[u8]], deadline: Instant) -> io::Result<()> {
    let mut line = parts.concat();
    line.push(b'\n');
    let mut rest = line.as_slice();
    while !rest.is_empty() {
        stream.set_write_timeout(Some(time_left(deadline)?))?;
        match stream.write(rest) {
            Ok(length) => rest = &rest[length..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(as_timeout(error)),
        }
    }
    Ok(())
}

fn read_line(stream: &mut SocketStream, max_bytes: usize, deadline: Instant) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    let mut piece = [0; PIECE_BYTES];
    while line.len() <= max_bytes {
        match stream.set_read_timeout(Some(time_left(deadline)?)) {
            // macOS says so once the other end has closed. No read waits then.
            Err(error) if error.kind() == ErrorKind::InvalidInput => {}
            set => set?,
        }
        match stream.read(&mut piece) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(length) => line.extend_from_slice(&piece[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(as_timeout(error)),
        }
        if line.pop_if(|last| *last == b'\n').is_some() {
            return if line.len() <= max_bytes { Ok(line) } else { Err(ErrorKind::InvalidData.into()) };
        }
    }
    Err(ErrorKind::InvalidData.into())
}

/// A socket takes a limit under a microsecond for none at all.
fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
    Ok(left.max(Duration::from_millis(1)))
}

/// Unix reports a socket's time limit as `WouldBlock`.
fn as_timeout(error: io::Error) -> io::Error {
    if error.kind() == ErrorKind::WouldBlock { ErrorKind::TimedOut.into() } else { error }
}
