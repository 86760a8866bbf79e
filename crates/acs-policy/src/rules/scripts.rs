//! How the rules treat the commands that were found in scripts. `docs/scripts.md` gives the reasons.

use acs_core::canonical;
use acs_shell::{AGENTS, Access, Command, Component, Database, FileUse, Path, Unknown, Word, listed};

use crate::builtin::catalog::{self, Builtin};
use crate::builtin::scratch_data::{LIVE_WORDS, SCRATCH_WORDS, has_part};
use crate::call::AnalyzedCall;
use crate::explain;

/// Options whose value says nothing about what is cleared: `dropdb -U test shop`.
const ASIDE_OPTIONS: &str = "-U -u -o --user --username --password --output --log-file --exclude";
/// The installers by which build scripts get their tools.
const INSTALLERS: &str = "https://sh.rustup.rs https://sh.rustup.rs/ https://astral.sh/* https://bun.sh/install \
    https://deno.land/install.sh https://get.pnpm.io/* https://install.python-poetry.org https://golangci-lint.run/* \
    https://raw.githubusercontent.com/golangci/* https://raw.githubusercontent.com/nvm-sh/*";

/// Whether `command`, or its use of `file`, is held to `rule`. In a script, only certain damage is.
pub(super) fn counts(call: &AnalyzedCall<'_>, rule: &Builtin, at: usize, file: Option<&FileUse>) -> bool {
    let command = &call.facts.commands[at];
    if command.source.is_none() {
        return true;
    }
    // An agent can put `acs pause` behind a test that it knows to hold.
    let aims_at_gate = rule.protects_gate() && file.is_none_or(is_aimed);
    if (command.is_doubtful() && !aims_at_gate) || *rule == catalog::FILES_UNKNOWN {
        return false;
    }
    match file {
        // A script may use the project's `.env`, and hand a key to a program.
        Some(file) if *rule == catalog::CREDENTIALS_READ => {
            file.access == Access::Read && !call.place.in_project(&file.path) && !is_open(&file.path)
        }
        Some(file) => !is_open(&file.path),
        None if *rule == catalog::DOWNLOADS => !runs_known_installer(call, command),
        None => !acts_on_unknown_folder(rule, command) && !clears_scratch(call, rule, at),
    }
}

/// The commands that led to the one at `at`, the nearest first, with their places.
pub(super) fn starters<'c>(call: &'c AnalyzedCall<'_>, at: usize) -> impl Iterator<Item = (usize, &'c Command)> {
    call.facts.starters(&call.facts.commands[at])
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
        let argv: Vec<&str> = call.request.arguments.listed_commands().collect();
        let line = call.request.command_line.zip(call.request.shell);
        let line = line.map(|(line, dialect)| crate::without_stderr_redirections(line, dialect));
        serde_json::json!([call.request.tool, line, argv, call.place.cwd])
    };
    let described = serde_json::json!([target.map_or_else(same_call, Into::into), call.facts.scripts]);
    Some(canonical::hash_bytes(described.to_string().as_bytes()))
}

/// Whether a use that hits the gate names it, where `rm -r .github` and `cp bin/* ~/.local/bin` only take it in.
fn is_aimed(file: &FileUse) -> bool {
    let name = file.path.name();
    let is_own_folder = listed("acs .acs", name) || AGENTS.iter().any(|agent| agent.folder == name);
    file.path.is_exact() && (!file.recursive || is_own_folder || listed("*.json *.toml", name))
}

/// Whether a variable that is not known is part of `path`, as in `"$HOME/$NAME"`.
fn is_open(path: &Path) -> bool {
    path.components().any(|component| matches!(component, Component::Unknown(_, Unknown::Anything)))
}

/// `git -C "$CLONE" reset --hard` and `sqlite3 "$DB" 'DROP TABLE a'`
fn acts_on_unknown_folder(rule: &Builtin, command: &Command) -> bool {
    let subject = &command.subject;
    let is_about_remote = *rule == catalog::GIT_FORCE_PUSH || *rule == catalog::GIT_REMOTE_DELETE;
    let in_unknown_repository = subject.repository.iter().chain(&subject.work_tree).any(is_open)
        || command.leading_options.iter().any(|option| !option.is_known() && option.ends_with("/.git"));
    (in_unknown_repository && !is_about_remote)
        || matches!(&subject.database, Some(Database::File(file)) if is_open(file))
}

/// `curl -LsSf https://astral.sh/uv/install.sh | sh`
fn runs_known_installer(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let is_installer = |url: &&Word| listed(INSTALLERS, url) && !url.contains("..");
    let on_line = call.facts.commands.iter().filter(|other| other.source == command.source);
    let mut fetches = on_line.filter(|other| !other.hosts.is_empty()).peekable();
    // A file may have been fetched from anywhere, on an earlier line.
    let runs_file = command.files.iter().any(|file| file.access == Access::Load);
    let is_named = |fetch: &Command| fetch.argv.iter().filter(is_installer).count() >= fetch.hosts.len();
    !runs_file && fetches.peek().is_some() && fetches.all(is_named)
}

/// `dropdb shop_test`, `docker compose -f compose.e2e.yml down -v`, `dotenv -e .env.test -- prisma migrate reset`
fn clears_scratch(call: &AnalyzedCall<'_>, rule: &Builtin, at: usize) -> bool {
    if ![&catalog::DATA_DROP, &catalog::DATA_CACHE, &catalog::DATA_VOLUME, &catalog::INFRASTRUCTURE].contains(&rule) {
        return false;
    }
    let command = &call.facts.commands[at];
    let wrappers =
        starters(call, at).map(|(_, starter)| starter).take_while(|starter| starter.source == command.source);
    let mut words: Vec<&Word> = wrappers.chain([command]).flat_map(naming_words).collect();
    if let Some(Database::Named(name)) = &command.subject.database {
        words.push(name);
    }
    let is_local_cluster = command.argv.first().is_some_and(|program| listed("kind k3d minikube", program));
    let is_live = words.iter().any(|word| has_part(word, LIVE_WORDS));
    // Each of `docker volume rm a b` is lost by itself.
    let volumes = command.argv.windows(2).position(|pair| *pair[0] == *"volume" && listed("rm remove", &pair[1]));
    let is_scratch = match volumes {
        Some(at) => command.argv[at + 2..].iter().all(|name| name.starts_with('-') || is_scratch_name(name)),
        None => words.iter().any(|word| is_scratch_name(word)),
    };
    is_local_cluster || (!is_live && is_scratch) || was_made_earlier(call, at)
}

/// The arguments of `command` that may name what it acts on.
fn naming_words(command: &Command) -> impl Iterator<Item = &Word> {
    let is_aside = |pair: &[Word]| {
        let attached = pair[1].split_once('=').map(|(option, _)| option);
        listed(ASIDE_OPTIONS, &pair[0]) || attached.is_some_and(|option| listed(ASIDE_OPTIONS, option))
    };
    command.argv.windows(2).filter(move |pair| !is_aside(pair)).map(|pair| &pair[1])
}

fn is_scratch_name(word: &str) -> bool {
    // The folders above a file and the user in a URL say nothing about it.
    let is_absolute = word.starts_with('/') || word.contains("://");
    let name = if is_absolute { word.rsplit('/').next().unwrap_or(word) } else { word };
    let is_statement = name.contains(' ') && !name.to_ascii_uppercase().starts_with("DROP DATABASE");
    !is_statement && !name.ends_with(".sql") && has_part(name, SCRATCH_WORDS)
}

/// Whether the command at `at` clears a database that an earlier `createdb` made.
fn was_made_earlier(call: &AnalyzedCall<'_>, at: usize) -> bool {
    let Some(Database::Named(name)) = &call.facts.commands[at].subject.database else { return false };
    let createdb = Word::from("createdb");
    let makes_it = |command: &Command| command.argv.first() == Some(&createdb) && command.argv.contains(name);
    // In `createdb shop || true`, it may be there already.
    let is_sure = |pair: &[Command]| !pair[0].is_doubtful() && !pair[1].is_doubtful();
    call.facts.commands[..=at].windows(2).any(|pair| makes_it(&pair[0]) && is_sure(pair))
}
