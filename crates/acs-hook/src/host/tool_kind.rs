//! The kinds of tool that hosts have built in.

/// What a built-in tool does, in terms that hold for every host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// Runs a command line.
    ///
    /// Some hosts pass on arguments that the tool will ignore, so only those named here are believed.
    Shell {
        /// The argument that holds the line.
        command: &'static str,
        /// The arguments that move its working directory, the strongest first.
        directory: &'static [&'static str],
    },
    /// Reads, lists or searches files.
    Read,
    /// Creates, edits or patches files.
    Write,
    /// Deletes a file.
    Delete,
    /// Reaches the network.
    Fetch,
    /// Reaches the addresses that the prose of its `prompt` mentions.
    FetchFromPrompt,
    /// Starts a subagent.
    Spawn,
}

impl ToolKind {
    /// A shell that runs its `command` argument, in the folder that one of `directory` names.
    #[must_use]
    pub const fn shell(directory: &'static [&'static str]) -> Self {
        Self::Shell { command: "command", directory }
    }
}
