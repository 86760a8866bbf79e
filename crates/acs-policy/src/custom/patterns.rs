//! The value of a key such as `command` or `host`: one pattern, or a list of which any may match.

use std::sync::OnceLock;

use acs_shell::wildcard_match;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::braces;

/// One pattern, or a list of which any may match.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(from = "Written")]
pub(super) struct Patterns {
    written: Vec<String>,
    #[serde(skip)]
    plain: OnceLock<Vec<String>>,
}

/// One pattern, or a list of which any may match.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Written {
    One(String),
    Any(Vec<String>),
}

impl From<Written> for Patterns {
    fn from(written: Written) -> Self {
        let written = match written {
            Written::One(pattern) => vec![pattern],
            Written::Any(patterns) => patterns,
        };
        Self { written, plain: OnceLock::new() }
    }
}

impl Patterns {
    /// Reads patterns for paths, in which `data\pii` is `data/pii` on every system.
    pub(super) fn of_paths<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Self>, D::Error> {
        let mut patterns = Self::deserialize(reader)?;
        // A regular expression stays as it is, to be refused by name.
        for pattern in
            patterns.written.iter_mut().filter(|pattern| !pattern.contains(r"*\.") && !pattern.ends_with('$'))
        {
            *pattern = pattern.replace('\\', "/");
        }
        Ok(Some(patterns))
    }

    /// As they stand in the file.
    pub(super) fn written(&self) -> &[String] {
        &self.written
    }

    /// With their braces written out: `git push` and `git pull` for `git {push,pull}`.
    pub(super) fn plain(&self) -> &[String] {
        self.plain.get_or_init(|| self.written.iter().flat_map(|pattern| braces::written_out(pattern)).collect())
    }

    /// How many plain patterns they stand for.
    pub(super) fn count(&self) -> usize {
        self.written.iter().map(|pattern| braces::alternatives(pattern)).fold(0, usize::saturating_add)
    }

    /// Whether one of them, as a glob, matches `text`.
    pub(super) fn matches(&self, text: &str) -> bool {
        self.plain().iter().any(|pattern| wildcard_match(pattern, text))
    }
}
