//! Our part of a host's settings.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::command::HookCommand;

/// One file that the installer writes to.
#[derive(Clone, Debug)]
pub struct File {
    /// Where the host looks for it.
    pub path: PathBuf,
    /// Our part of it.
    pub content: Content,
}

impl File {
    /// A settings file that others may write to as well.
    pub fn settings(path: PathBuf, syntax: Syntax, entries: Vec<Entry>) -> Self {
        let content = Content::Settings { syntax, entries };
        Self { path, content }
    }
}

/// Our part of a file.
#[derive(Clone, Debug)]
pub enum Content {
    /// Some entries among other people's.
    Settings {
        /// What the host's parser accepts.
        syntax: Syntax,
        /// What to put there.
        entries: Vec<Entry>,
    },
    /// All of it.
    Script {
        /// What to put there.
        text: String,
        /// Reads the hook back from such a text. A file that yields none is someone else's.
        hook_in: fn(&str) -> Option<HookCommand>,
    },
}

/// What a host's parser accepts. Anything more would make it drop the file, and our hook with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// JSON, with these extensions.
    Json {
        /// A byte order mark.
        bom: bool,
        /// `//` and `/* */`.
        comments: bool,
        /// A comma before `}` or `]`.
        trailing_commas: bool,
    },
    /// TOML.
    Toml,
}

impl Syntax {
    /// JSON and nothing more.
    pub const JSON: Self = Self::Json { bom: false, comments: false, trailing_commas: false };
    /// JSON with every extension.
    pub const JSONC: Self = Self::Json { bom: true, comments: true, trailing_commas: true };

    /// The same language, with every extension.
    #[must_use]
    pub fn lenient(self) -> Self {
        match self {
            Self::Json { .. } => Self::JSONC,
            Self::Toml => Self::Toml,
        }
    }
}

/// The keys that lead to a value, outermost first.
pub type Keys = Vec<String>;

/// Builds [`Keys`].
pub fn keys(names: &[&str]) -> Keys {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// One thing to put in a settings file.
#[derive(Clone, Debug)]
pub enum Entry {
    /// An item of the list `hooks.<event>`: a handler, or a group with a `hooks` list of handlers.
    Hook(&'static str, Value),
    /// An item of a top-level list.
    Item(&'static str, Value),
    /// A top-level member that the host requires, added if it is absent.
    Required(&'static str, Value),
    /// A value that must hold. Uninstalling puts back the earlier one.
    Pin(Keys, Value),
    /// A pin that is no longer wanted.
    Unpin(Keys, Value),
    /// A value to delete, whether installing or uninstalling.
    Delete(Keys),
    /// A table to move, whether installing or uninstalling.
    Move(Keys, Keys),
}

impl Entry {
    /// A group that holds `handler` alone and matches every tool.
    pub fn group(event: &'static str, handler: Value) -> Self {
        Self::Hook(event, json!({"hooks": [handler]}))
    }

    /// A pin that the administrator may decline.
    pub fn pin_if(wanted: bool, keys: Keys, value: Value) -> Self {
        if wanted { Self::Pin(keys, value) } else { Self::Unpin(keys, value) }
    }
}
