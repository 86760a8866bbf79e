//! Database clients: the queries that they are given, by option, operand or standard input.

use super::{Call, Model};
use crate::options::Options;
use crate::query::builds_drop;
use crate::value::{Origin, UNKNOWN, Value, shown};
use crate::wildcard::listed;
use crate::{Access, Hazard, destroys_data};

pub(super) const MODELS: &[Model] = &[
    (
        "psql pgcli vsql ysqlsh",
        "-c -d -f -h -p -U -v -o -F -P --command --dbname --file --host --port --username --set",
        |call| client(call, "-c --command"),
    ),
    ("mysql mariadb mycli mysqlsh", "-e -h -u -P -D -S --execute --host --user --port --database", mysql),
    ("mongo mongosh", "-u -p -f --eval --host --port --username --password --file", |call| client(call, "--eval")),
    ("sqlcmd osql mssql-cli", "-Q -q -S -U -P -d -i --query", |call| client(call, "-Q -q --query")),
    ("cqlsh ycqlsh beeline hive spark-sql trino presto", "-e -u -p -k -f --execute", |call| {
        client(call, "-e --execute")
    }),
    ("clickhouse-client snowsql impala-shell", "-q -h -d -u -f --query --host", |call| client(call, "-q --query")),
    ("usql", "-c -f --command", |call| client(call, "-c --command")),
    ("sqlite sqlite3 duckdb litecli sqlite-utils", "-cmd -c -s -e -separator -init -newline -nullvalue", embedded),
    ("redis-cli valkey-cli keydb-cli", "-h -p -a -n -u -s -r -i --user --pass --pattern --cacert --cert --key", redis),
    (
        "sqlplus sqlcl isql cypher-shell clickhouse cockroach influx bq snow turso wrangler pscale prisma \
         dolt db2 rqlite tsql wp drush typeorm supabase",
        "",
        any_argument,
    ),
];

fn client(call: &mut Call<'_>, query_options: &str) -> Value {
    let options = call.options();
    options
        .values("-h --host")
        .chain(options.operands.iter().copied().filter(|url| url.contains("://")))
        .for_each(|host| call.contact(host));
    let files: Vec<Value> = options.values("-f -i --file").filter_map(|file| call.shell.written(file)).collect();
    // Its statements are input too, and whoever approves the call must see them.
    let input = &mut call.shell.facts.commands[call.index].setting.input;
    files.iter().for_each(|file| input.extend([";", &shown(file)]));
    judge(call, options.values(query_options).chain(&files))
}

/// Judges `queries` and standard input as one session.
fn judge<'v>(call: &mut Call<'_>, queries: impl IntoIterator<Item = &'v Value>) -> Value {
    let session = format!("{}\n;{}", Value::join(queries, "\n;").text, call.stdin.text);
    call.hazard_if(destroys_data(&session), Hazard::DropsData);
    call.hazard_if(call.stdin.comes_from(&Origin::Download), Hazard::RunsDownload);
    // A query may print statements for another client to run.
    if builds_drop(&session) { Value::from(format!("DROP TABLE {UNKNOWN};")) } else { Value::unknown() }
}

fn mysql(call: &mut Call<'_>) -> Value {
    // A password is attached to `-p`, and its letters are not options.
    let args: Vec<Value> = call.args.iter().filter(|arg| !arg.starts_with("-p")).cloned().collect();
    let options = Options::parse(&args, call.model().map_or("", |model| model.1));
    options.values("-h --host").for_each(|host| call.contact(host));
    // MySQL commits a `DROP` at once, so a `ROLLBACK` does not make it a rehearsal.
    judge(call, options.values("-e --execute").chain([&Value::from("COMMIT")]))
}

/// A database in memory or in a temp folder holds nothing to lose.
fn embedded(call: &mut Call<'_>) -> Value {
    let words =
        |option: &'static str| call.args.windows(2).filter(move |pair| listed(option, &pair[0])).map(|pair| &pair[1]);
    let values: Vec<&Value> = words("-cmd -c -s -e -separator -init").collect();
    let mut operands = call
        .args
        .iter()
        .filter(|arg| !arg.starts_with('-') && !values.iter().take(16).any(|value| std::ptr::eq(*value, *arg)));
    let Some(database) = operands.next() else { return Value::unknown() };
    if database.text == ":memory:" || call.shell.place.is_temp(&call.shell.scope.cwd.join(database)) {
        return Value::unknown();
    }
    call.touch(Access::Read, database, false);
    let queries: Vec<&Value> = values.iter().copied().chain(operands).collect();
    if queries
        .iter()
        .chain([&call.stdin])
        .any(|query| listed("DELETE INSERT UPDATE DROP ALTER REPLACE", &first_word(query)))
    {
        call.touch(Access::Append, database, false);
    }
    judge(call, queries)
}

fn first_word(query: &str) -> String {
    query.split_whitespace().next().unwrap_or("").to_uppercase()
}

fn redis(call: &mut Call<'_>) -> Value {
    let (options, words) = call.leading_options();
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
fn any_argument(call: &mut Call<'_>) -> Value {
    let query = |arg: &Value| {
        Value::from(
            arg.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(&*arg.text, |(_, value)| value),
        )
    };
    let queries: Vec<Value> = call.args.iter().filter(|arg| arg.contains(' ')).map(query).collect();
    if call.args.iter().any(|arg| listed("--dry_run --dry-run --local", arg)) {
        return Value::unknown();
    }
    judge(call, &queries)
}
