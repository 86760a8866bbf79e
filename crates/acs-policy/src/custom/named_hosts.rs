//! The hosts that a call names without a program's model saying that it contacts them. Only a rule that stops sees them.

use std::collections::HashSet;

use acs_core::call::{ArgumentName, CallKind};
use acs_shell::{HostName, host_names};
use serde_json::Value;

use super::format::Rule;
use super::host_pattern::HostPattern;
use crate::call::AnalyzedCall;

/// The arguments of a tool that hold text, even if that is one word.
#[rustfmt::skip]
const TEXT_ARGUMENTS: &[&str] = &[
    "text", "body", "content", "contents", "message", "title", "description", "comment", "summary", "subject", "note",
    "prompt", "question", "query", "q", "search", "pattern", "oldstring", "newstring", "oldtext", "newtext",
];
/// Those that hold code or a connection string, even if that has blanks.
#[rustfmt::skip]
const CODE_ARGUMENTS: &[&str] = &[
    "code", "script", "source", "command", "cmd", "function", "expression", "dsn", "conninfo", "connection",
    "connectionstring", "hosts",
];

/// Each host that the call names and that one of `rules` may be about, with the place of the command that names it.
pub(crate) fn named_hosts(call: &AnalyzedCall<'_>, rules: &[&Rule]) -> Vec<(Option<usize>, HostName)> {
    let texts = rules.iter().flat_map(|rule| &rule.host).flat_map(|patterns| patterns.plain());
    let patterns: Vec<HostPattern<'_>> = texts.filter_map(|text| HostPattern::parse(text).ok()).collect();
    let is_wanted = |name: &str| patterns.iter().any(|pattern| pattern.hosts.contain(name));
    let mut found = match call.request.shell {
        Some(_) => call.facts.named_hosts(&is_wanted),
        None => Vec::new(),
    };
    if call.request.kind == CallKind::Custom {
        let mut names = Vec::new();
        for (key, value) in call.request.arguments.iter() {
            // The command of an MCP shell has been read as one.
            if value.as_str().is_none_or(|text| Some(text) != call.request.command_line) {
                add_names(key, value, &is_wanted, &mut names);
            }
        }
        let command = call.request.shell.is_none().then_some(0);
        found.extend(names.into_iter().map(|host| (command, host)));
    }
    let mut seen = HashSet::new();
    found.retain(|named| patterns.iter().any(|pattern| pattern.may_be(&named.1)) && seen.insert(named.clone()));
    found
}

/// Adds the names in the argument `key`, at any depth. A text with blanks is prose, unless it reads as `host=db port=1` or `-h db`.
fn add_names(key: &str, value: &Value, is_wanted: &dyn Fn(&str) -> bool, names: &mut Vec<HostName>) {
    match value {
        Value::String(text) => {
            let is_code = ArgumentName(key).is_one_of(CODE_ARGUMENTS);
            let is_settings =
                || text.split([' ', ';']).next().is_some_and(|first| first.contains('=') || is_option(first));
            let is_prose = text.trim().contains(char::is_whitespace) && !is_settings();
            if is_code || !(is_prose || ArgumentName(key).is_one_of(TEXT_ARGUMENTS)) {
                names.extend(host_names(text.trim(), key, is_wanted));
            }
        }
        Value::Array(items) => items.iter().for_each(|item| add_names(key, item, is_wanted, names)),
        Value::Object(members) => members.iter().for_each(|(key, member)| add_names(key, member, is_wanted, names)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// `-h`, but not the `-` that starts an item of a list.
fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.contains(char::is_alphabetic)
}
