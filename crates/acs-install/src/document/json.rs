//! Splices JSON text. New values take the file's indentation and line ends, and removing one undoes
//! exactly what adding it did.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, parse_to_ast};
use serde_json::{Value, json};

use super::fault::Fault;
use super::path::Step;
use super::text::{line_end, line_start, newline, previous_line_end, splice};

/// Members that say what an object is, and so are written first.
const LEADING: [&str; 5] = ["version", "type", "matcher", "command", "bash"];

/// Blanks the permitted extensions and leaves the rest to a strict parser, as hosts do.
pub(super) fn parse(text: &str, comments: bool, trailing_commas: bool) -> Result<Value, Fault> {
    let mut strict = text.as_bytes().to_vec();
    let mut blank = |range: Range<usize>, allowed: bool, what: &str| {
        if !allowed {
            return Err(Fault::at(text, range.start, format!("{what} is not allowed here")));
        }
        strict[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        Ok(())
    };
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut comma = None;
    let mut after_value = false;
    while let Some(token) = scanner.scan().map_err(fault)? {
        let range = scanner.token_start()..scanner.token_end();
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            blank(range, comments, "a comment")?;
            continue;
        }
        if let (Some(comma), Token::CloseBrace | Token::CloseBracket) = (comma, &token) {
            blank(comma, trailing_commas, "a trailing comma")?;
        }
        comma = (token == Token::Comma && after_value).then_some(range);
        after_value = !matches!(token, Token::OpenBrace | Token::OpenBracket | Token::Comma);
    }
    if strict.trim_ascii().is_empty() {
        return Ok(json!({}));
    }
    match serde_json::from_slice(&strict) {
        Ok(value @ Value::Object(_)) => Ok(value),
        Ok(_) => Err(Fault::at(text, strict.len() - strict.trim_ascii_start().len(), "expected `{`")),
        Err(error) => {
            let message = error.to_string();
            let message = message.split(" at line ").next().unwrap_or_default().to_owned();
            Err(Fault::Syntax { line: error.line(), message })
        }
    }
}

pub(super) fn set(text: &str, path: &[Step], value: &Value) -> Result<String, Fault> {
    let Some(root) = tree(text)? else {
        let end = newline(text);
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { end };
        return set(&format!("{text}{gap}{{}}{end}"), path, value);
    };
    let style = Style::of(text, &root);
    let (node, depth) = descend(&root, path);
    let nested = |rest: &[Step]| {
        rest.iter().rev().fold(value.clone(), |inner, step| match *step {
            Step::Key(key) => json!({ key: inner }),
            Step::Index(_) => json!([inner]),
        })
    };
    match (node, &path[depth..]) {
        (Node::NullKeyword(_), rest) | (_, rest @ []) => {
            let new = style.render(&nested(rest), style.margin(node.start()));
            Ok(splice(text, span(node), &new))
        }
        (Node::Object(_), [Step::Key(key), rest @ ..]) => {
            Ok(style.append(node, &format!("{}: ", json!(key)), &nested(rest)))
        }
        (Node::Array(_), [Step::Index(_), rest @ ..]) => Ok(style.append(node, "", &nested(rest))),
        (_, [Step::Key(_), ..]) => Err(Fault::expected(&path[..depth], "an object")),
        (_, [Step::Index(_), ..]) => Err(Fault::expected(&path[..depth], "a list")),
    }
}

pub(super) fn remove(text: &str, path: &[Step]) -> Result<String, Fault> {
    let (Some(root), Some((last, parents))) = (tree(text)?, path.split_last()) else {
        return Ok(text.to_owned());
    };
    let (parent, _) = descend(&root, parents);
    let Some((index, _)) = child(parent, *last) else {
        return Ok(text.to_owned());
    };
    let members = members(parent);
    let inside = parent.start() + 1..parent.end() - 1;
    let member = members[index].clone();
    let next = members.get(index + 1).map_or(inside.end, |next| next.start);

    // The member takes its own comma with it; the last one takes the comma before it.
    let own_comma = comma_in(text, member.end..next);
    let mut text = own_comma.map_or_else(|| text.to_owned(), |at| splice(text, at..at + 1, ""));
    let length = text.len();
    let cut = with_spacing(&text, member.clone(), index == 0);
    text.replace_range(cut.clone(), "");
    if own_comma.is_none()
        && let Some(previous) = index.checked_sub(1)
        && let Some(at) = comma_in(&text, members[previous].end..cut.start)
    {
        text.remove(at);
    }

    let removed = length - text.len() + usize::from(own_comma.is_some());
    let left = inside.start..inside.end - removed;
    if text[left.clone()].trim().is_empty() {
        text.replace_range(left, "");
    }
    Ok(text)
}

/// How a file is laid out.
struct Style<'a> {
    text: &'a str,
    newline: &'static str,
    /// One level of indentation; `None` in a file that is all on one line.
    indent: Option<&'a str>,
}

impl<'a> Style<'a> {
    fn of(text: &'a str, root: &Node) -> Self {
        let indent = match members(root).first() {
            None => Some("  "),
            Some(_) if !text[span(root)].contains('\n') => None,
            Some(first) => Some(indentation(text, first.start).unwrap_or("  ")),
        };
        Self { text, newline: newline(text), indent }
    }

    /// The margin for a value at `offset`; `None` keeps the value on one line.
    fn margin(&self, offset: usize) -> Option<&'a str> {
        let line = &self.text[line_start(self.text, offset)..offset];
        self.indent.map(|_| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()])
    }

    /// Adds a member after the others and after any comments that follow them.
    fn append(&self, parent: &Node, label: &str, value: &Value) -> String {
        let Self { text, newline, .. } = *self;
        let close = parent.end() - 1;
        let filled = text[..close].trim_end().len();
        let end_of_line = Some(line_end(text, filled)).filter(|&at| at < close);

        let Some(last) = members(parent).pop() else {
            let Some((outer, indent)) = self.margin(parent.start()).zip(self.indent) else {
                return splice(text, close..close, &format!("{label}{}", self.render(value, None)));
            };
            let inner = format!("{outer}{indent}");
            let new = format!("{newline}{inner}{label}{}", self.render(value, Some(&inner)));
            return match end_of_line {
                Some(at) => splice(text, at..at, &new),
                None => splice(text, filled..close, &format!("{new}{newline}{outer}")),
            };
        };
        if !text[parent.start()..last.start].contains('\n') {
            let new = format!(", {label}{}", self.render(value, None));
            return splice(text, last.end..last.end, &new);
        }
        let margin = self.margin(last.start);
        let at = end_of_line.unwrap_or(filled);
        let new = format!("{newline}{}{label}{}", margin.unwrap_or(""), self.render(value, margin));
        match comma_in(text, last.end..close) {
            Some(_) => splice(text, at..at, &format!("{new},")),
            None => splice(&splice(text, at..at, &new), last.end..last.end, ","),
        }
    }

    fn render(&self, value: &Value, margin: Option<&str>) -> String {
        let (open, close, mut members): (_, _, Vec<_>) = match value {
            Value::Array(items) => ('[', ']', items.iter().map(|item| (None, item)).collect()),
            Value::Object(map) => ('{', '}', map.iter().map(|(k, v)| (Some(k.as_str()), v)).collect()),
            _ => return value.to_string(),
        };
        members.sort_by_key(|&(key, _)| {
            (LEADING.iter().position(|&lead| Some(lead) == key).unwrap_or(LEADING.len()), key)
        });
        let is_flat = members.iter().all(|(key, item)| key.is_none() && item.is_string());
        let outer = if is_flat { None } else { margin };
        let inner = outer.map(|outer| format!("{outer}{}", self.indent.unwrap_or_default()));
        let rendered: Vec<String> = members
            .iter()
            .map(|(key, item)| {
                let label = key.map(|key| format!("{}: ", json!(key))).unwrap_or_default();
                label + &self.render(item, inner.as_deref())
            })
            .collect();
        match outer.zip(inner) {
            Some((outer, inner)) => {
                let end = self.newline;
                let body = rendered.join(&format!(",{end}{inner}"));
                format!("{open}{end}{inner}{body}{end}{outer}{close}")
            }
            None => format!("{open}{}{close}", rendered.join(", ")),
        }
    }
}

/// `member` and the blanks that were only there for it.
fn with_spacing(text: &str, member: Range<usize>, is_first: bool) -> Range<usize> {
    let blanks = [' ', '\t'];
    let rest = text[member.end..line_end(text, member.end)].trim_start_matches(blanks);
    if indentation(text, member.start).is_some() {
        let joined = previous_line_end(text, member.start);
        // What follows on this line must not end up inside a comment on the line before.
        let may_join =
            rest.is_empty() || rest.starts_with([']', '}']) && !text[line_start(text, joined)..joined].contains("//");
        if may_join {
            return joined..member.end;
        }
    } else if !is_first {
        return text[..member.start].trim_end_matches(blanks).len()..member.end;
    }
    member.start..text.len() - text[member.end..].trim_start_matches(blanks).len()
}

/// The blanks before `offset`, if nothing else precedes it on its line.
fn indentation(text: &str, offset: usize) -> Option<&str> {
    Some(&text[line_start(text, offset)..offset]).filter(|before| before.trim().is_empty())
}

/// The comma in the gap between two members, which may also hold comments.
fn comma_in(text: &str, gap: Range<usize>) -> Option<usize> {
    let mut scanner = Scanner::new(&text[gap.clone()], &ScannerOptions::default());
    while scanner.scan().ok()?? != Token::Comma {}
    Some(gap.start + scanner.token_start())
}

fn tree(text: &str) -> Result<Option<Node<'_>>, Fault> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    Ok(parsed.map_err(fault)?.value)
}

/// The deepest node on `path`, and how many steps led to it.
fn descend<'n, 't>(root: &'n Node<'t>, path: &[Step]) -> (&'n Node<'t>, usize) {
    let mut node = root;
    for (depth, step) in path.iter().enumerate() {
        match child(node, *step) {
            Some((_, next)) => node = next,
            None => return (node, depth),
        }
    }
    (node, path.len())
}

fn child<'n, 't>(node: &'n Node<'t>, step: Step) -> Option<(usize, &'n Node<'t>)> {
    match step {
        Step::Index(index) => Some((index, node.as_array()?.elements.get(index)?)),
        Step::Key(key) => {
            // Of two members with one name, hosts keep the last.
            let properties = &node.as_object()?.properties;
            let index = properties.iter().rposition(|property| property.name.as_str() == key)?;
            Some((index, &properties[index].value))
        }
    }
}

fn members(node: &Node) -> Vec<Range<usize>> {
    match node {
        Node::Object(object) => object.properties.iter().map(span).collect(),
        Node::Array(array) => array.elements.iter().map(span).collect(),
        _ => Vec::new(),
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn fault(error: ParseError) -> Fault {
    let message = error.kind().to_string().to_lowercase();
    Fault::Syntax { line: error.line_display(), message }
}
