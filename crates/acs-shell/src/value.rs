//! Text that is only partly known before the command runs, and where it came from.

use std::ops::Deref;

use crate::path::Path;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::word::Word;

/// Past this many, a value gains only origins of new kinds. Every file's own read is a fact already, and the bound
/// keeps copies cheap.
pub(crate) const MOST_ORIGINS: usize = 16;

/// An argument, a variable, or what flows through a pipe. Its text may hold placeholders.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Value {
    pub(crate) text: String,
    pub(crate) origins: Vec<Origin>,
    /// The files whose unchanged text is in it, as after `cat a.sql` and not after `grep -v DROP a.sql`.
    pub(crate) verbatim: Vec<Path>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Origin {
    File {
        path: Path,
        recursive: bool,
    },
    /// Names of files below this folder.
    Listing(Path),
    Download,
    /// Another machine, by `ssh` or `scp`.
    Remote,
    Decoder,
    Environment,
    /// A diff or list of the work that is not committed.
    Uncommitted,
    /// A token, printed by the command with this index.
    Secret(usize),
    /// A variable of the environment that is named as a secret.
    SecretVariable,
    /// Such a variable, printed by the command with this index.
    PrintedVariable(usize),
    /// A list of processes, and the pattern that chose them.
    Processes(String),
}

impl Value {
    pub(crate) fn unknown() -> Self {
        Self::from(UNKNOWN.to_string())
    }

    pub(crate) fn some_name() -> Self {
        Self::from(SOME_NAME.to_string())
    }

    pub(crate) fn from_origin(origin: Origin) -> Self {
        Self { text: UNKNOWN.into(), origins: vec![origin], verbatim: Vec::new() }
    }

    /// The value as a fact holds it.
    pub(crate) fn to_word(&self) -> Word {
        Word::of_value(&self.text)
    }

    /// Other text with the same origins.
    pub(crate) fn with_text(&self, text: impl Into<String>) -> Self {
        let text = text.into();
        let verbatim = if text == self.text { self.verbatim.clone() } else { Vec::new() };
        Self { text, origins: self.origins.clone(), verbatim }
    }

    /// What is left after a program that we cannot follow has transformed this.
    pub(crate) fn obscured(&self) -> Self {
        Self { text: UNKNOWN.into(), origins: self.origins.clone(), verbatim: Vec::new() }
    }

    /// The files that this may name, if it is a listing whose text was lost in a filter such as `cut`.
    pub(crate) fn or_listed(&self) -> Self {
        let listed = self.origins.iter().filter_map(|origin| match origin {
            Origin::Listing(folder) => Some(format!("{}/**/{SOME_NAME}\n", folder.text().to_value_text())),
            _ => None,
        });
        let files: String = listed.collect();
        let is_lost = self.trim_end().chars().eq([UNKNOWN]);
        if is_lost && !files.is_empty() { self.with_text(files) } else { self.clone() }
    }

    pub(crate) fn push(&mut self, other: &Self) {
        const MOST_VERBATIM: usize = 8;
        let room = MOST_VERBATIM.saturating_sub(self.verbatim.len());
        self.verbatim.extend(other.verbatim.iter().take(room).cloned());
        self.text.push_str(&other.text);
        self.inherit(other);
    }

    pub(crate) fn inherit(&mut self, other: &Self) {
        for origin in &other.origins {
            let room = self.origins.len() < MOST_ORIGINS
                || !self.origins.iter().any(|held| std::mem::discriminant(held) == std::mem::discriminant(origin));
            if room && !self.origins.contains(origin) {
                self.origins.push(origin.clone());
            }
        }
    }

    pub(crate) fn join<'a>(values: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, value) in values.into_iter().enumerate() {
            if index > 0 {
                joined.text.push_str(separator);
            }
            joined.push(value);
        }
        joined
    }

    /// The same without its origin in a secret variable, of which too little is left to matter: `${API_KEY:0:4}`.
    pub(crate) fn without_secret_variable(mut self) -> Self {
        self.origins.retain(|origin| !matches!(origin, Origin::SecretVariable | Origin::PrintedVariable(_)));
        self
    }

    /// Whether it names files that a program or a cmdlet has listed.
    pub(crate) fn is_listed(&self) -> bool {
        self.origins.iter().any(|origin| matches!(origin, Origin::Listing(_)))
    }

    /// Whether it was fetched from another machine.
    pub(crate) fn is_fetched(&self) -> bool {
        self.comes_from(&Origin::Download) || self.comes_from(&Origin::Remote)
    }

    pub(crate) fn comes_from(&self, origin: &Origin) -> bool {
        self.origins.contains(origin)
    }

    /// Roughly the bytes that a copy takes.
    pub(crate) fn weight(&self) -> usize {
        let origin = |origin: &Origin| match origin {
            Origin::File { path, .. } | Origin::Listing(path) => path.text().weight(),
            Origin::Processes(pattern) => pattern.len(),
            Origin::Download
            | Origin::Remote
            | Origin::Decoder
            | Origin::Environment
            | Origin::Uncommitted
            | Origin::Secret(_)
            | Origin::SecretVariable
            | Origin::PrintedVariable(_) => 0,
        };
        self.text.len() + self.origins.iter().map(origin).sum::<usize>()
    }
}

impl Deref for Value {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self { text, origins: Vec::new(), verbatim: Vec::new() }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::from(text.to_owned())
    }
}

impl From<&Path> for Value {
    fn from(path: &Path) -> Self {
        Self::from(path.text().to_value_text())
    }
}
