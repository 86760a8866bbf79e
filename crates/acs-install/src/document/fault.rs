//! What can be wrong with a settings file.

use super::path::Step;

/// Why a text is not a settings file, or cannot take an edit.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The host's parser would refuse it.
    #[error("line {line}: {message}")]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
    /// It parses, but holds another kind of value where ours must go.
    #[error("{0}")]
    Shape(String),
}

impl Fault {
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Self::Syntax { line, message: message.into() }
    }

    pub(super) fn expected(path: &[Step], kind: &str) -> Self {
        let names: Vec<String> = path
            .iter()
            .map(|step| match step {
                Step::Key(key) => (*key).to_owned(),
                Step::Index(index) => index.to_string(),
            })
            .collect();
        Self::Shape(format!("\"{}\" must be {kind}", names.join(".")))
    }
}
