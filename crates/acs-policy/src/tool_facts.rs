//! The facts of a call to a tool that is no shell, from the tool's name and its arguments.

use std::collections::HashSet;

use acs_core::call::{Capability, ToolCall, name_words, patch};
use acs_shell::{Access, Command, FileUse, Hazard, Place, destroys_data, host_of, listed};

use crate::file_url;
use serde_json::Value;

use crate::search_filter;

const LISTING_WORDS: &str = "glob ls list tree find info stat exists directory";
const EDITING_WORDS: &str = "write edit create append replace patch save update insert put modify overwrite";
const FILE_WORDS: &str = "file files filesystem fs directory dir folder path";
const DATABASE_WORDS: &str = "sql db database query execute migration postgres postgresql pg mysql mariadb sqlite \
    mssql supabase neon bigquery snowflake clickhouse duckdb mongo mongodb redis cypher d1";

struct Tool<'a> {
    call: &'a ToolCall<'a>,
    place: &'a Place,
    /// The words of its name: `read` and `file` for `readFile`.
    words: Vec<String>,
}

pub(crate) fn of(call: &ToolCall<'_>, place: &Place) -> Command {
    let tool = Tool { call, place, words: name_words(call.tool) };
    let access = tool.access();
    let mut command = Command { files: tool.files(access), ..Command::default() };
    for url in call.urls() {
        let Some(path) = file_url::path_of(url) else {
            command.hosts.extend(host_of(url));
            continue;
        };
        // A tool that fetches `file:///etc/shadow` reads it. A file tool's plain URL is among its files already.
        if access.is_none() || url.strip_prefix("file://") != Some(&path) {
            command.files.push(tool.file(&path, access.unwrap_or(Access::Read), false));
        }
    }
    command.hosts.dedup();
    if tool.drops_data() {
        command.hazards.push(Hazard::DropsData);
    }
    if call.capability.is_none() && acs_shell::names_destruction(call.tool.rsplit("__").next().unwrap_or(call.tool)) {
        command.hazards.push(Hazard::DestroysResource);
    }
    if tool.discards_changes() {
        command.hazards.push(Hazard::DiscardsChanges);
    }
    command
}

impl Tool<'_> {
    /// Whether its name has one of `words`.
    fn says(&self, words: &str) -> bool {
        self.words.iter().any(|word| listed(words, word))
    }

    /// What it does to the files that it names. `None` if it does not open them.
    fn access(&self) -> Option<Access> {
        let name = self.call.tool.to_ascii_lowercase();
        let is_viewing = name.starts_with("str_replace_") && self.call.arguments.text(&["command"]) == Some("view");
        match self.call.capability {
            Some(Capability::Delete) => Some(Access::Delete),
            Some(Capability::Write) if is_viewing => Some(Access::Read),
            Some(Capability::Write) => Some(Access::Edit),
            Some(Capability::Read) if self.says(LISTING_WORDS) => None,
            Some(Capability::Read) => Some(Access::Read),
            Some(Capability::Execute | Capability::Egress | Capability::Spawn) => None,
            None => self.access_by_name(&name),
        }
    }

    fn access_by_name(&self, name: &str) -> Option<Access> {
        let access = if self.says("delete remove rm unlink trash") {
            Access::Delete
        } else if self.says("move rename mv") {
            Access::Move
        } else if self.says("upload send attach post") {
            Access::Send
        } else if self.says(EDITING_WORDS) {
            Access::Edit
        } else if self.says(LISTING_WORDS) || name.ends_with("search_files") {
            return None;
        } else {
            Access::Read
        };
        // To `delete_user`, the `path` `/users/7` is no file. It counts as the mildest change, in case it is one.
        Some(if access.changes() && !self.says(FILE_WORDS) { Access::Append } else { access })
    }

    fn files(&self, access: Option<Access>) -> Vec<FileUse> {
        let mut files = if access.is_some_and(Access::changes) { self.patched_files() } else { Vec::new() };
        let walks = self.says("grep rg search many") || matches!(access, Some(Access::Delete | Access::Move));
        let recursive = walks && files.is_empty();
        if access.is_some() {
            files.extend(self.call.arguments.destinations().map(|file| self.file(file, Access::Create, false)));
        }
        let mut seen: HashSet<_> = files.iter().map(|file| file.path.clone()).collect();
        for text in self.call.paths() {
            let mut file = self.file(text, access.unwrap_or(Access::List), recursive);
            file.is_rewritten = file.access == Access::Edit && self.call.arguments.has_whole_contents();
            if seen.insert(file.path.clone()) {
                files.push(file);
            }
        }
        // A search with the filter `.env*` reads those files.
        if access == Some(Access::Read) && walks {
            // With no folder, it searches the working directory.
            if files.is_empty() && self.call.capability == Some(Capability::Read) {
                files.push(FileUse::new(self.place.cwd.clone(), Access::Read, true));
            }
            let folder = files.first().map_or(&self.place.cwd, |file| &file.path).clone();
            let globs = self.call.arguments.search_filters().flat_map(search_filter::globs);
            files.extend(globs.map(|glob| FileUse::new(folder.join(&glob), Access::Read, false)));
        }
        files
    }

    /// An edit tool shows its change, so even a file that it writes whole counts as edited.
    fn patched_files(&self) -> Vec<FileUse> {
        let use_of = |(change, file)| match change {
            patch::Change::Write => FileUse { is_rewritten: true, ..self.file(file, Access::Edit, false) },
            patch::Change::Edit => self.file(file, Access::Edit, false),
            patch::Change::Delete => self.file(file, Access::Delete, false),
        };
        self.call.arguments.patched_files().map(use_of).collect()
    }

    fn file(&self, text: &str, access: Access, recursive: bool) -> FileUse {
        FileUse::new(self.place.resolve(text), access, recursive)
    }

    fn drops_data(&self) -> bool {
        if self.call.capability.is_some() {
            return false;
        }
        let arguments = self.call.arguments;
        // The `query` of `search_postgres_docs` is no statement.
        let is_database = self.says(DATABASE_WORDS) && !self.says("search docs");
        let is_named_for_it = self.says("drop truncate") && self.says("table database collection schema");
        is_named_for_it || arguments.sql().any(destroys_data) || (is_database && arguments.queries().any(destroys_data))
    }

    /// A tool that leaves a worktree removes one with work in it only when it is given `discard_changes`.
    fn discards_changes(&self) -> bool {
        // A host may take the text `"true"` for a yes.
        let is_yes = |value: &Value| !matches!(value, Value::Null | Value::Bool(false)) && value != "false";
        let arguments = self.call.arguments;
        arguments.get("discard_changes").is_some_and(is_yes) && arguments.text(&["action"]) != Some("keep")
    }
}
