//! One tool call in host-free terms: where it runs and what it would do.

use acs_core::{CallContext, capability};
use acs_shell::{Access, Command, Facts, FileUse, Hazard, Path, Place};
use serde_json::{Map, Value};

use crate::place::{marked_project, place};
use crate::search_filter;

const BRIEF_PATH_BYTES: usize = 16 << 10;

const SHELL_TOOLS: &str = "bash sh zsh shell powershell pwsh terminal exec execute_command exec_command run_command \
    run_shell_command run_terminal_cmd run_terminal_command run_in_terminal local_shell shell_command execute_bash \
    start_process run_shell shell_exec";
const READ_TOOLS: &str =
    "read view cat grep rg read_file read_many_files search_file_content grep_search notebookread view_image";
const WRITE_TOOLS: &str = "write edit multiedit notebookedit create replace patch apply_patch write_file edit_file \
    str_replace_editor str_replace_based_edit_tool";
const LISTING_WORDS: &str = "glob ls list tree find info stat exists directory";
const COMMAND_ARGUMENTS: [&str; 4] = ["command", "cmd", "script", "commandLine"];
const PATH_ARGUMENTS: &str = "path paths file files filepath filepaths filename absolutepath notebookpath targetfile \
    relativepath dirpath directory source src sourcepath localpath uri attachment attachments";
const TARGET_ARGUMENTS: &str = "destination dest destinationpath newpath outputpath outputfile savepath";
const FILTER_ARGUMENTS: &str = "glob globs include includes includepattern filepattern globpattern";
const QUERY_ARGUMENTS: &str = "sql statement statements query queries command";

/// A `toolCallRequest`, read.
pub(crate) struct Call<'a> {
    pub(crate) tool: &'a str,
    pub(crate) operation: Option<&'a str>,
    pub(crate) arguments: Arguments<'a>,
    pub(crate) context: &'a CallContext,
    pub(crate) kind: Kind,
    pub(crate) place: Place,
    pub(crate) facts: Facts,
    /// The text of a shell command.
    pub(crate) line: Option<&'a str>,
    /// What the tool does, if the client says so or its name is well known.
    pub(crate) capability: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Shell,
    /// One of the host's own tools.
    Native,
    /// An MCP tool, or one that nobody has described.
    Custom,
}

/// A call's arguments, without the `{"value": …}` around each.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a>(Option<&'a Map<String, Value>>);

impl<'a> Arguments<'a> {
    pub(crate) fn iter(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.into_iter().flatten().map(|(name, datum)| (name.as_str(), &datum["value"]))
    }

    /// An argument by name, or a value inside one by a dotted name.
    pub(crate) fn get(self, name: &str) -> Option<&'a Value> {
        let top = |name| self.0?.get(name)?.get("value");
        top(name).or_else(|| {
            let mut steps = name.split('.');
            let first = top(steps.next()?)?;
            steps.try_fold(first, |value, step| value.get(step))
        })
    }

    pub(crate) fn text(self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.get(name)?.as_str())
    }

    /// The strings in the arguments whose names, in lower case and without `_`, are in `names`.
    fn strings(self, names: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter()
            .filter(move |(name, _)| has_word(names, &plain(name)))
            .flat_map(|(_, value)| match value {
                Value::Array(items) => items.as_slice(),
                other => std::slice::from_ref(other),
            })
            .filter_map(Value::as_str)
    }
}

impl<'a> Call<'a> {
    pub(crate) fn read(payload: &'a Value, context: &'a CallContext) -> Self {
        Self::read_with(payload, context, false).expect("only a brief reading gives up")
    }

    /// [`read`](Self::read), unless reading or judging the call would be much work.
    pub(crate) fn read_briefly(payload: &'a Value, context: &'a CallContext) -> Option<Self> {
        let call = Self::read_with(payload, context, true)?;
        let files = call.facts.commands.iter().flat_map(|command| &command.files);
        (files.map(|file| file.path.as_str().len()).sum::<usize>() <= BRIEF_PATH_BYTES).then_some(call)
    }

    fn read_with(payload: &'a Value, context: &'a CallContext, is_brief: bool) -> Option<Self> {
        let tool = payload["tool"]["name"].as_str().unwrap_or("");
        let arguments = Arguments(payload["arguments"].as_object());
        let name = tool.to_ascii_lowercase();
        let capability = payload["capability"].as_str().filter(|known| is_ours(known)).or_else(|| capability_of(&name));
        let mut call = Self {
            tool,
            operation: payload["operation"].as_str(),
            arguments,
            context,
            kind: if capability.is_some() { Kind::Native } else { Kind::Custom },
            place: place(context, arguments),
            facts: Facts::default(),
            line: None,
            capability,
        };
        let raw_command = payload["raw_command"].as_str();
        let runs = raw_command.is_some() || capability == Some(capability::EXECUTE);
        if runs || (capability.is_none() && is_shell_server(&name)) {
            call.kind = if runs && !name.starts_with("mcp") { Kind::Shell } else { Kind::Custom };
            call.line = raw_command.or_else(|| arguments.text(&COMMAND_ARGUMENTS));
            call.facts = call.shell_facts(&name, is_brief)?;
            let hosts: Vec<String> = call.urls().filter_map(acs_shell::host_of).collect();
            if !hosts.is_empty() {
                call.facts.commands.push(Command { hosts, ..Command::default() });
            }
        } else {
            call.facts.commands.push(call.tool_facts(&name, capability));
        }
        Some(call)
    }

    /// The roots that must not be lost. The others are worktrees, the host's notes and the user's own additions.
    pub(crate) fn projects(&self) -> impl Iterator<Item = Path> {
        let marked = self.context.roots.iter().filter_map(|root| marked_project(root));
        let around_first = self.place.roots.iter().filter(|root| self.place.roots[0].is_within(root));
        around_first.cloned().chain(marked.map(|folder| self.place.resolve(folder)))
    }

    /// The words of a command that is given as a list, and not as a [`line`](Self::line).
    pub(crate) fn argv(&self) -> Vec<&'a str> {
        self.arguments.strings("command cmd argv").collect()
    }

    /// The URLs that a tool other than a shell names.
    pub(crate) fn urls(&self) -> impl Iterator<Item = &'a str> {
        // Claude Code's `Monitor` opens a WebSocket.
        let socket = self.arguments.text(&["ws.url"]);
        let named = self.arguments.strings("url urls uri endpoint").chain(socket);
        self.context.urls.iter().map(String::as_str).chain(named)
    }

    /// The statements that a database tool is given.
    pub(crate) fn queries(&self) -> impl Iterator<Item = &'a str> {
        self.arguments.strings(QUERY_ARGUMENTS)
    }

    fn shell_facts(&self, name: &str, is_brief: bool) -> Option<Facts> {
        match self.line {
            Some(line) if name.contains("powershell") || name == "pwsh" => {
                (!is_brief).then(|| acs_shell::analyze_powershell(line, &self.place))
            }
            Some(line) if is_brief => acs_shell::analyze_briefly(line, &self.place),
            Some(line) => Some(acs_shell::analyze(line, &self.place)),
            None => (!is_brief).then(|| acs_shell::analyze_argv(&self.argv(), &self.place)),
        }
    }

    fn tool_facts(&self, name: &str, capability: Option<&str>) -> Command {
        let words = words(self.tool);
        let says = |list| words.iter().any(|word| has_word(list, word));
        let mut command = Command::default();
        let is_viewing = name.starts_with("str_replace_") && self.arguments.text(&["command"]) == Some("view");
        let access = match capability {
            Some(capability::DELETE) => Some(Access::Delete),
            Some(capability::WRITE) if is_viewing => Some(Access::Read),
            Some(capability::WRITE) => Some(Access::Edit),
            Some(capability::READ) => (!says(LISTING_WORDS)).then_some(Access::Read),
            Some(_) => None,
            None if says("delete remove rm unlink trash") => Some(Access::Delete),
            None if says("move rename mv") => Some(Access::Move),
            None if says("upload send attach post") => Some(Access::Send),
            None if says("write edit create append replace patch save update insert put modify overwrite") => {
                Some(Access::Edit)
            }
            None if says(LISTING_WORDS) || name.ends_with("search_files") => None,
            None => Some(Access::Read),
        };
        // A `path` such as `/users/7` is a file only to a tool that is about files.
        let on_files = capability.is_some() || says("file files filesystem fs directory dir folder path");
        let access = access.map(|access| if access.changes() && !on_files { Access::Append } else { access });
        command.files =
            self.files(access, says("grep rg search many") || matches!(access, Some(Access::Delete | Access::Move)));
        for url in self.urls() {
            match url.strip_prefix("file://") {
                Some(_) if access.is_none() => command.files.push(self.file(url, Access::Read, false)),
                Some(_) => {}
                None => command.hosts.extend(acs_shell::host_of(url)),
            }
        }
        command.hosts.dedup();
        if capability.is_none() && self.drops_data(&says) {
            command.hazards.push(Hazard::DropsData);
        }
        // Claude Code's `ExitWorktree` removes a worktree with work in it only when told so.
        if self.arguments.get("discard_changes").is_some_and(is_true)
            && self.arguments.text(&["action"]) != Some("keep")
        {
            command.hazards.push(Hazard::DiscardsChanges);
        }
        command
    }

    fn files(&self, access: Option<Access>, recursive: bool) -> Vec<FileUse> {
        let patches =
            self.arguments.strings("command input patch patchtext").filter(|_| access.is_some_and(Access::changes));
        let patched = patches.flat_map(acs_shell::patched_files);
        let mut files: Vec<FileUse> = patched
            .map(|(access, file)| self.file(file, if access == Access::Delete { access } else { Access::Edit }, false))
            .collect();
        let patched = files.len();
        files.extend(
            self.arguments
                .strings(TARGET_ARGUMENTS)
                .filter(|_| access.is_some())
                .map(|file| self.file(file, Access::Create, false)),
        );
        let named = self.context.paths.iter().map(String::as_str).chain(self.arguments.strings(PATH_ARGUMENTS));
        let mut seen: std::collections::HashSet<_> = files.iter().map(|file| file.path.clone()).collect();
        for text in named.filter(|text| !text.is_empty() && (!text.contains("://") || text.starts_with("file://"))) {
            let file = self.file(text, access.unwrap_or(Access::List), recursive && patched == 0);
            if seen.insert(file.path.clone()) {
                files.push(file);
            }
        }
        // A search that is limited to certain names reads those files.
        if access == Some(Access::Read) && recursive {
            let folder = files.first().map_or(&self.place.cwd, |file| &file.path).clone();
            let chosen = self.arguments.strings(FILTER_ARGUMENTS).flat_map(search_filter::globs);
            files.extend(chosen.map(|glob| FileUse {
                path: folder.join(&glob),
                access: Access::Read,
                recursive: false,
            }));
        }
        files
    }

    fn file(&self, text: &str, access: Access, recursive: bool) -> FileUse {
        FileUse { path: self.place.resolve(text), access, recursive }
    }

    fn drops_data(&self, says: &impl Fn(&'static str) -> bool) -> bool {
        const DATABASE_WORDS: &str = "sql db database query execute migration postgres postgresql pg mysql mariadb sqlite mssql \
            supabase neon bigquery snowflake clickhouse duckdb mongo mongodb redis cypher d1";
        let names = if says(DATABASE_WORDS) && !says("search docs") { QUERY_ARGUMENTS } else { "sql" };
        self.arguments.strings(names).any(acs_shell::destroys_data)
            || (says("drop truncate") && says("table database collection schema"))
    }
}

/// A host may take the text `"true"` for a yes.
fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value != "false"
}

fn is_ours(name: &str) -> bool {
    use capability::{DELETE, EGRESS, EXECUTE, READ, SPAWN, WRITE};
    [EXECUTE, READ, WRITE, DELETE, EGRESS, SPAWN].contains(&name)
}

/// What a tool does, by the names that hosts commonly use.
fn capability_of(name: &str) -> Option<&'static str> {
    let known = [
        (SHELL_TOOLS, capability::EXECUTE),
        (READ_TOOLS, capability::READ),
        ("glob ls list list_directory list_dir", capability::READ),
        (WRITE_TOOLS, capability::WRITE),
        ("delete delete_file", capability::DELETE),
        ("webfetch web_fetch fetch websearch web_search google_web_search", capability::EGRESS),
    ];
    known.into_iter().find(|(names, _)| has_word(names, name)).map(|(_, capability)| capability)
}

/// Whether `name` is a shell tool behind a server's prefix, as in `mcp__desktop__run_command`.
fn is_shell_server(name: &str) -> bool {
    SHELL_TOOLS
        .split_whitespace()
        .any(|tool| name.strip_suffix(tool).is_some_and(|prefix| prefix.ends_with(['_', '-', '.', ':'])))
        && !["sql", "redis", "db_"].iter().any(|database| name.contains(database))
}

/// The lower-case words of `readFile`, `read_file` or `fs.read-file`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (c, previous) in name.chars().zip(std::iter::once(' ').chain(name.chars())) {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// `old_string` and `oldString` both give `oldstring`.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether `word` is in a list that blanks separate.
pub(crate) fn has_word(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}
