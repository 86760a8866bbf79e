//! Reads Rego sources, data files and manifests as editors really save them.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use acs_core::json;
use serde_json::Value;

use crate::rego::Fault;

const MAX_BYTES: u64 = 16 << 20;

/// A file's text, without a byte order mark and with `\n` line ends.
pub(crate) fn read_text(path: &Path) -> Result<String, Fault> {
    let fault = |message: String| Fault::new(path.display(), None, message);
    let unreadable = |error| fault(format!("cannot read this file: {error}"));
    // Opening a pipe would wait for ever.
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err(fault("this is not a regular file".to_owned()));
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(fault(format!("it is over {} MiB", MAX_BYTES >> 20)));
    }
    let text = decode(bytes).ok_or_else(|| fault("it is not UTF-8: save it as UTF-8".to_owned()))?;
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A JSON file, if its name says so, or else a YAML file.
pub(crate) fn read(path: &Path) -> Result<Value, Fault> {
    let text = read_text(path)?;
    let extension = path.extension().unwrap_or_default();
    // Both parsers put the line in their message.
    let is_json = extension.eq_ignore_ascii_case("json");
    let parsed = if is_json && json::outgrows(text.as_bytes(), json::MAX_FOOTPRINT) {
        Err(format!("it has too many values: the limit is {} MiB once parsed", json::MAX_FOOTPRINT >> 20))
    } else if is_json {
        serde_json::from_str(&text).map_err(|error| format!("it is not valid JSON: {error}"))
    } else {
        crate::yaml::parse(&text).map_err(|error| format!("it is not valid YAML: {error}"))
    };
    parsed.map_err(|message| Fault::new(path.display(), None, message))
}

/// Windows PowerShell writes UTF-16 with a byte order mark.
fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes.as_slice() {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    let (pairs, rest) = bytes.as_chunks();
    let units = char::decode_utf16(pairs.iter().copied().map(unit));
    units.collect::<Result<_, _>>().ok().filter(|_| rest.is_empty())
}
