//! What is wrong with a file of a policy.

/// A fault in a policy, with the place to look.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {message}", .line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct Fault {
    /// The file or folder at fault.
    pub file: String,
    /// The line, counted from 1, where it is known.
    pub line: Option<u32>,
    /// What is wrong, on one line.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(file: impl ToString, line: Option<u32>, message: impl ToString) -> Self {
        Self { file: file.to_string(), line, message: message.to_string() }
    }
}
