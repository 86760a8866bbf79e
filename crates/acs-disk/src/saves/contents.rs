//! A save's contents file: the bytes of its files and Git objects, one after another.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use acs_config::os;
use sha2::{Digest, Sha256};

use super::error::{SaveError, in_time};
use super::records::Extent;

pub(super) const FILE_NAME: &str = "contents";
const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct ContentsWriter<'a> {
    out: BufWriter<&'a File>,
    chunk: Vec<u8>,
    written: u64,
    deadline: Instant,
}

impl<'a> ContentsWriter<'a> {
    pub(super) fn new(file: &'a File, deadline: Instant) -> Self {
        Self { out: BufWriter::with_capacity(CHUNK_BYTES, file), chunk: vec![0; CHUNK_BYTES], written: 0, deadline }
    }

    /// Appends all of `source`, which an error calls `name`.
    pub(super) fn append(&mut self, mut source: impl Read, name: &Path) -> Result<Extent, SaveError> {
        let offset = self.written;
        let mut hasher = Sha256::new();
        loop {
            in_time(self.deadline)?;
            let length = match source.read(&mut self.chunk) {
                Ok(0) => break,
                Ok(length) => length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(SaveError::unreadable(name, error)),
            };
            hasher.update(&self.chunk[..length]);
            self.out.write_all(&self.chunk[..length])?;
            self.written += length as u64;
        }
        Ok(Extent { offset, size: self.written - offset, sha256: hex::encode(hasher.finalize()) })
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The contents of the save in one folder.
#[derive(Debug)]
pub(super) struct Contents(PathBuf);

impl Contents {
    pub(super) fn of(folder: &Path) -> Self {
        Self(folder.join(FILE_NAME))
    }

    /// After an error, `out` may have been given damaged bytes.
    pub(super) fn copy(&self, extent: &Extent, out: &mut impl Write) -> io::Result<()> {
        let damaged = |why: &dyn std::fmt::Display| io::Error::other(format!("its saved copy is damaged: {why}"));
        let mut file = os::open_regular(&self.0).map_err(|error| damaged(&error))?;
        file.seek(SeekFrom::Start(extent.offset))?;
        if copy_hashing(file.take(extent.size), out)? != extent.sha256 {
            return Err(damaged(&"it does not match its hash"));
        }
        Ok(())
    }
}

/// Returns the SHA-256 of what it copied.
pub(super) fn copy_hashing(mut source: impl Read, out: &mut impl Write) -> io::Result<String> {
    let mut hashing = Hashing { hasher: Sha256::new(), out };
    io::copy(&mut source, &mut hashing)?;
    Ok(hex::encode(hashing.hasher.finalize()))
}

struct Hashing<W> {
    hasher: Sha256,
    out: W,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.out.write(bytes)?;
        self.hasher.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
