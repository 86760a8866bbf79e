//! Reads a file up to a limit, and turns its bytes into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::os;

const MIB: u64 = 1 << 20;
/// Enough for a key or a Guardian's state file, so that one read takes it all.
const SMALL_FILE_BYTES: u64 = 1024;

/// Reads a regular file of at most `limit` bytes. A named pipe in its place is refused, and never waited for.
///
/// # Errors
/// The file is unreadable, too large or not a regular file.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = os::never_waiting(File::options().read(true)).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(too_large(limit));
    }
    read_expecting(&file, limit, metadata.len())
}

/// [`read()`], and then [`decode`].
///
/// # Errors
/// As those two.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    decode(&read(path, limit)?)
}

/// [`read_text`] for a server's file that holds secrets, and that others must not be able to change.
///
/// # Errors
/// As [`read_text`], for a file that no one else may change. Unlike a key file, it may be a symlink.
pub fn read_secret_text(path: &Path, limit: u64) -> io::Result<String> {
    let file = os::open_secret(&os::real_path(path))?;
    decode(&read_limited(&file, limit)?)
}

/// Reads what is left of an open file, if that is at most `limit` bytes.
///
/// # Errors
/// The file is unreadable or too large.
pub fn read_limited(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    read_expecting(file, limit, SMALL_FILE_BYTES)
}

/// Turns bytes into text: UTF-8 with or without a byte order mark, or UTF-16 with one, as Windows PowerShell writes.
///
/// # Errors
/// They are not text.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let text = match Encoding::for_bom(bytes) {
        Some((encoding, bom_bytes)) => {
            encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom_bytes..])
        }
        // Every hook reads its config here. The library's own check of UTF-8 first probes the processor, and in a
        // virtual machine each of those instructions traps.
        None => str::from_utf8(bytes).ok().map(Cow::Borrowed),
    };
    let not_text = || io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8");
    text.map(Cow::into_owned).ok_or_else(not_text)
}

/// [`decode`], but whatever is not text becomes U+FFFD.
#[must_use]
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// `expected_bytes` only sizes the buffer: the file may have grown since.
fn read_expecting(file: &File, limit: u64, expected_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected_bytes).unwrap_or(usize::MAX))?;
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

fn too_large(limit: u64) -> io::Error {
    let message = if limit.is_multiple_of(MIB) {
        format!("it is over {} MiB ({limit} bytes)", limit / MIB)
    } else {
        format!("it is over {limit} bytes")
    };
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_encodings_read_like_plain_text() {
        for bytes in [&b"\xEF\xBB\xBF\xC3\xA5"[..], b"\xFF\xFE\xE5\x00", b"\xFE\xFF\x00\xE5"] {
            assert_eq!(decode(bytes).unwrap(), "å");
        }
    }

    #[test]
    fn latin_1_and_utf_16_with_an_odd_last_byte_are_not_text() {
        assert!(decode(b"\xE5").is_err());
        assert!(decode(b"\xFF\xFE\xE5\x00\x41").is_err());
    }

    #[test]
    fn a_file_at_the_limit_is_read_and_a_longer_one_is_not() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "four").unwrap();
        assert_eq!(read(file.path(), 4).unwrap(), b"four");
        assert_eq!(read(file.path(), 3).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }

    #[test]
    #[cfg(unix)]
    fn a_named_pipe_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        assert_eq!(read_text(&pipe, 100).unwrap_err().to_string(), "it is not a regular file");
    }
}
