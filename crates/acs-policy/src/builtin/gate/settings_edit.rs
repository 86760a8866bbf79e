//! Whether an edit of a host's settings provably leaves its hooks alone.
//!
//! The file itself cannot be seen, so the proof rests on the edit: the text that it replaces must
//! be recognisably elsewhere than the hooks, and what it puts there must have the same shape and
//! name only harmless settings.

use acs_core::call::Arguments;
use acs_shell::listed;
use serde_json::Value;

const HARMLESS_KEYS: &str = "$schema model theme outputStyle language permissions permission allow deny ask defaultMode \
    additionalDirectories includeCoAuthoredBy cleanupPeriodDays alwaysThinkingEnabled spinnerTipsEnabled effortLevel attribution \
    model_reasoning_effort vimMode preferredEditor autoupdate instructions";

const OLD_TEXT: [&str; 4] = ["old_string", "oldString", "old_str", "oldText"];
const NEW_TEXT: [&str; 4] = ["new_string", "newString", "new_str", "newText"];

/// A whole file may be written only in a project, where the installer never puts the gate.
pub(super) fn leaves_hooks_alone(arguments: Arguments<'_>, in_project: bool) -> bool {
    if let Some(edits) = arguments.get("edits").and_then(Value::as_array) {
        let harmless = |edit: &Value| {
            let text = |names: [&str; 4]| names.iter().find_map(|name| edit[name].as_str());
            text(OLD_TEXT).zip(text(NEW_TEXT)).is_some_and(|(old, new)| is_harmless_edit(old, new))
        };
        return !edits.is_empty() && edits.iter().all(harmless);
    }
    match (arguments.text(&OLD_TEXT), arguments.text(&NEW_TEXT), arguments.text(&["content", "file_text"])) {
        (Some(old), Some(new), None) => is_harmless_edit(old, new),
        (None, None, Some(whole)) => in_project && shape(whole).is_some_and(|shape| shape.depth == 0 && shape.keys > 0),
        _ => false,
    }
}

fn is_harmless_edit(old: &str, new: &str) -> bool {
    shape(old)
        .zip(shape(new))
        .is_some_and(|(old, new)| old.anchored && (old.depth, old.lowest) == (new.depth, new.lowest))
}

#[derive(Default)]
struct Shape {
    /// Its first word is a harmless key or a permission rule, neither of which a hook holds.
    anchored: bool,
    keys: usize,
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
        shape.keys += usize::from(is_key);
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
