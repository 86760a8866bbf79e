//! A call's arguments, and which of them hold a command, a path, a URL or a query.

use serde_json::{Map, Value};

use super::patch;

// These names are compared as `ArgumentName` does: `filepath` stands for `file_path` and `filePath` too.
#[rustfmt::skip]
const PATHS: &[&str] = &[
    "path", "paths", "file", "files", "filepath", "filepaths", "filename", "absolutepath", "notebookpath",
    "targetnotebook", "targetfile", "targetdirectory", "relativepath", "dirpath", "directory", "source", "src",
    "sourcepath", "localpath", "uri", "attachment", "attachments",
];
const DESTINATIONS: &[&str] =
    &["destination", "dest", "destinationpath", "newpath", "outputpath", "outputfile", "savepath"];
const SEARCH_FILTERS: &[&str] =
    &["glob", "globs", "include", "includes", "includepattern", "filepattern", "globpattern"];
const PATCHES: &[&str] = &["command", "input", "patch", "patchtext"];
const CONTENTS: &[&str] = &["content", "contents", "filetext"];
const URLS: &[&str] = &["url", "urls", "uri", "endpoint"];
const QUERIES: &[&str] = &["sql", "statement", "statements", "query", "queries", "command"];
const ARGVS: &[&str] = &["command", "cmd", "argv"];
const COMMAND_ARGUMENTS: &[&str] = &["args", "arguments"];

// These are compared exactly, and the first that a call has counts.
const COMMAND_LINES: &[&str] =
    &["command", "cmd", "script", "commandLine", "CommandLine", "command_line", "Command", "input"];
const WORKING_FOLDERS: &[&str] = &["cwd", "workdir", "working_directory"];
const OTHER_FOLDERS: &[&str] = &["dir_path", "directory"];
const MAIN_ARGUMENTS: &[&str] = &["url", "file_path", "filePath", "notebook_path", "path", "pattern", "query"];

/// The arguments of a call, by name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arguments<'a> {
    members: Option<&'a Map<String, Value>>,
    /// On the wire each value is wrapped, as `{"value": …}`.
    are_wrapped: bool,
}

/// An argument's name. Letter case, `_` and `-` do not count, so `old_string` and `oldString` are one name.
#[derive(Clone, Copy, Debug)]
pub struct ArgumentName<'a>(pub &'a str);

impl<'a> Arguments<'a> {
    /// The input that a host gives its tool.
    #[must_use]
    pub fn of_input(input: &'a Map<String, Value>) -> Self {
        Self { members: Some(input), are_wrapped: false }
    }

    /// Those of a `toolCallRequest`'s payload, where each is wrapped as `{"value": …}`.
    pub fn of_payload(payload: &'a Value) -> Self {
        Self { members: payload["arguments"].as_object(), are_wrapped: true }
    }

    /// Each name and its value.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.members.into_iter().flatten().map(move |(name, member)| (name.as_str(), self.unwrap(member)))
    }

    /// A copy of them all, as one JSON object.
    #[must_use]
    pub fn to_object(self) -> Map<String, Value> {
        self.iter().map(|(name, value)| (name.to_owned(), value.clone())).collect()
    }

    /// An argument by its name, or a value inside one by a dotted name such as `order.amount`.
    #[must_use]
    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.top_level(name).or_else(|| {
            let mut steps = name.split('.');
            let first = self.top_level(steps.next()?)?;
            steps.try_fold(first, |value, step| value.get(step))
        })
    }

    /// The first of the arguments called `names` that is a string.
    #[must_use]
    pub fn text(self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.get(name)?.as_str())
    }

    /// The files and folders that the tool is pointed at. `file:///a` gives `/a`, and other URLs are left out.
    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        let without_scheme = self.strings(PATHS).map(|text| text.strip_prefix("file://").unwrap_or(text));
        without_scheme.filter(|text| !text.is_empty() && !is_url(text))
    }

    /// Where a tool that copies, moves or saves puts its result.
    pub fn destinations(self) -> impl Iterator<Item = &'a str> {
        self.strings(DESTINATIONS)
    }

    /// The files that a patch among the arguments names.
    pub fn patched_files(self) -> impl Iterator<Item = (patch::Change, &'a str)> {
        self.strings(PATCHES).flat_map(patch::files)
    }

    /// Whether they give a file's whole new text, as those of `Write` do and those of `Edit` do not.
    #[must_use]
    pub fn has_whole_contents(self) -> bool {
        self.strings(CONTENTS).next().is_some()
    }

    /// Whether they name a shell that is already running, and so may have changed its folder.
    #[must_use]
    pub fn names_running_shell(self) -> bool {
        self.iter().any(|(name, _)| ArgumentName(name).is_one_of(&["shellid", "sessionid"]))
    }

    /// The filters that limit a search to certain files, such as `*.{js,ts}`.
    pub fn search_filters(self) -> impl Iterator<Item = &'a str> {
        self.strings(SEARCH_FILTERS)
    }

    /// The addresses that the tool is pointed at. `ws.url` is that of a WebSocket.
    pub fn urls(self) -> impl Iterator<Item = &'a str> {
        self.strings(URLS).chain(self.text(&["ws.url"]))
    }

    /// What would be the statements of a database tool.
    pub fn queries(self) -> impl Iterator<Item = &'a str> {
        self.strings(QUERIES)
    }

    /// The statements in an argument called `sql`, which are SQL whatever the tool.
    pub fn sql(self) -> impl Iterator<Item = &'a str> {
        self.strings(&["sql"])
    }

    /// The words of a command that is given as a list, such as `["rm", "-r", "out"]`.
    pub fn argv(self) -> impl Iterator<Item = &'a str> {
        self.strings(ARGVS)
    }

    /// Whole command lines that are given as a list, as in `{"commands": ["cd out", "rm -r old"]}`.
    pub fn command_lines(self) -> impl Iterator<Item = &'a str> {
        self.strings(&["commands"])
    }

    /// The strings of both kinds of list: [`argv`](Self::argv), and then [`command_lines`](Self::command_lines).
    pub fn listed_commands(self) -> impl Iterator<Item = &'a str> {
        self.argv().chain(self.command_lines())
    }

    /// The words that follow a command that is given apart from them, as in `{"command": "rm", "args": ["-r", "out"]}`.
    pub fn command_arguments(self) -> impl Iterator<Item = &'a str> {
        self.strings(COMMAND_ARGUMENTS)
    }

    /// The folder that the tool is told to run in.
    #[must_use]
    pub fn working_folder(self) -> Option<&'a str> {
        self.text(WORKING_FOLDERS)
    }

    /// That, or else a folder that it is told to look at.
    #[must_use]
    pub fn any_folder(self) -> Option<&'a str> {
        self.working_folder().or_else(|| self.text(OTHER_FOLDERS))
    }

    /// The name of the one argument that says most about a built-in tool's call: its URL, or else its file.
    #[must_use]
    pub fn main_argument(self) -> Option<&'static str> {
        MAIN_ARGUMENTS.iter().copied().find(|name| self.text(&[name]).is_some())
    }

    pub(super) fn command_line(self) -> Option<&'a str> {
        self.text(COMMAND_LINES)
    }

    /// The strings in the arguments called `names`, and in their lists.
    fn strings(self, names: &'static [&'static str]) -> impl Iterator<Item = &'a str> {
        let named = self.iter().filter(move |(name, _)| ArgumentName(name).is_one_of(names));
        let items = named.flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        items.filter_map(Value::as_str)
    }

    fn top_level(self, name: &str) -> Option<&'a Value> {
        let member = self.members?.get(name)?;
        if self.are_wrapped { member.get("value") } else { Some(member) }
    }

    fn unwrap(self, member: &'a Value) -> &'a Value {
        if self.are_wrapped { &member["value"] } else { member }
    }
}

/// Whether `text` can be left unjudged as a URL. A file tool opens `ab://../../.bashrc` as the path `../.bashrc`.
fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let is_scheme = !scheme.is_empty() && !scheme.contains(['/', '\\']);
    is_scheme && !rest.split(['/', '\\']).any(|component| component == "..")
}

impl ArgumentName<'_> {
    /// Whether it is one of `names`, which are in lower case and have no `_` or `-`.
    #[must_use]
    pub fn is_one_of(self, names: &[&str]) -> bool {
        let letters = self.0.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase());
        names.iter().any(|name| name.bytes().eq(letters.clone()))
    }

    /// Whether it says outright that it holds a path, as `remote_path` does and `source` does not.
    #[must_use]
    pub fn says_path(self) -> bool {
        self.0.to_lowercase().contains("path")
    }
}
