//! A save's manifest: a line of JSON that describes it, then one with its records. A listing reads only the first.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::{ReadError, is_absent};
use super::records::Records;
use super::spelling;
use super::stat::Nanos;

pub(super) const FILE_NAME: &str = "manifest.jsonl";
const FORMAT: u32 = 1;

/// The call that a save is made for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// What it does, with secrets masked.
    pub summary: String,
    /// Its tool.
    pub tool: String,
    /// The project in which it runs.
    #[serde(with = "spelling::path")]
    pub project: PathBuf,
    /// The agent's session.
    pub session_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Header {
    format: u32,
    pub(super) call: Call,
    /// The save whose restore overwrote what this one holds.
    pub(super) undoes: Option<String>,
    pub(super) saved_at: Nanos,
    pub(super) is_users: bool,
    /// Of the second line. Two saves of the same state have the same.
    pub(super) sha256: String,
}

pub(super) fn encode(call: &Call, undoes: Option<&str>, is_users: bool, records: &Records) -> io::Result<Vec<u8>> {
    let mut second_line = serde_json::to_vec(records)?;
    second_line.push(b'\n');
    let header = Header {
        format: FORMAT,
        call: call.clone(),
        undoes: undoes.map(String::from),
        saved_at: std::time::SystemTime::now().into(),
        is_users,
        sha256: hex::encode(Sha256::digest(&second_line)),
    };
    let mut bytes = serde_json::to_vec(&header)?;
    bytes.push(b'\n');
    bytes.append(&mut second_line);
    Ok(bytes)
}

pub(super) fn read_header(id: &str, folder: &Path) -> Result<Header, ReadError> {
    open(id, folder).map(|(header, _)| header)
}

pub(super) fn read_records(id: &str, folder: &Path) -> Result<Records, ReadError> {
    let (header, mut rest) = open(id, folder)?;
    let mut line = Vec::new();
    rest.read_to_end(&mut line).map_err(|error| damaged(id, error))?;
    if hex::encode(Sha256::digest(&line)) != header.sha256 {
        return Err(damaged(id, "it does not match its hash"));
    }
    serde_json::from_slice(&line).map_err(|error| damaged(id, error))
}

fn open(id: &str, folder: &Path) -> Result<(Header, BufReader<File>), ReadError> {
    #[derive(Deserialize)]
    struct AnyHeader {
        format: u32,
    }

    let mut reader = match acs_config::os::open_regular(&folder.join(FILE_NAME)) {
        Ok(file) => BufReader::new(file),
        Err(error) if is_absent(&error) && !folder.exists() => return Err(ReadError::Missing(id.into())),
        Err(error) => return Err(damaged(id, error)),
    };
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line).map_err(|error| damaged(id, error))?;
    let AnyHeader { format } = serde_json::from_slice(&line).map_err(|error| damaged(id, error))?;
    if format > FORMAT {
        return Err(ReadError::Newer { id: id.into(), format });
    }
    let header = serde_json::from_slice(&line).map_err(|error| damaged(id, error))?;
    Ok((header, reader))
}

fn damaged(id: &str, why: impl std::fmt::Display) -> ReadError {
    ReadError::Damaged { id: id.into(), why: format!("its manifest cannot be read ({why})") }
}
