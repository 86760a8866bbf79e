//! The statements by which a command destroys data.

use acs_shell::{Command, destroys_data};

use crate::call::AnalyzedCall;

/// The most text of one argument that is searched.
const MAX_QUERY_BYTES: usize = 2 << 20;

/// The texts that may hold statements: the command's words and input, or a tool's queries.
pub(super) fn texts<'c>(call: &'c AnalyzedCall<'_>, command: &'c Command) -> Vec<&'c str> {
    let mut texts = command.words();
    texts.push(&command.input);
    if call.request.command_line.is_none() {
        texts.extend(call.request.arguments.queries());
    }
    texts
}

/// The words of each statement that destroys data, in lower case. `None` if a text is too long to search.
pub(super) fn destructive(call: &AnalyzedCall<'_>, command: &Command) -> Option<Vec<Vec<String>>> {
    let texts = texts(call, command);
    if texts.iter().any(|text| text.len() > MAX_QUERY_BYTES) {
        return None;
    }
    let statements = texts.into_iter().flat_map(|text| without_option(text).split(';'));
    Some(statements.filter(|statement| destroys_data(statement)).map(words).collect())
}

/// `drop`, `database` and `shop` for `DROP DATABASE "shop"`.
pub(super) fn words(statement: &str) -> Vec<String> {
    let lines = statement.lines().filter(|line| !line.trim_start().starts_with("--"));
    lines.flat_map(str::split_whitespace).map(|word| word.replace(['"', '`', '[', ']'], "").to_lowercase()).collect()
}

/// `DROP TABLE a` for `--command=DROP TABLE a`.
pub(super) fn without_option(text: &str) -> &str {
    match text.split_once('=') {
        Some((option, value)) if option.starts_with("--") && !option.contains(char::is_whitespace) => value,
        _ => text,
    }
}
