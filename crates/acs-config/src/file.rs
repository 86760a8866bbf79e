//! Reading files as people save them, and writing private ones whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use toml_parser::lexer::TokenKind;

use crate::{os, secret};

/// Room for some 150,000 rules or keys.
const MAX_TOML_FOOTPRINT: usize = 512 << 20;

/// A fault in a TOML file. It never quotes the line, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct TomlError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

/// What changes when a file is edited or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    length: u64,
    modified: Option<SystemTime>,
    identity: u64,
}

impl Version {
    /// The version of `path` now, or `None` if it is gone.
    #[must_use]
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            identity: os::file_identity(&metadata),
        })
    }
}

/// Reads a text file of at most `limit` bytes: UTF-8 with or without a BOM, or UTF-16 with one.
///
/// # Errors
/// The file is unreadable, too large or not text.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    decode(read_limited(&File::open(path)?, limit)?)
}

/// [`read_text`] for a server's file that holds secrets, and that others must not be able to change.
///
/// # Errors
/// As [`read_text`] and [`os::open_secret`], but a symlink is followed.
pub fn read_secret_text(path: &Path, limit: u64) -> io::Result<String> {
    decode(read_limited(&os::open_secret(&os::real_path(path))?, limit)?)
}

/// Reads what is left of `file`, if that is at most `limit` bytes.
///
/// # Errors
/// The file is unreadable or too large.
pub fn read_limited(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1024);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {limit} bytes")));
    }
    Ok(bytes)
}

/// Turns a text file's bytes into text, as [`read_text`] does.
///
/// # Errors
/// They are not text.
pub fn decode(bytes: Vec<u8>) -> io::Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8(rest.to_vec()).ok(),
        _ => String::from_utf8(bytes).ok(),
    };
    text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8"))
}

/// Parses TOML into `T`.
///
/// # Errors
/// Bad syntax, or content that `T` refuses.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, TomlError> {
    let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    if let Some(offset) = toml_overflow(text) {
        let message = format!("it has too many values: the limit is {} MiB once parsed", MAX_TOML_FOOTPRINT >> 20);
        return Err(TomlError { line: line_at(offset), message });
    }
    toml::from_str(text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        TomlError { line, message: acs_core::text::printable(error.message().trim()).into_owned() }
    })
}

/// Where `text` outgrows the memory that it may take once parsed. A table can take 700 times its text.
fn toml_overflow(text: &str) -> Option<usize> {
    const TABLE: usize = 1400;
    const ITEM: usize = 200;
    let (mut total, source) = (0, (text.len() > MAX_TOML_FOOTPRINT / TABLE).then(|| toml_parser::Source::new(text))?);
    let mut starts_line = true;
    source.lex().find_map(|token| {
        total += match token.kind() {
            TokenKind::LeftCurlyBracket | TokenKind::Dot => TABLE,
            TokenKind::LeftSquareBracket if starts_line => TABLE,
            TokenKind::LeftSquareBracket | TokenKind::Comma | TokenKind::Equals => ITEM,
            _ => size_of_val(&token),
        };
        starts_line = token.kind() == TokenKind::Newline || (starts_line && token.kind() == TokenKind::Whitespace);
        (total > MAX_TOML_FOOTPRINT).then(|| token.span().start())
    })
}

/// The top-level `format` of a TOML file, whatever else it holds.
#[must_use]
pub fn toml_format(text: &str) -> Option<u32> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    parse_toml::<Versioned>(text).ok().map(|file| file.format)
}

/// Opens a private file, making it and its folders if they are missing.
///
/// # Errors
/// What the system says.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let options = os::private_file(options.create(true));
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            os::create_private_dir(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}

/// Replaces `path` with a private file that holds `bytes`, atomically.
///
/// # Errors
/// What the system says. The old file is then untouched.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |staged| fs::rename(staged, path))
}

/// [`replace_private`], but an existing file keeps its owner, group and mode.
///
/// # Errors
/// What the system says. The old file is then untouched.
pub fn replace_keeping_access(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |staged| {
        if let Ok(old) = fs::metadata(path) {
            os::copy_access(&old, &File::open(staged)?)?;
        }
        fs::rename(staged, path)
    })
}

/// Makes `path` a private file that holds `bytes`, atomically, unless it exists.
///
/// # Errors
/// `AlreadyExists`, or what else the system says.
pub fn create_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |staged| fs::hard_link(staged, path))
}

fn publish(path: &Path, bytes: &[u8], put: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let mut staged = path.as_os_str().to_owned();
    staged.push(format!(".{}.tmp", secret::random_hex(6)?));
    let staged = PathBuf::from(staged);
    let mut file = open_private(&staged, File::options().write(true).create_new(true))?;
    let published = file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| put(&staged));
    // After a rename there is nothing left to remove.
    let _ = fs::remove_file(&staged);
    published
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_encodings_read_like_plain_text() {
        for bytes in [&b"\xEF\xBB\xBF\xC3\xA5"[..], b"\xFF\xFE\xE5\x00", b"\xFE\xFF\x00\xE5"] {
            assert_eq!(decode(bytes.to_vec()).unwrap(), "å");
        }
        assert!(decode(b"\xE5".to_vec()).is_err());
    }

    #[test]
    fn creating_never_replaces() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        create_private(&path, b"first").unwrap();
        assert_eq!(create_private(&path, b"second").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
    }
}
