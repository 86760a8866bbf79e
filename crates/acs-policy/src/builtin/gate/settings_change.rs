//! What a call would make of a file of settings, as far as the call and the disk show it.

use acs_core::call::CallKind;
use acs_shell::{Access, Command, FileUse, Machine, Path, listed};
use serde_json::Value;

use super::{settings_edit, settings_text};
use crate::builtin::sequence;
use crate::call::AnalyzedCall;

const OLD_TEXT: [&str; 4] = ["old_string", "oldString", "old_str", "oldText"];
const NEW_TEXT: [&str; 4] = ["new_string", "newString", "new_str", "newText"];
const JQ_LAYOUT_OPTIONS: &str = "--arg --argjson --indent --tab -S --sort-keys -c --compact-output -M";
/// A call with more edits of one file than this is not looked into.
const MOST_EDITS: usize = 64;
/// Nor is one that would make the file larger than this.
const MAX_BYTES: usize = 4 << 20;

pub(super) enum Change<'a> {
    /// An edit tool replaces each of these texts with the one beside it.
    Edits(Vec<(String, String)>),
    /// The file gets this text.
    Whole(String),
    /// A command line writes it, with nothing but its own text to go by.
    Command(&'a str),
    /// It is removed or locked, or gets a text that cannot be seen.
    Other,
}

impl<'a> Change<'a> {
    pub(super) fn of(call: &'a AnalyzedCall<'_>, command: &Command, file: &FileUse) -> Self {
        if matches!(file.access, Access::Delete | Access::Move | Access::Permissions) {
            return Self::Other;
        }
        let arguments = call.request.arguments;
        if call.request.kind == CallKind::Shell || call.request.command_line.is_some() {
            let source = file.transfer.and_then(|at| command.transfers.get(at)).map(|transfer| &transfer.source);
            // After `jq … > new.json`, that file no longer holds what the disk shows.
            let is_first = call.facts.commands.first().is_some_and(|first| std::ptr::eq(first, command));
            let copied = source.filter(|_| is_first).and_then(|source| text_of(call, source));
            return copied.map_or(Self::Command(call.request.command_line.unwrap_or_default()), Self::Whole);
        }
        let patch =
            arguments.iter().filter_map(|(_, value)| value.as_str()).find(|text| text.contains("*** Begin Patch"));
        let edits = match (arguments.get("edits").and_then(Value::as_array), patch) {
            (Some(edits), _) => edits.iter().map(|edit| replacement(|name| edit[name].as_str())).collect(),
            (None, Some(patch)) => return Self::of_patch(call, patch, &file.path),
            (None, None) => replacement(|name| arguments.text(&[name])).map(|edit| vec![edit]),
        };
        match (edits, arguments.text(&["content", "file_text"])) {
            (Some(edits), None) if (1..=MOST_EDITS).contains(&edits.len()) => Self::Edits(edits),
            (None, Some(whole)) => Self::Whole(whole.to_owned()),
            _ => Self::Other,
        }
    }

    /// The part of Codex's `apply_patch` that is about `path`.
    fn of_patch(call: &AnalyzedCall<'_>, patch: &str, path: &Path) -> Self {
        let mut edits: Vec<(String, String)> = Vec::new();
        let mut is_ours = false;
        let mut is_added = false;
        for line in patch.lines() {
            if let Some((action, name)) = line.strip_prefix("*** ").and_then(|header| header.split_once(": ")) {
                is_ours = call.place.resolve(name.trim()) == *path;
                is_added |= is_ours && action == "Add File";
            }
            if is_ours && line.starts_with(['*', '@']) {
                edits.push(Default::default());
            } else if let (true, Some((old, new))) = (is_ours, edits.last_mut()) {
                let text = format!("{}\n", line.get(1..).unwrap_or_default());
                old.push_str(if line.starts_with('+') { "" } else { &text });
                new.push_str(if line.starts_with('-') { "" } else { &text });
            }
        }
        edits.retain(|(old, new)| old != new);
        match edits.len() {
            _ if patch.contains("*** Move to: ") => Self::Other,
            1 if is_added => Self::Whole(edits.remove(0).1),
            1..=MOST_EDITS if !is_added => Self::Edits(edits),
            _ => Self::Other,
        }
    }

    /// The file's text afterwards, if it was `before`.
    pub(super) fn result(&self, before: Option<&str>) -> Option<String> {
        match self {
            Self::Whole(text) => Some(text.clone()),
            Self::Edits(edits) => edits.iter().try_fold(before?.replace("\r\n", "\n"), |text, (old, new)| {
                // A text that is there several times is either refused, or replaced each time.
                let count = if old.is_empty() { 0 } else { text.matches(old.as_str()).count() };
                let fits = text.len() + count.saturating_mul(new.len()) <= MAX_BYTES;
                (count > 0 && fits).then(|| text.replace(old.as_str(), new))
            }),
            Self::Command(_) | Self::Other => None,
        }
    }

    /// Whether it sets something that turns hooks off, such as `disableAllHooks`.
    pub(super) fn turns_hooks_off(&self, before: Option<&str>) -> bool {
        let adds_switch = |old: &str, new: &str| settings_text::switches(new) > settings_text::switches(old);
        match (self.result(before), self) {
            (Some(after), _) => adds_switch(before.unwrap_or_default(), &after),
            (None, Self::Edits(edits)) => edits.iter().any(|(old, new)| adds_switch(old, new)),
            (None, Self::Command(line)) => adds_switch("", line),
            (None, Self::Whole(_) | Self::Other) => false,
        }
    }
}

/// The text of the file at `path`, if that can be seen.
pub(super) fn text_of(call: &AnalyzedCall<'_>, path: &Path) -> Option<String> {
    if path.is_exact() && *path.machine() == Machine::Local { call.disk.text(path) } else { None }
}

fn replacement<'t>(text: impl Fn(&str) -> Option<&'t str>) -> Option<(String, String)> {
    let old = OLD_TEXT.iter().find_map(|name| text(name))?;
    let new = NEW_TEXT.iter().find_map(|name| text(name))?;
    Some((old.to_owned(), new.to_owned()))
}

/// Whether a command line only adds to `file`, in one of the two ways that are common:
/// `jq '.permissions.allow += ["Read"]' FILE > new && mv new FILE`, and `cat >> config.toml`.
pub(super) fn only_adds(call: &AnalyzedCall<'_>, command: &Command, file: &FileUse, line: &str) -> bool {
    if file.access == Access::Append {
        let before = text_of(call, &file.path).unwrap_or_default();
        let writer = if command.argv.is_empty() { sequence::next(call, command) } else { Some(command) };
        // A file that no longer loads has lost the gate.
        let still_loads =
            writer.and_then(printed).is_some_and(|text| settings_text::parse(&(before + &text)).is_some());
        return file.path.name().ends_with(".toml")
            && still_loads
            && !line.contains("hooks")
            && !line.contains("enabled");
    }
    let runs = |command: &Command, programs| command.argv.first().is_none_or(|program| listed(programs, program));
    let Some(jq) = sequence::earlier(call, command).next() else { return false };
    let words = jq.words();
    let ["jq", arguments @ ..] = words.as_slice() else { return false };
    let filter = jq.argv.iter().find(|word| word.starts_with('.'));
    let adds = filter.is_some_and(|filter| filter.is_known() && settings_edit::is_harmless_filter(filter));
    // `jq -n` leaves the file unread, and `jq -s` makes a list of it.
    let has_plain_options = arguments.iter().all(|word| !word.starts_with('-') || listed(JQ_LAYOUT_OPTIONS, word));
    let mut reads = jq.files.iter().filter(|used| used.access == Access::Read).peekable();
    let reads_only_it = reads.peek().is_some() && reads.all(|read| read.path == file.path);
    let redirection = sequence::earlier(call, jq).next().filter(|before| before.argv.is_empty());
    let output = redirection.and_then(|redirection| redirection.files.last()).map(|used| &used.path);
    let puts_in_place = match command.words().first() {
        Some(&"mv") => output.is_some() && command.transfers.iter().all(|moved| Some(&moved.source) == output),
        Some(&"sponge") => output.is_none(),
        _ => false,
    };
    let has_no_other_program = call.facts.commands.iter().all(|command| runs(command, "jq mv cp sponge mktemp cd cat"));
    adds && has_plain_options && reads_only_it && puts_in_place && has_no_other_program
}

/// What `echo`, `printf`, `cat` or `tee` writes, if the line shows it.
fn printed(command: &Command) -> Option<String> {
    let text = match command.words().as_slice() {
        ["cat"] | ["tee", ..] => command.input.to_string(),
        ["echo", "-e", text] | ["printf", text] => text.replace("\\n", "\n"),
        ["printf", "%s\\n", lines @ ..] => lines.join("\n"),
        ["echo", words @ ..] => words.join(" "),
        _ => return None,
    };
    (command.input.is_known() && command.argv.iter().all(|word| word.is_known())).then_some(text)
}
