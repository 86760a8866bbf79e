//! Whether a database query destroys data: SQL and its dialects, Cypher, and MongoDB's shell.

use std::collections::HashSet;

use crate::wildcard::listed;

/// What `DROP` must name to lose data. An index, a view or a function can be made again.
const HOLDS_DATA: &str = "TABLE TABLES DATABASE SCHEMA KEYSPACE COLUMNFAMILY COLLECTION TABLESPACE OWNED \
    MEASUREMENT SERIES USER ROLE CATALOG ALL";

/// Whether `query` drops, truncates or empties something. Strings and comments in it are only text.
pub fn destroys_data(query: &str) -> bool {
    let tokens = tokens(query);
    let statements: Vec<&[String]> =
        tokens.split(|token| token == ";" || token == "GO").filter(|words| !words.is_empty()).collect();
    let first_word = |words: &&[String]| words[0].clone();
    let is_rolled_back = statements.first().map(first_word).is_some_and(|word| word == "BEGIN")
        && statements.last().map(first_word).is_some_and(|word| word == "ROLLBACK")
        && !tokens.iter().any(|token| token == "COMMIT");
    let mut scratch = HashSet::new();
    let destroys = |words: &&[String]| {
        scratch.extend(temporary_table(words).cloned());
        let drops_scratch = matches!(words, [_, kind, name] if kind == "TABLE" && scratch.remove(name));
        (statement_destroys(words) && !drops_scratch) || calls_drop(words)
    };
    !is_rolled_back && (statements.iter().any(destroys) || runs_built_drop(query, &tokens))
}

fn temporary_table(words: &[String]) -> Option<&String> {
    let [verb, lifetime, _table, name, ..] = words else { return None };
    (verb == "CREATE" && listed("TEMP TEMPORARY", lifetime) && name != "'").then_some(name)
}

/// A string is code after all once `EXECUTE` or psql's `\gexec` is given it.
fn runs_built_drop(query: &str, tokens: &[String]) -> bool {
    let runs = query.contains("\\gexec") || tokens.iter().any(|token| listed("EXECUTE EXEC", token));
    runs && builds_drop(query)
}

/// Whether a string in `query` is the start of a statement that destroys data.
pub(crate) fn builds_drop(query: &str) -> bool {
    listed("*'DROP* *'TRUNCATE*", &query.to_uppercase())
}

fn statement_destroys(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    // The statement proper may follow `EXPLAIN ANALYZE`, a `WITH` clause, or the start of a block.
    let start = match words[0] {
        "EXPLAIN" if !words.contains(&"ANALYZE") => return false,
        "EXPLAIN" | "WITH" | "DO" | "BEGIN" | "IF" | "USE" | "SET" | "." => {
            words.iter().position(|word| listed("DROP TRUNCATE DELETE", word)).unwrap_or(0)
        }
        _ => 0,
    };
    match &words[start..] {
        ["DROP", object, ..] => listed(HOLDS_DATA, object),
        ["TRUNCATE", next, ..] => *next != "(",
        ["DELETE", rest @ ..] => (rest.len() == 1 || rest.contains(&"FROM")) && !is_narrowed(rest),
        ["UPDATE", rest @ ..] => rest.contains(&"SET") && !rest.contains(&"JOIN") && !is_narrowed(rest),
        ["ALTER", "TABLE", rest @ ..] => rest.windows(2).any(|pair| {
            pair[0] == "DROP"
                && !listed("CONSTRAINT INDEX KEY PRIMARY FOREIGN DEFAULT NOT CHECK IDENTITY EXPRESSION", pair[1])
        }),
        ["MATCH", rest @ ..] => rest.contains(&"DELETE") && !rest.contains(&"{") && !is_narrowed(rest),
        ["FLUSHALL" | "FLUSHDB", ..] => true,
        _ => false,
    }
}

/// Whether a `WHERE` or `LIMIT` leaves some rows alone.
fn is_narrowed(words: &[&str]) -> bool {
    match words.iter().position(|word| *word == "WHERE") {
        Some(at) => !matches!(words[at + 1..], ["TRUE" | "1"] | ["1", "=", "1"]),
        None => words.contains(&"LIMIT"),
    }
}

/// MongoDB's methods, and those of the common object mappers.
fn calls_drop(words: &[String]) -> bool {
    (1..words.len()).any(|at| {
        let after: Vec<&str> = words[at + 1..].iter().take(4).map(String::as_str).collect();
        // A command document, as in `runCommand({dropDatabase: 1})`, names the method first.
        (words[at - 1] == "." || (words[at - 1] == "{" && words[at] == "DROPDATABASE"))
            && match words[at].as_str() {
                "DROPDATABASE" | "DROP_DATABASE" | "DROP_ALL" | "DROPALLUSERS" => true,
                "DROP" => after.starts_with(&["(", ")"]),
                "DELETEMANY" | "DELETE_MANY" | "REMOVE" => {
                    after.starts_with(&["(", "{", "}"]) || after.starts_with(&["(", ")"])
                }
                _ => false,
            }
    })
}

/// Upper-case words and single marks. A string or quoted name becomes `'`; comments vanish.
fn tokens(mut text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    while let Some(first) = text.chars().next() {
        let after = &text[first.len_utf8()..];
        let skip_past = |end: &str| after.split_once(end).map_or("", |(_, rest)| rest);
        text = match first {
            '-' if after.starts_with('-') => skip_past("\n"),
            '/' if after.starts_with('*') => skip_past("*/"),
            // A client's own command, such as psql's `\c app`, ends with its line.
            '\\' => {
                tokens.push(";".to_owned());
                after.trim_start_matches(|c| c != '\n' && c != ';')
            }
            '\'' | '"' | '`' => {
                tokens.push("'".to_owned());
                // A quote that is never closed was escaped or in a comment, and must not hide the rest.
                after.split_once(first).map_or(after, |(_, rest)| rest)
            }
            _ if first.is_whitespace() => after,
            _ if in_word(first) => {
                let rest = text.trim_start_matches(in_word);
                tokens.push(text[..text.len() - rest.len()].to_ascii_uppercase());
                rest
            }
            _ => {
                tokens.push(first.to_string());
                after
            }
        };
    }
    tokens
}
