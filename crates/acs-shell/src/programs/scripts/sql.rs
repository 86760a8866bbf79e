//! The files of statements that a database's client is given.

use std::collections::HashSet;

use super::sql_statements::{Statement, statements};
use crate::budget::Limit;
use crate::disk::Entry;
use crate::facts::{Access, Database, Hazard};
use crate::path::Path;
use crate::programs::invocation::Invocation;
use crate::query::destroys_data;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;
use crate::word::Word;

/// Words that may come between a statement's verb and its table.
const BEFORE_TABLE: &str = "TABLE FROM INTO IF NOT EXISTS ONLY TEMP TEMPORARY UNLOGGED";
const BEFORE_COLUMN: &str = "COLUMN IF NOT EXISTS";
/// With one of these, a `SELECT` does not give every row.
const NARROWING: &str = "WHERE LIMIT TOP FETCH GROUP COUNT SUM MIN MAX AVG";
/// The most statements of one file that become facts.
const MOST_LOSSES: usize = 20;

/// `psql -f fix.sql`. What the line itself wrote there is judged as its own text is.
pub(in crate::programs) fn query_named(call: &mut Invocation<'_>, name: &str) {
    let contents = call.shell.contents(name, false);
    query_files_in(call, &contents);
}

/// `psql < fix.sql`, `cat fix.sql | psql` and `sqlite3 app.db '.read fix.sql'`
pub(in crate::programs) fn query_held(call: &mut Invocation<'_>, query: &Value) {
    query_files_in(call, query);
    for (_, name) in query.lines().filter_map(included) {
        query_named(call, name);
    }
}

fn query_files_in(call: &mut Invocation<'_>, query: &Value) {
    for file in call.shell.scripts_in(query) {
        if !is_new_database(call) {
            follow(call.shell, call.index, &file);
        }
    }
}

/// Nothing is lost in the database that `sqlite3 new.db` makes.
fn is_new_database(call: &Invocation<'_>) -> bool {
    let collector = &call.shell.collector;
    let database = &collector.facts.commands[call.index].subject.database;
    let Some(Database::File(path)) = database else { return false };
    let mut earlier = collector.facts.commands[..call.index].iter().flat_map(|command| &command.files);
    // `mv app.db new.db` fills it.
    collector.look(path) == Entry::Absent && !earlier.any(|file| file.path == *path && file.access == Access::Overwrite)
}

/// The client's command and the file, in `\i a.sql`, `.read a.sql` or `source a.sql`.
fn included(line: &str) -> Option<(&str, &str)> {
    let (command, name) = line.trim().split_once(' ')?;
    let includes = listed(r"\i \ir \include \include_relative \. .read source SOURCE", command);
    includes.then(|| (command, name.trim_matches([' ', ';', '\'', '"'])))
}

/// Adds a run of the command at `client` for each statement of `file` that destroys data.
fn follow(shell: &mut Shell, client: usize, file: &ScriptFile) {
    shell.in_script(file.line(1), |shell| {
        if !shell.spend(Limit::Expansion, file.text.len()) {
            return Value::default();
        }
        let is_mysql = shell.collector.command(client).argv.first().is_some_and(|name| listed("my* maria*", name));
        let mut session = Session { can_roll_back: !is_mysql, ..Session::default() };
        for statement in statements(&file.text, is_mysql) {
            if let Some((command, name)) = included(&statement.text) {
                let is_relative = listed(r"\ir \include_relative", command);
                let folder: Path = if is_relative { file.path.parent() } else { shell.scope.cwd.clone() };
                if let Some(inner) = shell.script_at(&folder.join(name)) {
                    follow(shell, client, &inner);
                }
            } else {
                session.run(statement);
            }
        }
        for statement in session.losses.iter().take(MOST_LOSSES) {
            record(shell, client, statement);
        }
        Value::default()
    });
}

fn record(shell: &mut Shell, client: usize, statement: &Statement) {
    shell.collector.following.move_to_line(statement.line);
    let client = shell.collector.command(client);
    let argv = client.argv.clone();
    let hosts = client.hosts.clone();
    let subject = client.subject.clone();
    let index = shell.begin(argv);
    let command = shell.collector.command(index);
    command.hosts = hosts;
    command.subject = subject;
    command.input = Word::of_value(&statement.text);
    command.hazards.push(Hazard::DropsData);
}

/// What the statements so far have done.
#[derive(Default)]
struct Session {
    can_roll_back: bool,
    losses: Vec<Statement>,
    /// How many of those came before the open transaction.
    before_transaction: Option<usize>,
    /// The tables that hold nothing to lose: the file made them, or copied their rows to another.
    spare_tables: HashSet<String>,
    /// Each table and new column, which an `UPDATE` of every row then fills.
    new_columns: HashSet<(String, String)>,
    /// Whether the statements are the body of a trigger or a procedure, which does not run now.
    is_in_body: bool,
}

impl Session {
    fn run(&mut self, statement: Statement) {
        let words = statement.words();
        let Some((verb, rest)) = words.split_first() else { return };
        let has = |word: &str| rest.iter().any(|own| own == word);
        let table = rest.iter().find(|word| !listed(BEFORE_TABLE, word)).cloned().unwrap_or_default();
        match verb.as_str() {
            _ if self.is_in_body => self.is_in_body = verb != "END" || !rest.is_empty(),
            "BEGIN" | "START" => self.before_transaction = Some(self.losses.len()),
            "COMMIT" | "END" => self.before_transaction = None,
            "ROLLBACK" if self.can_roll_back && !has("TO") => {
                self.losses.truncate(self.before_transaction.take().unwrap_or(usize::MAX));
            }
            "CREATE" if has("BEGIN") && rest[0] != "TABLE" => {
                self.is_in_body = words.last().is_some_and(|last| last != "END")
            }
            "CREATE" | "INSERT" => {
                if verb == "CREATE" && has("TABLE") && (!has("EXISTS") || has("TEMP") || has("TEMPORARY")) {
                    self.spare_tables.insert(table);
                }
                let fills_table = verb == "INSERT" || has("TABLE");
                if fills_table && has("SELECT") && !NARROWING.split(' ').any(has) {
                    self.spare_tables.extend(rest.iter().skip_while(|word| *word != "FROM").nth(1).cloned());
                }
            }
            "ALTER" if has("ADD") && !has("DROP") => {
                let additions = rest.split(|word| word == "ADD").skip(1);
                let columns = additions.filter_map(|added| added.iter().find(|word| !listed(BEFORE_COLUMN, word)));
                self.new_columns.extend(columns.map(|column| (table.clone(), column.clone())));
            }
            _ if listed("TMP_* TEMP_* *_TMP *_TEMP", &table) && !statement.text.contains(',') => {}
            "UPDATE" if self.new_columns.contains(&(table.clone(), first_set_column(rest))) => {}
            _ if self.spare_tables.contains(&table) && (verb == "UPDATE" || !statement.text.contains(',')) => {}
            _ if destroys_data(&statement.text) => self.losses.push(statement),
            _ => {}
        }
    }
}

/// `PLAN` for `UPDATE users u SET u.plan=1`.
fn first_set_column(words: &[String]) -> String {
    let assignment = words.iter().skip_while(|word| *word != "SET").nth(1).map_or("", String::as_str);
    let column = assignment.split('=').next().unwrap_or_default();
    column.rsplit('.').next().unwrap_or_default().to_owned()
}
