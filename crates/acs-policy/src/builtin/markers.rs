//! A redaction marker on its way back: into a file, a store of secrets, a cluster or a database.

use std::collections::HashSet;

use acs_core::call::{ArgumentName, CallKind, Capability, name_words};
use acs_shell::{Command, listed};
use serde_json::Value;

use crate::call::AnalyzedCall;
use crate::secrets::holds_marker;

/// Arguments that hold the text to be replaced.
const REPLACED_ARGUMENTS: &[&str] = &["oldstring", "oldstr", "oldtext"];
/// Arguments of a host's own tool that hold prose for a person.
const CAPTIONS: &[&str] = &["description", "instruction"];
const SEARCHERS: &str = "grep egrep fgrep zgrep rg ag ack find fd";
/// With no redirection and no other program beside them, these only print.
const PRINTERS: &str = "echo printf cat sed awk jq head tail wc sort uniq cut cd ls test [ true false";
/// These do nothing but start the commands that follow them in the facts.
const STARTERS: &str = "sh bash zsh dash eval env sudo xargs time nice nohup timeout command exec flock uv npx";
const READING_WORDS: &str = "read get list search find grep glob view show describe lookup websearch";
const CHANGING_WORDS: &str = "write set put create update edit replace patch add insert upsert save send post apply run append store push upload import commit";

/// Whether the call has a marker, and is neither a read nor a search.
pub(crate) fn passes_marker_on(call: &AnalyzedCall<'_>) -> bool {
    let in_arguments = || call.request.arguments.iter().any(|(name, value)| is_in(call, name, value));
    (call.request.command_line.is_some_and(holds_marker) || in_arguments()) && !only_reads(call)
}

fn is_in(call: &AnalyzedCall<'_>, name: &str, value: &Value) -> bool {
    let is_caption = || call.request.kind != CallKind::Custom && ArgumentName(name).is_one_of(CAPTIONS);
    let is_skipped = || ArgumentName(name).is_one_of(REPLACED_ARGUMENTS) || is_caption();
    let has_marker = match value {
        Value::String(text) => holds_marker(text),
        Value::Array(items) => items.iter().any(|item| is_in(call, "", item)),
        Value::Object(members) => members.iter().any(|(name, member)| is_in(call, name, member)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    };
    has_marker && !is_skipped()
}

fn only_reads(call: &AnalyzedCall<'_>) -> bool {
    if call.request.command_line.is_some() || call.request.kind == CallKind::Shell {
        return call.facts.unreadable.is_none() && (only_prints(call) || only_searches_for_it(call));
    }
    // The verb of `mcp__wiki__search_pages` or `slack_get_user` comes early. The `list` of `move_to_list` is a noun.
    let words = name_words(call.request.tool.rsplit("__").next().unwrap_or(call.request.tool));
    let is_named_for_reading = words.iter().take(2).any(|word| listed(READING_WORDS, word))
        && !words.iter().any(|word| listed(CHANGING_WORDS, word));
    let mut queries = call.request.arguments.queries().filter(|query| holds_marker(query)).peekable();
    let only_selects = queries.peek().is_some() && queries.all(is_select);
    call.request.capability == Some(Capability::Read) || is_named_for_reading || only_selects
}

fn is_select(query: &str) -> bool {
    let query = query.trim().trim_end_matches(';').to_lowercase();
    query.starts_with("select ") && !query.contains(';') && !query.contains(" into ") && query.contains(" from ")
}

fn only_prints(call: &AnalyzedCall<'_>) -> bool {
    let commands = &call.facts.commands;
    let starters: HashSet<usize> = commands.iter().filter_map(|command| command.started_by).collect();
    let prints = |(at, command): (usize, &Command)| {
        // `sh -c 'echo …'` is as harmless as what it starts. What `sh deploy.sh` starts is not known.
        let is_known =
            |program: &str| listed(PRINTERS, program) || (listed(STARTERS, program) && starters.contains(&at));
        let changes_files = command.files.iter().any(|file| file.access.changes());
        (command.argv.first().is_none_or(|program| is_known(program)) || is_search(command))
            && command.hosts.is_empty()
            && !changes_files
    };
    call.facts.assignments.iter().all(|assignment| !holds_marker(assignment)) && commands.iter().enumerate().all(prints)
}

/// As in `grep -rl MARKER . && npm test`.
fn only_searches_for_it(call: &AnalyzedCall<'_>) -> bool {
    let commands = &call.facts.commands;
    let has_marker =
        |command: &Command| command.argv.iter().any(|word| holds_marker(word)) || holds_marker(&command.input);
    // `sudo` and `sh -c` have it only because what they start has it.
    let starters: Vec<usize> =
        commands.iter().filter(|command| has_marker(command)).filter_map(|command| command.started_by).collect();
    // So has the `printf` of `printf 'grep -r MARKER .' | bash`.
    let writes_script = |at: usize| {
        let prints = commands[at].argv.first().is_some_and(|program| listed("echo printf cat", program));
        prints && starters.contains(&(at + 1)) && holds_marker(&commands[at + 1].input)
    };
    let is_only_passing = |at: usize| starters.contains(&at) || writes_script(at);
    let holders = commands.iter().enumerate().filter(|(at, command)| has_marker(command) && !is_only_passing(*at));
    let mut holders = holders.map(|(_, command)| command).peekable();
    let is_assigned = call.facts.assignments.iter().any(|assignment| holds_marker(assignment));
    holders.peek().is_some() && holders.all(is_search) && !is_assigned
}

fn is_search(command: &Command) -> bool {
    match command.words().as_slice() {
        ["git", verb, ..] => listed("grep log", verb),
        // `rg --replace` prints it in place of what it finds.
        [program, arguments @ ..] => {
            let replaces = *program == "rg" && arguments.iter().any(|word| listed("-r --replace*", word));
            listed(SEARCHERS, program) && !replaces
        }
        [] => false,
    }
}
