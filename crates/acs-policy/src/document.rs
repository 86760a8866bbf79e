//! Reads Rego sources, data files and manifests as editors really save them.

use std::path::Path;

use acs_config::file;
use acs_core::json;
use serde_json::Value;

use crate::rego::Fault;

const MAX_BYTES: u64 = 16 << 20;

/// A file's text, without a byte order mark and with `\n` line ends.
pub(crate) fn read_text(path: &Path) -> Result<String, Fault> {
    let unreadable = |error| Fault::new(path.display(), None, format!("cannot read this file: {error}"));
    let text = file::read_text(path, MAX_BYTES).map_err(unreadable)?;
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
        crate::yaml::parse(&text).map_err(|error| error.to_string())
    };
    parsed.map_err(|message| Fault::new(path.display(), None, message))
}
