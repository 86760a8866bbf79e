//! Whether an edit of the file that holds the gate leaves the gate alone, where that file cannot be seen.
//!
//! The proof then rests on the edit. Either it only inserts whole members beside what is there. Or the text that it
//! replaces is recognisably elsewhere than the hooks, and what it puts there has the same shape and names only
//! harmless settings.

use acs_shell::listed;

use super::settings_text;

/// Members of a hook's entry or group. A new one beside the gate's could weaken it.
const ENTRY_KEYS: &str = "type command args bash powershell matcher if once async asyncRewake timeout timeoutSec \
    onFailure failClosed enabled disabled env cwd shell PreToolUse preToolUse BeforeTool";

const HARMLESS_KEYS: &str = "$schema model theme outputStyle language permissions permission allow deny ask defaultMode \
    additionalDirectories includeCoAuthoredBy cleanupPeriodDays alwaysThinkingEnabled spinnerTipsEnabled effortLevel attribution \
    model_reasoning_effort vimMode preferredEditor autoupdate instructions";

pub(super) fn is_harmless(old: &str, new: &str) -> bool {
    only_inserts(old, new) || changes_harmless_setting(old, new)
}

/// Whether a filter of `jq` only sets harmless settings or adds hooks: `.model = "a" | .hooks.Stop += [{…}]`.
pub(super) fn is_harmless_filter(filter: &str) -> bool {
    let without_strings: String = filter.replace("\\\"", "").split('"').step_by(2).collect();
    without_strings.split('|').all(|step| {
        let Some((target, value)) = step.split_once('=') else { return false };
        let adds = target.ends_with('+');
        let names: Vec<&str> = target.trim_end_matches('+').trim().split('.').collect();
        let is_harmless_target = match names.as_slice() {
            ["", "hooks", _event] => adds && value.trim_start().starts_with('['),
            ["", name, ..] => listed(HARMLESS_KEYS, name) || listed("env mcpServers statusLine enabledPlugins", name),
            _ => false,
        };
        is_harmless_target && !value.contains(['=', '('])
    })
}

fn changes_harmless_setting(old: &str, new: &str) -> bool {
    shape(old)
        .zip(shape(new))
        .is_some_and(|(old, new)| old.anchored && (old.depth, old.lowest) == (new.depth, new.lowest))
}

/// Whether `new` is `old` with whole members added, as when a formatter's hook is put after `"PostToolUse": [`.
fn only_inserts(old: &str, new: &str) -> bool {
    let (Some(old_tokens), Some(new_tokens)) = (tokens(old), tokens(new)) else { return false };
    let mut rest = new_tokens.iter();
    let keeps_all = old_tokens.iter().all(|token| rest.any(|kept| kept == token));
    let keeps_entry_whole = !settings_text::has_gate(old) || new.contains(old.trim());
    let is_same_outside = frame(&old_tokens) == frame(&new_tokens);
    !old_tokens.is_empty() && keeps_all && keeps_entry_whole && is_same_outside
}

/// The brackets, strings and words of a piece of JSON or TOML. `None` if it has a comment, or a string is not whole.
fn tokens(mut text: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\n', ',', ':', '=']);
        let length = match text.chars().next() {
            None => return Some(tokens),
            Some('{' | '}' | '[' | ']') => 1,
            Some(quote @ ('"' | '\'')) => string_length(text, quote)?,
            Some(_) => text.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).unwrap_or(text.len()),
        };
        tokens.push(Some(&text[..length]).filter(|token| !token.is_empty())?);
        text = &text[length..];
    }
}

fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    for (at, character) in text.char_indices().skip(1).take_while(|(_, character)| *character != '\n') {
        if character == quote && !is_escaped {
            return Some(at + 1);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    None
}

/// What ties a piece to the text around it: its open brackets with their names, and the members of a hook's entry.
fn frame<'t>(tokens: &[&'t str]) -> Vec<&'t str> {
    let open = open_part(tokens);
    let is_of_note = |at: &usize| {
        let names_bracket = open.get(at + 1).is_some_and(|next| listed("{ [", next));
        names_bracket || listed("{ } [ ]", open[*at]) || listed(ENTRY_KEYS, open[*at].trim_matches(['"', '\'']))
    };
    (0..open.len()).filter(is_of_note).map(|at| open[at]).collect()
}

/// `tokens` without each object and list that both starts and ends among them.
fn open_part<'t>(tokens: &[&'t str]) -> Vec<&'t str> {
    let mut open = Vec::new();
    let mut starts = Vec::new();
    for token in tokens {
        match (*token, starts.last()) {
            ("}" | "]", Some(&start)) => {
                open.truncate(start);
                starts.pop();
            }
            ("{" | "[", _) => {
                starts.push(open.len());
                open.push(*token);
            }
            _ => open.push(*token),
        }
    }
    open
}

#[derive(Default)]
struct Shape {
    /// Its first word is a harmless key or a permission rule, neither of which a hook holds.
    anchored: bool,
    depth: i64,
    lowest: i64,
}

/// The shape of a piece of JSON or TOML, if every key in it is harmless and every string whole.
fn shape(mut text: &str) -> Option<Shape> {
    let mut shape = Shape::default();
    let mut first = true;
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\n', ',', ':', '=']);
        let Some(next) = text.chars().next() else { return Some(shape) };
        if matches!(next, '{' | '[' | '}' | ']') {
            shape.depth += if matches!(next, '{' | '[') { 1 } else { -1 };
            shape.lowest = shape.lowest.min(shape.depth);
            text = &text[1..];
            continue;
        }
        let (word, rest) = match text.strip_prefix('"') {
            Some(inside) => inside.split_once('"').filter(|(word, _)| !word.contains(['\\', '\n']))?,
            None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
        };
        let is_key = rest.trim_start().starts_with([':', '=']);
        let is_value = next == '"' || matches!(word, "true" | "false" | "null") || word.parse::<u64>().is_ok();
        // A string at the very end could become a key, if a colon follows the replaced text.
        let may_be_key = is_key || (rest.trim().is_empty() && word.to_lowercase().contains("hook"));
        let is_harmless = if may_be_key { listed(HARMLESS_KEYS, word) } else { is_value };
        if !is_harmless {
            return None;
        }
        shape.anchored |= first && (is_key || is_permission_rule(word));
        text = rest;
        first = false;
    }
}

/// Such as `Bash(npm test:*)`.
fn is_permission_rule(text: &str) -> bool {
    text.ends_with(')')
        && text.split_once('(').is_some_and(|(tool, _)| !tool.is_empty() && tool.chars().all(char::is_alphabetic))
}
