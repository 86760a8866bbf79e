//! What one coding agent must say about itself in order to be gated.
//!
//! A host is two tables, its [`Hook`]s and its tools, and the wording of its replies. Most hosts
//! send nearly the same members, so [`read`] has readers for that common dialect, and
//! [`Host::translate`] brings a payload into it.

mod event;
mod installation;
mod payload;
pub mod read;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use event::{Call, CallId, Ending, Event, Finished, Status};
pub(crate) use installation::wired_files;
pub use installation::{Installation, read_json};
pub(crate) use payload::check_unquoted;
pub use payload::{Payload, Unreadable};

/// How a session id begins that stands for all the events of one workspace that came with none.
pub const SHARED_SESSION: &str = "workspace:";

/// One coding agent's side of the hook contract.
pub trait Host: Sync {
    /// The host's name, as in `acs-NAME`.
    fn name(&self) -> &'static str;

    /// The events that become steps; any other is ignored.
    ///
    /// The first must gate tool calls: input that names no event is blocked in its terms.
    fn hooks(&self) -> &'static [Hook];

    /// What a built-in tool does. A tool that is not known is gated all the same.
    fn tool(&self, name: &str) -> Option<ToolKind>;

    /// The folders and files that matter to a session. Asked once, when the session opens.
    fn places(&self, payload: &Payload, home: &Path) -> Places;

    /// The host's words for an outcome. `None` prints nothing.
    fn reply(&self, occasion: &Occasion, outcome: Outcome) -> Option<Value>;

    /// Renames members to the common dialect: `hook_event_name`, `session_id`, `cwd` and
    /// whatever the hook's reader takes.
    fn translate(&self, _payload: &mut Payload) {}

    /// The host that really sent this payload, when another one runs this host's hooks.
    fn guest(&self, _payload: &Payload) -> Option<&'static dyn Host> {
        None
    }

    /// At an [`Event::SettingsChange`]: how the settings would turn the gate off, if they would.
    fn objects_to_settings(&self, _payload: &Payload, _installation: &Installation) -> Option<String> {
        None
    }

    /// Whether an ask can be put to the user.
    fn can_ask(&self, occasion: &Occasion) -> bool {
        occasion.hook.asks
    }

    /// The member of a reply that is shown to the user and not to the model.
    fn notice_member(&self) -> Option<&'static str> {
        None
    }
}

/// Turns a payload into the event that it reports.
pub type Reader = fn(&mut Payload) -> Result<Event, Unreadable>;

/// One of a host's events, and what a reply to it can do.
#[derive(Debug)]
pub struct Hook {
    /// The event's name in `hook_event_name`.
    pub name: &'static str,
    /// What a reply can stop.
    pub gate: Gate,
    pub(crate) read: Reader,
    pub(crate) asks: bool,
    pub(crate) rewrites: bool,
}

impl Hook {
    /// An event whose reply can stop what `gate` names, and no more.
    pub const fn new(name: &'static str, gate: Gate, read: Reader) -> Self {
        Self { name, gate, read, asks: false, rewrites: false }
    }

    /// The reply can also put a question to the user.
    #[must_use]
    pub const fn asking(mut self) -> Self {
        self.asks = true;
        self
    }

    /// The reply can also replace the input, the result or the prompt.
    #[must_use]
    pub const fn rewriting(mut self) -> Self {
        self.rewrites = true;
        self
    }
}

/// What a reply to a hook can stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// A tool call or a subagent, before it starts.
    Call,
    /// A tool's result, before the model reads it.
    Result,
    /// A prompt or a compaction, before it reaches the model, or a change of settings before it is loaded.
    Prompt,
    /// Nothing: the host ignores a block here, or takes it to mean "keep working".
    Nothing,
}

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

/// Where a session works, and where its host keeps the wiring.
#[derive(Debug, Default)]
pub struct Places {
    /// The folders that the user opened. With none, the first `cwd` is the project.
    pub projects: Vec<String>,
    /// Folders that the host sets aside for the agent, such as for plans and memory.
    pub workspaces: Vec<PathBuf>,
    /// The files and folders that hold the hook's wiring. Relative ones are in the project.
    pub settings: Vec<PathBuf>,
}

/// What a reply answers.
#[derive(Clone, Debug)]
pub struct Occasion {
    /// The event.
    pub hook: &'static Hook,
    /// The tool's name; empty if the event is not about a tool.
    pub tool: String,
    /// The `exit_code` of a command that has run, for a host that must be told it again.
    pub exit_code: Option<i64>,
    /// The user's choices about replies.
    pub preferences: Preferences,
}

/// The config keys that change how a host is answered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Preferences {
    /// Tell Cursor "allow" in place of "no opinion".
    pub cursor_allow: bool,
    /// Let Gemini CLI prompt, although that breaks a headless run.
    pub gemini_prompts: bool,
}

/// What the host is to do. It is only ever given one that its [`Hook`] can carry out.
#[derive(Debug, PartialEq)]
#[must_use]
pub enum Outcome {
    /// No opinion: the user's own permission rules still apply.
    Pass,
    /// Stop the call or the prompt, for this reason.
    Block(String),
    /// Ask the user, with this reason.
    Ask(String),
    /// Go on with this input, response or prompt in place of the original.
    Rewrite(Value),
    /// Keep a result from the model.
    Withhold {
        /// What the model is told.
        reason: String,
        /// The response in its own shape with the reason as its only text, if it was readable.
        stand_in: Option<Value>,
    },
}

/// The folder that `variable` names, or else `fallback`.
pub fn folder(variable: &str, fallback: PathBuf) -> PathBuf {
    named_path(variable).unwrap_or(fallback)
}

/// The file or folder that `variable` names. In [`Places::settings`], a relative one is in the project.
#[must_use]
pub fn named_path(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
