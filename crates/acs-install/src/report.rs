//! What a command found and did, line by line.

use std::fmt::Display;

use serde::Serialize;

/// The lines of one run, in order.
#[derive(Debug, Default)]
#[must_use]
pub struct Report {
    lines: Vec<Line>,
}

/// One thing done or found.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// How much it matters.
    pub level: Level,
    /// The host or part that it is about. Empty if it is about the whole run.
    pub subject: String,
    /// What it is.
    pub text: String,
    /// What mends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// How much a line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Done, or checked and sound.
    Ok,
    /// A paragraph of its own: advice, a diff or a fragment to paste.
    Note,
    /// The gate works, but this may come to hurt.
    Warning,
    /// The gate is off, or blocks everything.
    Failure,
}

impl Report {
    /// Every line.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// Whether any line is a failure.
    pub fn failed(&self) -> bool {
        self.lines.iter().any(|line| line.level == Level::Failure)
    }

    /// Adds what is sound.
    pub fn ok(&mut self, subject: &str, text: impl Display) {
        self.add(Level::Ok, subject, text);
    }

    pub(crate) fn note(&mut self, text: impl Display) {
        self.add(Level::Note, "", text);
    }

    /// Adds a warning.
    pub fn warn(&mut self, subject: &str, text: impl Display) -> &mut Line {
        self.add(Level::Warning, subject, text)
    }

    /// Adds a failure.
    pub fn fail(&mut self, subject: &str, text: impl Display) -> &mut Line {
        self.add(Level::Failure, subject, text)
    }

    pub(crate) fn add(&mut self, level: Level, subject: &str, text: impl Display) -> &mut Line {
        self.lines.push_mut(Line { level, subject: subject.to_owned(), text: text.to_string(), remedy: None })
    }

    /// The value, or else a failure about `subject`.
    pub(crate) fn unless_failed<T>(&mut self, subject: &str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.fail(subject, error)).ok()
    }
}

impl Line {
    /// Says what mends it.
    pub fn remedy(&mut self, remedy: impl Display) {
        self.remedy = Some(remedy.to_string());
    }
}
