//! What an adapter tells the installer: where its host's settings live, what to put there and what
//! turns it off. These are descriptions only; `acs-install` reads and writes the files.

mod command;
mod shape;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub use command::{Hook, TIMEOUT, WATCHED_TIMEOUT, handlers};
pub use shape::{Member, Shape, misshapen_groups};

/// How one host is wired to its adapter.
pub trait Wiring: Sync {
    /// The host's names and other fixed facts.
    fn about(&self) -> &'static About;

    /// The files that gate one user, whose settings are in `folder`. The first one holds the hook.
    fn user_files(&self, folder: &Path, hook: &Hook) -> Vec<File>;

    /// The files that gate every user of a machine. The first one holds the hook.
    ///
    /// With `exclusive`, the host is also told to run no other hooks, if it has such a setting.
    fn managed_files(&self, os: Os, hook: &Hook, exclusive: bool) -> Vec<File>;

    /// A shell call as the host would put it to the hook.
    fn sample(&self, hook: &Hook, call: &Call) -> Sample;

    /// Whatever keeps the hook of `scope` from running here, though it is wired.
    fn hazards(&self, machine: &dyn Machine, scope: Scope, hook: &Hook) -> Vec<Hazard>;

    /// Why the host would ignore a settings file that parses, if it would.
    fn rejects(&self, _settings: &Value) -> Option<String> {
        None
    }

    /// For a host that runs a user's hook only with recorded consent: the records that follow when
    /// the first of [`Self::user_files`] goes from `before` to `after`.
    fn consent(&self, _machine: &dyn Machine, _before: &Value, _after: &Value) -> Option<File> {
        None
    }
}

/// Fixed facts about a host.
#[derive(Debug)]
pub struct About {
    /// Its name on our command line, such as `claude-code`.
    pub id: &'static str,
    /// Its name in prose.
    pub name: &'static str,
    /// The adapter's file name.
    pub adapter: &'static str,
    /// The host's own programs, as found on `PATH`.
    pub programs: &'static [&'static str],
    /// The user's settings folder, relative to the home.
    pub folder: &'static str,
    /// Variables that move that folder, strongest first, each with the folder's path below it.
    pub moved_by: &'static [(&'static str, &'static str)],
    /// The oldest version known to block a call whose hook fails. `None` if the wiring sees to that.
    pub fails_closed_since: Option<&'static str>,
    /// JSON pointers into the adapter's reply, one of which holds the reason when it stops a call.
    pub reason_at: &'static [&'static str],
    /// What every user should hear once, on installing.
    pub caveat: Option<&'static str>,
    /// The name of the setting behind `exclusive` in [`Wiring::managed_files`].
    pub exclusive_setting: Option<&'static str>,
    /// Whether the host skips a managed file that anyone but root could change.
    pub needs_root_files: bool,
    /// The central settings that outrank the last of [`Wiring::managed_files`], if there are any.
    pub central_settings: Option<&'static str>,
}

impl About {
    /// The user's settings folder on `machine`.
    pub fn folder(&self, machine: &dyn Machine) -> PathBuf {
        let moved = self
            .moved_by
            .iter()
            .find_map(|(name, below)| Some(machine.path_var(name)?.join(below).components().collect()));
        moved.unwrap_or_else(|| machine.home().join(self.folder))
    }
}

/// A read-only view of the machine that is being wired or checked.
pub trait Machine {
    /// The operating system.
    fn os(&self) -> Os;
    /// The user's home.
    fn home(&self) -> &Path;
    /// The working folder, then its parents up to the repository's top. Empty if no project matters.
    fn project(&self) -> &[PathBuf];
    /// An environment variable that is set and not empty.
    fn var(&self, name: &str) -> Option<String>;
    /// The same, as an absolute path.
    fn path_var(&self, name: &str) -> Option<PathBuf>;
    /// A JSON or TOML file, read leniently. `Null` if it is absent or does not parse.
    fn settings(&self, path: &Path) -> Value;
    /// A folder's files with this extension, in order of name.
    fn list(&self, folder: &Path, extension: &str) -> Vec<PathBuf>;
    /// `path` with the symlinks in its existing part resolved.
    fn resolve(&self, path: &Path) -> PathBuf;
}

/// The systems whose managed folders are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    /// Linux, and any other Unix.
    Linux,
    /// macOS.
    MacOs,
}

/// Whose settings hold the hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One user's.
    User,
    /// The administrator's.
    Managed,
}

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
        hook_in: fn(&str) -> Option<Hook>,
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

/// A shell call that the installer or the doctor wants judged. It is never run.
#[derive(Debug)]
pub struct Call<'a> {
    /// The host's session id.
    pub session: &'a str,
    /// The host's id for this call.
    pub id: &'a str,
    /// The working folder.
    pub cwd: &'a str,
    /// The command line.
    pub command: &'a str,
}

impl Call<'_> {
    /// The payload in the `PreToolUse` dialect, which more than one host speaks.
    pub fn as_pre_tool_use(&self) -> Value {
        json!({
            "hook_event_name": "PreToolUse",
            "session_id": self.session,
            "transcript_path": "",
            "cwd": self.cwd,
            "tool_name": "Bash",
            "tool_input": {"command": self.command},
            "tool_use_id": self.id,
        })
    }
}

/// One run of a hook.
#[derive(Debug)]
pub struct Sample {
    /// The program that the host would start, then its arguments.
    pub argv: Vec<String>,
    /// What the host would send it.
    pub stdin: Value,
}

impl Sample {
    /// For a host that hands `line` to a shell.
    pub fn through_shell(line: String, stdin: Value) -> Self {
        let argv = vec!["/bin/sh".to_owned(), "-c".to_owned(), line];
        Self { argv, stdin }
    }
}

/// Something that keeps a wired hook from running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// What it is.
    pub problem: String,
    /// What mends it.
    pub remedy: String,
}

impl Hazard {
    /// A setting in `file` that turns the gate off.
    pub fn setting(file: &Path, setting: &str) -> Self {
        Self {
            problem: format!("{setting} in {} turns the gate off", file.display()),
            remedy: "remove that setting".to_owned(),
        }
    }

    /// An environment variable that turns the gate off.
    pub fn variable(name: &str) -> Self {
        Self { problem: format!("the variable {name} turns the gate off"), remedy: "unset it".to_owned() }
    }

    /// The same hazard in a file that users cannot change.
    #[must_use]
    pub fn for_administrator(self) -> Self {
        let remedy = "ask your administrator to run `acs install --managed`".to_owned();
        Self { remedy, ..self }
    }
}

/// The value at `pointer` in the last of `files` that has one, as hosts layer their settings.
pub fn in_force(machine: &dyn Machine, files: &[PathBuf], pointer: &str) -> Option<(PathBuf, Value)> {
    files.iter().rev().find_map(|file| {
        let value = machine.settings(file).pointer(pointer)?.clone();
        Some((file.clone(), value))
    })
}

/// Each of `names` in each of the project's folders, the nearest last.
pub fn project_files(machine: &dyn Machine, names: &[&str]) -> Vec<PathBuf> {
    let folders = machine.project().iter().rev();
    folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
}
