//! Splices TOML text, one plain value at a time. `toml_edit` only finds the places: writing a
//! document back through it would change line ends and regroup dotted keys.

use std::ops::Range;

use serde_json::{Value, json};
use toml_edit::{Document, Item, Key};

use super::fault::Fault;
use super::path::Step;
use super::text::{line_end, line_start, newline, previous_line_end, splice};

pub(super) fn parse(text: &str) -> Result<Value, Fault> {
    Ok(to_json(tree(text)?.as_item()))
}

pub(super) fn set(text: &str, path: &[Step], value: &Value) -> Result<String, Fault> {
    let document = tree(text)?;
    let (keys, items) = descend(&document, path)?;
    let value = spelled(value).ok_or_else(|| Fault::expected(path, "a plain value"))?;
    let depth = items.len() - 1;
    if depth == keys.len() {
        let old = items[depth].as_value().and_then(toml_edit::Value::span);
        return Ok(splice(text, old.ok_or_else(|| Fault::expected(path, "a plain value"))?, &value));
    }
    if !items[depth].is_table_like() {
        return Err(Fault::expected(&path[..depth], "a table"));
    }

    let end = newline(text);
    let owner = owner(&items);
    let pair = |from: usize| format!("{} = {value}", dotted(&keys[from..]));
    let last = keys.len() - 1;
    Ok(match items[owner] {
        Item::Value(inline) => {
            let at = inline.span().unwrap_or_default().start + 1;
            let comma = if is_empty(items[owner]) { "" } else { "," };
            splice(text, at..at, &format!(" {}{comma}", pair(owner)))
        }
        // A dotted key may not extend a table that an earlier header implied.
        _ if depth < last || (is_implicit(items[depth]) && owner > 0) => {
            let table = format!("[{}]{end}{}", dotted(&keys[..last]), pair(last));
            match text {
                "" => format!("{table}{end}"),
                _ if text.ends_with('\n') => format!("{text}{end}{table}{end}"),
                _ => format!("{text}{end}{end}{table}"),
            }
        }
        table => match end_of_pairs(table).or(table.span().map(|header| header.end)) {
            None | Some(0) => format!("{}{end}{text}", pair(owner)),
            Some(offset) => {
                let at = line_end(text, offset);
                splice(text, at..at, &format!("{end}{}", pair(owner)))
            }
        },
    })
}

/// A plain value, or a list of those, as TOML.
fn spelled(value: &Value) -> Option<String> {
    match value {
        // A JSON string is a TOML basic string, but for this one character.
        Value::String(_) => Some(value.to_string().replace('\u{7f}', "\\u007F")),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) => Some(format!("[{}]", items.iter().map(spelled).collect::<Option<Vec<_>>>()?.join(", "))),
        Value::Null | Value::Object(_) => None,
    }
}

/// Removes a plain value or an empty table.
pub(super) fn remove(text: &str, path: &[Step]) -> Result<String, Fault> {
    let document = tree(text)?;
    let (keys, items) = descend(&document, path)?;
    let (Some((item, parents)), Some(key)) = (items.split_last(), keys.last()) else {
        return Ok(text.to_owned());
    };
    let is_filled_table = item.is_table_like() && !is_empty(item);
    let place = if is_filled_table { None } else { item.span() };
    let place = place.ok_or_else(|| Fault::expected(path, "a plain value"))?;
    if item.is_table() {
        // A header goes with the blank line that set it apart.
        let cut = lines(text, place);
        let gap = previous_line_end(text, cut.start);
        let start = if line_start(text, cut.start) == cut.start { gap } else { cut.start };
        return Ok(splice(text, start..cut.end, ""));
    }
    let name = parents.last().and_then(|parent| parent.as_table_like()?.key(key)?.span());
    let pair = name.unwrap_or(place.clone()).start..place.end;
    Ok(match parents[owner(parents)] {
        Item::Value(inline) => splice(text, inline_pair(text, inline, pair), ""),
        _ => splice(text, lines(text, pair), ""),
    })
}

/// The whole lines that `range` touches, with one line end.
fn lines(text: &str, range: Range<usize>) -> Range<usize> {
    let end = line_end(text, range.end);
    match line_start(text, range.start) {
        0 => 0..text[end..].find('\n').map_or(end, |at| end + at + 1),
        _ => previous_line_end(text, range.start)..end,
    }
}

/// A pair in an inline table, from the start of its dotted key, with one comma.
fn inline_pair(text: &str, table: &toml_edit::Value, pair: Range<usize>) -> Range<usize> {
    let values = table.as_inline_table().map(|table| table.get_values()).unwrap_or_default();
    let ends = values.iter().filter_map(|(_, value)| Some(value.span()?.end));
    if let Some(previous) = ends.filter(|&end| end <= pair.start).max() {
        return previous..pair.end;
    }
    let rest = text[pair.end..].trim_start().strip_prefix(',');
    table.span().unwrap_or_default().start + 1..rest.map_or(pair.end, |rest| text.len() - rest.len())
}

/// Which of `items` is the last table written with a header or braces, not implied by a key.
fn owner(items: &[&Item]) -> usize {
    let is_written = |item: &&Item| item.as_table_like().is_some_and(|table| !table.is_dotted()) && !is_implicit(item);
    items.iter().rposition(is_written).unwrap_or(0)
}

fn is_implicit(item: &Item) -> bool {
    let is_root = item.span() == Some(0..0);
    !is_root && item.as_table().is_some_and(|table| table.is_implicit() && !table.is_dotted())
}

fn is_empty(item: &Item) -> bool {
    item.as_table_like().is_some_and(|table| table.is_empty())
}

/// Where the last `key = value` under a table's header ends.
fn end_of_pairs(table: &Item) -> Option<usize> {
    let values = table.as_table()?.get_values();
    values.iter().filter_map(|(_, value)| Some(value.span()?.end)).max()
}

fn dotted(keys: &[&str]) -> String {
    let parts: Vec<String> = keys.iter().map(|&key| Key::new(key).to_string()).collect();
    parts.join(".")
}

/// The keys of `path`, and the items that exist along it, the root first.
fn descend<'d, 'k>(document: &'d Document<&str>, path: &[Step<'k>]) -> Result<(Vec<&'k str>, Vec<&'d Item>), Fault> {
    let keys = path.iter().map(|step| match step {
        Step::Key(key) => Ok(*key),
        Step::Index(_) => Err(Fault::expected(path, "a plain value")),
    });
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    let mut rest = keys.iter();
    let items = std::iter::successors(Some(document.as_item()), |item| item.get(rest.next()?));
    let items = items.collect();
    Ok((keys, items))
}

fn tree(text: &str) -> Result<Document<&str>, Fault> {
    Document::parse(text).map_err(|error| Fault::at(text, error.span().unwrap_or_default().start, error.message()))
}

/// Tables, strings, lists of strings, whole numbers and booleans keep their meaning; nothing here reads the rest.
fn to_json(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, to_json(item))).collect();
    }
    match item.as_value() {
        Some(toml_edit::Value::String(text)) => json!(text.value()),
        Some(toml_edit::Value::Integer(number)) => json!(number.value()),
        Some(toml_edit::Value::Boolean(flag)) => json!(flag.value()),
        Some(toml_edit::Value::Array(items)) if items.iter().all(toml_edit::Value::is_str) => {
            items.iter().filter_map(toml_edit::Value::as_str).collect()
        }
        _ => json!([]),
    }
}
