//! Database clients: the queries that they are given, by option, operand or standard input.

use super::invocation::Invocation;
use super::{scripts, unknown};
use crate::facts::{Access, Database, Hazard};
use crate::host::host_of_value;
use crate::options::Options;
use crate::placeholder::UNKNOWN;
use crate::query::{builds_drop, destroys_data};
use crate::value::{Origin, Value};
use crate::wildcard::listed;
use crate::word::Word;

/// A client that is given its statements by the row's `code` options, by a file, or on standard input.
pub(super) fn client(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    note_subject(call, &options);
    let urls = options.operands.iter().copied().filter(|operand| operand.contains("://"));
    for address in options.values("-h --host").chain(urls) {
        call.contact(address);
    }
    let files: Vec<Value> = options.values("-f -i --file").filter_map(|file| call.shell.written(file)).collect();
    // Its statements are input too, and whoever approves the call must see them.
    let input = &mut call.command().input;
    for file in &files {
        input.push_str(";");
        input.push(&file.to_word());
    }
    for file in options.values("-f -i --file") {
        scripts::query_named(call, file);
    }
    // `sqlcmd query 'DROP TABLE a'`
    let operands = if options.operand(0) == "query" { options.operands_from(1) } else { &[] };
    judge(call, options.values(call.usage.code).chain(&files).chain(operands.iter().copied()))
}

/// A program such as `dropdb`, whose `[[subcommand]]` rows say what it does.
pub(super) fn tool(call: &mut Invocation<'_>) -> Value {
    note_subject(call, &call.options());
    unknown::program(call)
}

/// Records the database and the host, from where the program's row says that they are named.
fn note_subject(call: &mut Invocation<'_>, options: &Options<'_>) {
    let named = |sources: &str| {
        sources.split_whitespace().find_map(|source| match source {
            "first" => options.operands.first().copied().cloned(),
            "second" => options.operands.get(1).copied().cloned(),
            option if option.starts_with('-') => options.value(option).cloned(),
            variable => call.shell.scope.assigned(variable)?.first().cloned(),
        })
    };
    let given_database = named(call.usage.database).unwrap_or_default();
    let given_host = named(call.usage.host).unwrap_or_default();
    let (own_host, database) = split_connection_string(&given_database);
    let host = own_host.unwrap_or(&given_host);

    let subject = &mut call.command().subject;
    subject.database = database.map(|name| Database::Named(Word::of_value(name)));
    subject.host = if host.contains(UNKNOWN) { Some(Value::unknown().to_word()) } else { host_of_value(host) };
}

/// The address and the database in `postgres://ann@db/shop`, `db/shop`, `host=db dbname=shop`, or just `shop`.
fn split_connection_string(text: &str) -> (Option<&str>, Option<&str>) {
    let setting = |key: &str| text.split_whitespace().find_map(|setting| setting.strip_prefix(key));
    let after_scheme = text.split_once("://").map(|(_, rest)| rest);
    if after_scheme.is_none() && text.contains('=') {
        return (setting("host="), setting("dbname="));
    }
    let without_query = after_scheme.unwrap_or(text).split('?').next().unwrap_or_default();
    let (address, name) = match without_query.rsplit_once('/') {
        Some(parts) => parts,
        None if after_scheme.is_some() => (without_query, ""),
        None => ("", without_query),
    };
    let unless_empty = |text| Some(text).filter(|text: &&str| !text.is_empty());
    (unless_empty(address), unless_empty(name))
}

/// Judges `queries` and standard input as one session.
fn judge<'v>(call: &mut Invocation<'_>, queries: impl IntoIterator<Item = &'v Value>) -> Value {
    let queries: Vec<&Value> = queries.into_iter().collect();
    for query in queries.iter().copied().chain([call.stdin]) {
        scripts::query_held(call, query);
    }
    let session = format!("{}\n;{}", Value::join(queries, "\n;").text, call.stdin.text);
    call.hazard_if(destroys_data(&session), Hazard::DropsData);
    call.hazard_if(call.stdin.comes_from(&Origin::Download), Hazard::RunsDownload);
    // A query may print statements for another client to run.
    if builds_drop(&session) { Value::from(format!("DROP TABLE {UNKNOWN};")) } else { Value::unknown() }
}

pub(super) fn mysql(call: &mut Invocation<'_>) -> Value {
    // A password is attached to `-p`, and its letters are not options.
    let args: Vec<Value> = call.args.iter().filter(|arg| !arg.starts_with("-p")).cloned().collect();
    let options = Options::parse(&args, call.usage.valued);
    note_subject(call, &options);
    options.values("-h --host").for_each(|host| call.contact(host));
    // MySQL commits a `DROP` at once, so a `ROLLBACK` does not undo it.
    judge(call, options.values(call.usage.code).chain([&Value::from("COMMIT")]))
}

/// A database in a file, as in `sqlite3 app.db 'DROP TABLE a'`. These programs spell long options with one dash.
pub(super) fn embedded(call: &mut Invocation<'_>) -> Value {
    let mut values = Vec::new();
    let mut operands = Vec::new();
    let mut previous = "";
    for arg in call.args {
        if listed(call.usage.valued, previous) {
            values.push(arg);
        } else if !arg.starts_with('-') {
            operands.push(arg);
        }
        previous = arg;
    }
    // One in memory holds nothing to lose.
    let Some((database, operands)) = operands.split_first().filter(|(name, _)| name.text != ":memory:") else {
        return Value::unknown();
    };
    let file = call.shell.scope.resolve(database);
    call.command().subject.database = Some(Database::File(file));
    call.touch(Access::Read, database, false);
    let queries = [&values, operands].concat();
    let changes_data = |query: &&Value| listed("DELETE INSERT UPDATE DROP ALTER REPLACE", &first_word(query));
    if queries.iter().any(changes_data) || changes_data(&call.stdin) {
        call.touch(Access::Append, database, false);
    }
    judge(call, queries)
}

fn first_word(query: &str) -> String {
    query.split_whitespace().next().unwrap_or("").to_uppercase()
}

pub(super) fn redis(call: &mut Invocation<'_>) -> Value {
    let (options, words) = call.leading_options();
    note_subject(call, &options);
    options.values("-h -u").for_each(|host| call.contact(host));
    // `--cluster call HOST COMMAND` runs the command on every node.
    let line = Value::join(words.iter().skip(if options.has("--cluster") { 2 } else { 0 }), " ");
    for command in if words.is_empty() { call.stdin } else { &line }.lines() {
        let verb = first_word(command);
        // Keys that another command listed are taken to be many.
        let in_bulk = listed("DEL UNLINK", &verb) && command.split(' ').any(|key| key == UNKNOWN.to_string());
        let scripted = verb == "EVAL" && listed("*flushall* *flushdb* *'del'*", &command.to_lowercase());
        call.hazard_if(listed("FLUSHALL FLUSHDB", &verb) || in_bulk || scripted, Hazard::FlushesCache);
    }
    Value::unknown()
}

/// Clients with a grammar of their own, where any argument with a space in it may be the query.
pub(super) fn any_argument(call: &mut Invocation<'_>) -> Value {
    let query = |arg: &Value| {
        Value::from(
            arg.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(&*arg.text, |(_, value)| value),
        )
    };
    let queries: Vec<Value> = call.args.iter().filter(|arg| arg.contains(' ')).map(query).collect();
    if call.args.iter().any(|arg| listed("--dry_run --dry-run --local", arg)) {
        return Value::unknown();
    }
    for file in Options::parse(call.args, "--file").values("--file") {
        scripts::query_named(call, file);
    }
    judge(call, &queries)
}
