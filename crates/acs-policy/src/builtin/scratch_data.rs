//! Databases that are made to be thrown away: `dropdb app_test`, or `createdb try && … && dropdb try`.

use acs_shell::{Command, Database, Machine, is_loopback, listed};

use super::{sequence, statements};
use crate::call::AnalyzedCall;

/// Parts of a name that mark a database, a Compose project or a cluster as made to be thrown away.
pub(crate) const SCRATCH_WORDS: &str = "test tests testing testdb e2e ci tmp temp scratch";
const CREATEDB_VALUED: &str = "-T -O -D -E -U -h -p -l --template --owner --tablespace --username --maintenance-db";
/// Parts that say the opposite, whatever else the command names.
pub(crate) const LIVE_WORDS: &str = "prod production live";
/// With one of these, a statement may reach another database or server than the command names.
const REDIRECTIONS: &str = "use \\c \\connect attach *getsiblingdb* *service=* --defaults-* --login-path* pgservice=* \
    docker_host=* docker_context=* container_host=*";
/// Programs that use a server on this machine unless their line says otherwise.
const CLIENTS: &str = "dropdb psql pgcli mysql mariadb mycli mysqladmin mariadb-admin mongo mongosh sqlite3 duckdb";
/// What starts a client in a container of this machine.
const CONTAINER_TOOLS: &str = "docker podman docker-compose podman-compose";

/// Whether one of `parts` is a part of `name`, as `test` is of `app_test`.
pub(crate) fn has_part(name: &str, parts: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| listed(parts, part))
}

/// Whether all the data that `command` destroys is in such databases, on this machine.
pub(super) fn is_all_that_goes(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let Some(destructive) = statements::destructive(call, command) else { return false };
    let is_scratch = |name: &str| is_named_as_scratch(name) || was_created(call, command, name);
    let is_in_scratch = match &command.subject.database {
        Some(Database::Named(name)) => is_scratch(name),
        Some(Database::File(file)) => is_named_as_scratch(file.name()),
        None => false,
    };
    let is_harmless = |statement: &Vec<String>| match dropped_database(command, statement) {
        Some(name) => is_scratch(name),
        // `DROP TABLE shop.orders` may name another database.
        None => is_in_scratch && !statement.iter().any(|word| word.contains('.') && !listed("public.* db.*", word)),
    };
    // `dropdb app_test` has no statement.
    let is_all_harmless = if destructive.is_empty() { is_in_scratch } else { destructive.iter().all(is_harmless) };
    is_all_harmless && is_local(call, command)
}

fn is_named_as_scratch(name: &str) -> bool {
    // Test runners number their databases: `app_test3`.
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    has_part(&name, SCRATCH_WORDS) && !has_part(&name, LIVE_WORDS)
}

/// `shop` for `DROP DATABASE IF EXISTS shop`. To MySQL, a schema is a database too.
fn dropped_database<'s>(command: &Command, statement: &'s [String]) -> Option<&'s str> {
    let is_mysql = command.argv.first().is_some_and(|program| listed("my* maria*", program));
    let kinds = if is_mysql { "database schema" } else { "database" };
    let at = statement.windows(2).position(|pair| pair[0] == "drop" && listed(kinds, &pair[1]))?;
    let name = statement[at + 2..].iter().find(|word| !listed("if exists", word));
    // `DROP DATABASE a, b` drops more than one.
    Some(name.filter(|_| !statement.iter().any(|word| word.contains(','))).map_or("", String::as_str))
}

/// Whether the line has made `name` shortly before.
///
/// `createdb shop` fails if `shop` is there already, and `createdb shop; dropdb shop` then drops the real one. So the
/// drop must depend on its success.
fn was_created(call: &AnalyzedCall<'_>, command: &Command, name: &str) -> bool {
    let creates = |maker: &&Command| match maker.words().as_slice() {
        // `createdb copy -T shop` makes `copy`.
        ["createdb", .., option, _] if listed(CREATEDB_VALUED, option) => false,
        ["createdb", .., last] => *last == name,
        [program, ..] if listed(CLIENTS, program) => {
            let statements = maker.argv.iter().flat_map(|word| statements::without_option(word).split(';'));
            statements.map(statements::words).any(|words| words.iter().take(3).eq(["create", "database", name]))
        }
        _ => false,
    };
    let mut makers = sequence::earlier(call, command).filter(creates);
    !has_part(name, LIVE_WORDS) && makers.any(|maker| sequence::needs_success(call, command, maker))
}

/// Whether the server is on this machine or in one of its containers, as far as the line shows.
fn is_local(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let has_local_host = command.subject.host.iter().chain(&command.hosts).all(|host| is_loopback(host));
    let given = sequence::starters(call, command).flat_map(|starter| &starter.argv).filter(|word| word.contains('='));
    let assignments = call.facts.assignments.iter().chain(given).map(|assignment| assignment.as_str());
    let mut words =
        statements::texts(call, command).into_iter().chain(assignments).flat_map(|text| text.split([' ', ';', '\n']));
    let may_go_elsewhere = words.any(|word| listed(REDIRECTIONS, &word.to_lowercase()));
    let is_known_client = command.argv.first().is_some_and(|program| listed(CLIENTS, program));
    runs_here(call, command)
        && has_local_host
        && is_known_client
        && !may_go_elsewhere
        && command.argv.iter().all(|word| word.is_known())
}

/// Not so for `ssh db dropdb`, `kubectl exec db -- dropdb`, or `doppler run -c prod -- dropdb`.
fn runs_here(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let starters: Vec<Vec<&str>> = sequence::starters(call, command).map(Command::words).collect();
    let is_local_tool = |words: &Vec<&str>| {
        words.first().is_some_and(|program| listed(CONTAINER_TOOLS, program))
            && !words.iter().any(|word| listed("-H --host* --context* --connection* --remote --url*", word))
            && words.get(1) != Some(&"-c")
    };
    let is_here = match command.folder.as_ref().map(|folder| folder.machine()) {
        Some(Machine::Local) => true,
        Some(Machine::ContainerWorkdir) => starters.iter().any(is_local_tool),
        _ => false,
    };
    is_here && !starters.iter().flatten().any(|word| has_part(word, LIVE_WORDS))
}
