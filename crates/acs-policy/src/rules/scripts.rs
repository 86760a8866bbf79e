//! How the rules treat the commands that were found in scripts. `docs/scripts.md` gives the reasons.

use std::iter::successors;

use acs_core::canonical;
use acs_shell::{Access, Command, Component, Database, FileUse, Path, Unknown, listed};

use crate::builtin::catalog::{self, Builtin};
use crate::call::AnalyzedCall;
use crate::explain;

/// Parts of a name that mark a database, a Compose project or a cluster as made to be thrown away.
const SCRATCH_WORDS: &str = "test tests testing testdb e2e ci tmp temp scratch";

/// Whether `command`, or its use of `file`, is held to `rule`. In a script, only certain damage is.
pub(super) fn counts(call: &AnalyzedCall<'_>, rule: &Builtin, at: usize, file: Option<&FileUse>) -> bool {
    let command = &call.facts.commands[at];
    if command.source.is_none() {
        return true;
    }
    if command.is_doubtful() || *rule == catalog::FILES_UNKNOWN {
        return false;
    }
    match file {
        // A script may use the project's `.env`, and hand a key to a program.
        Some(file) if *rule == catalog::CREDENTIALS_READ => {
            file.access == Access::Read && !call.place.in_project(&file.path) && !is_open(&file.path)
        }
        Some(file) => !is_open(&file.path),
        None => !acts_on_unknown_folder(rule, command) && !clears_scratch(call, rule, at),
    }
}

/// The commands that led to the one at `at`, the nearest first, with their places.
pub(super) fn starters<'c>(call: &'c AnalyzedCall<'_>, at: usize) -> impl Iterator<Item = (usize, &'c Command)> {
    let commands = &call.facts.commands;
    successors(commands[at].started_by, |&at| commands[at].started_by).map(|at| (at, &commands[at]))
}

/// ` (scripts/tidy.sh:3)`, or nothing for a command of the line itself.
pub(super) fn location(call: &AnalyzedCall<'_>, at: usize) -> String {
    let Some(source) = &call.facts.commands[at].source else { return String::new() };
    let file = call.place.below_root(&source.file).unwrap_or(source.file.text());
    format!(" ({}:{})", explain::shown(file), source.line)
}

/// Whether the command at `at` is in a script, or runs one.
pub(super) fn involves_script(call: &AnalyzedCall<'_>, at: usize) -> bool {
    let commands = &call.facts.commands;
    let is_started_by_it = |later: usize| starters(call, later).any(|(starter, _)| starter == at);
    let runs_one = || (at + 1..commands.len()).any(|later| commands[later].source.is_some() && is_started_by_it(later));
    !call.facts.scripts.is_empty() && (commands[at].source.is_some() || runs_one())
}

/// A finding's `target`, made to change with any script that was read. With none, it stands for the very same call.
pub(super) fn bound_target(call: &AnalyzedCall<'_>, target: Option<String>) -> Option<String> {
    if call.facts.scripts.is_empty() {
        return target;
    }
    let same_call = || {
        let argv: Vec<&str> = call.request.arguments.argv().collect();
        serde_json::json!([call.request.tool, call.request.command_line, argv, call.place.cwd])
    };
    let described = serde_json::json!([target.map_or_else(same_call, Into::into), call.facts.scripts]);
    Some(canonical::hash_bytes(described.to_string().as_bytes()))
}

/// Whether a variable that is not known is part of `path`, as in `"$HOME/$NAME"`.
fn is_open(path: &Path) -> bool {
    path.components().any(|component| matches!(component, Component::Unknown(_, Unknown::Anything)))
}

/// `git -C "$CLONE" reset --hard` and `sqlite3 "$DB" 'DROP TABLE a'`
fn acts_on_unknown_folder(rule: &Builtin, command: &Command) -> bool {
    let subject = &command.subject;
    let is_about_remote = *rule == catalog::GIT_FORCE_PUSH || *rule == catalog::GIT_REMOTE_DELETE;
    let in_unknown_repository = subject.repository.iter().chain(&subject.work_tree).any(is_open);
    (in_unknown_repository && !is_about_remote) || matches!(&subject.database, Some(Database::File(file)) if is_open(file))
}

/// `dropdb shop_test`, `docker compose -f compose.e2e.yml down -v`, `dotenv -e .env.test -- prisma migrate reset`
fn clears_scratch(call: &AnalyzedCall<'_>, rule: &Builtin, at: usize) -> bool {
    let command = &call.facts.commands[at];
    let is_scratch = |word: &str| {
        // A folder above the project says nothing about it.
        let name = if word.starts_with('/') { word.rsplit('/').next().unwrap_or(word) } else { word };
        let is_statement = name.contains(' ') && !name.to_ascii_uppercase().starts_with("DROP DATABASE");
        let mut parts = name.split(|c: char| !c.is_ascii_alphanumeric());
        !is_statement && !name.ends_with(".sql") && parts.any(|part| listed(SCRATCH_WORDS, part))
    };
    let wrappers = starters(call, at).map(|(_, starter)| starter).take_while(|starter| starter.source == command.source);
    let mut words = wrappers.chain([command]).flat_map(|command| command.argv.iter().skip(1));
    let has_scratch_database = matches!(&command.subject.database, Some(Database::Named(name)) if is_scratch(name));
    [&catalog::DATA_DROP, &catalog::DATA_CACHE, &catalog::DATA_VOLUME, &catalog::INFRASTRUCTURE].contains(&rule)
        && (has_scratch_database || was_made_earlier(call, at) || words.any(|word| is_scratch(word)))
}

/// Whether the command at `at` clears a database that an earlier `createdb` made.
fn was_made_earlier(call: &AnalyzedCall<'_>, at: usize) -> bool {
    let Some(Database::Named(name)) = &call.facts.commands[at].subject.database else { return false };
    let makes_it = |command: &Command| command.words().first() == Some(&"createdb") && command.argv.contains(name);
    call.facts.commands[..at].iter().any(makes_it)
}
