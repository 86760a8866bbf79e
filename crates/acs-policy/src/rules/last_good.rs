//! The copies of the last rules that loaded, which outlive the local Guardian.

use std::io;
use std::path::Path;

use acs_config::file;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

/// What a policy was made from. A project's copy has its text in `user`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Texts {
    format: u32,
    pub(super) managed: Option<String>,
    pub(super) user: Option<String>,
    pub(super) modules: Vec<(String, String)>,
    pub(super) documents: Vec<(String, Value)>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { format: FORMAT, managed: None, user: None, modules: Vec::new(), documents: Vec::new() }
    }
}

impl Texts {
    pub(super) fn of_project(text: String) -> Self {
        Self { user: Some(text), ..Self::default() }
    }

    pub(super) fn read(path: &Path) -> Option<Self> {
        let texts: Self = serde_json::from_str(&file::read_text(path, MAX_BYTES).ok()?).ok()?;
        (texts.format == FORMAT).then_some(texts)
    }

    pub(super) fn save(&self, path: &Path) -> io::Result<()> {
        let existing = file::read_text(path, MAX_BYTES).ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
        if existing.and_then(|saved| saved["format"].as_u64()).is_some_and(|format| format > u64::from(FORMAT)) {
            return Err(io::Error::other("a newer version of acs wrote it"));
        }
        file::replace_private(path, &serde_json::to_vec(self)?)
    }
}
