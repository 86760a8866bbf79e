//! What operators make of their operands. Only text and truth are worked out, since paths and tests are made of those.

use super::data::{Data, Item};
use super::session::Session;
use crate::budget::Limit;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::Value;

impl Session<'_> {
    /// The empty operator joins two parts of a string.
    pub(super) fn operate(&mut self, mut left: Data, operator: &str, right: Data) -> Data {
        if matches!(operator, "eq" | "like" | "match" | "gt" | "lt" | "in" | "or") || is_exclusion(operator) {
            self.state.compared.push((operator.to_owned(), right.joined("|")));
        }
        let result = match operator {
            "+" if left.is_array => {
                left.items.extend(right.items);
                left
            }
            "+" if left.items.is_empty() => right,
            "+" if is_number(&left) && is_number(&right) => Value::some_name().into(),
            "+" | "" => left.followed_by("", &right),
            "??" if left.known().is_some() => left,
            "??" => {
                left.push(right);
                left
            }
            "and" | "or" => Data::of_truth(logic(left.truth(), right.truth(), operator == "or")),
            "eq" | "ne" => Data::of_truth(equal(&left, &right).map(|is_equal| is_equal == (operator == "eq"))),
            "join" if self.has_room(left.items.len(), &right) => left.joined(&right.joined("")).into(),
            "f" => self.format(&left.joined(" "), &right),
            "replace" => self.replace_pattern(&left, &right),
            "split" => left.obscured(),
            "as" => left,
            ".." | "-" | "*" | "/" | "%" if is_number(&left) => Value::some_name().into(),
            _ => Data::unknown(),
        };
        self.afford(result)
    }

    /// `'{0}\out' -f $root`
    pub(super) fn format(&mut self, template: &Value, arguments: &Data) -> Data {
        if !self.has_room(template.matches('{').count(), arguments) {
            return Data::unknown();
        }
        let arguments = arguments.texts();
        let mut pieces = template.split('{');
        let mut text = template.with_text(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (field, after) = piece.split_once('}').unwrap_or(("", piece));
            let argument = field.split([':', ',']).next().and_then(|number| number.parse::<usize>().ok());
            text.push(argument.and_then(|at| arguments.get(at)).unwrap_or(&Value::unknown()));
            text.text.push_str(after);
        }
        text.into()
    }

    /// `$path.Replace('/', '\')`
    pub(super) fn replace(&mut self, data: &Data, old: &str, new: &Data) -> Data {
        let uses = data.texts().iter().map(|text| text.matches(old).count()).sum();
        if old.is_empty() || !self.has_room(uses, new) {
            return data.obscured();
        }
        let new = new.joined("");
        data.map(|text| {
            let mut replaced = text.with_text(text.replace(old, &new));
            replaced.inherit(&new);
            replaced
        })
    }

    /// A pattern is followed if it is plain text. Otherwise only the last name of a path is taken to change.
    fn replace_pattern(&mut self, data: &Data, operands: &Data) -> Data {
        let pattern = operands.items.first().map(Item::text).unwrap_or_default();
        let new = operands.items.get(1).cloned().map(Data::from).unwrap_or_default();
        let is_plain = pattern.chars().all(|c| c.is_alphanumeric() || " /_-".contains(c));
        if is_plain || pattern.text == r"\\" {
            return self.replace(data, &pattern.replace(r"\\", r"\"), &new);
        }
        let may_change_folder = pattern.contains(['/', '^', '*', '+', UNKNOWN]) || pattern.contains(r"\\");
        data.map(|text| match text.rfind(['/', '\\']) {
            Some(end) if !may_change_folder => text.with_text(format!("{}{SOME_NAME}", &text[..=end])),
            _ => text.obscured(),
        })
    }

    fn has_room(&mut self, copies: usize, data: &Data) -> bool {
        self.shell.spend(Limit::Expansion, copies.saturating_mul(data.weight()))
    }
}

impl Data {
    /// `$list[0]` or `$table['key']`. With an index that is not known, it may be any item.
    pub(super) fn at(&self, index: &Self) -> Self {
        if let [Item::Table(entries)] = self.items.as_slice() {
            let key = index.known().map(str::to_lowercase);
            let chosen = entries.iter().filter(|(known, _)| key.as_ref().is_none_or(|key| key == known));
            let items: Vec<Item> = chosen.flat_map(|(_, value)| value.items.clone()).collect();
            return if items.is_empty() { Self::unknown() } else { Self { items, is_array: false } };
        }
        match index.known().and_then(|index| index.parse::<usize>().ok()) {
            Some(at) if self.is_array => self.items.get(at).cloned().map_or_else(|| self.narrowed(), Self::from),
            _ if self.known().is_some() && !self.is_array => self.obscured(),
            _ => self.narrowed(),
        }
    }

    /// Some of the items: what was every file of a folder is now only some of them.
    pub(super) fn narrowed(&self) -> Self {
        let narrow = |item: &Item| match item {
            Item::Text(path) if path.ends_with("/*") => {
                Item::Text(path.with_text(format!("{}{SOME_NAME}", path.trim_end_matches('*'))))
            }
            other => other.clone(),
        };
        Self { items: self.items.iter().map(narrow).collect(), is_array: false }
    }
}

/// Whether a test with this operator keeps all but a few items: `$_.Name -ne '.git'`.
pub(super) fn is_exclusion(operator: &str) -> bool {
    matches!(operator, "ne" | "notlike" | "notmatch" | "notin" | "notcontains")
}

fn is_number(data: &Data) -> bool {
    let is_digits = |text: &Value| !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == SOME_NAME);
    data.texts().iter().all(is_digits)
}

/// `settling` is the truth of one side that settles the whole: true for `-or`, and false for `-and`.
fn logic(left: Option<bool>, right: Option<bool>, settling: bool) -> Option<bool> {
    if left == Some(settling) || right == Some(settling) { Some(settling) } else { left.and(right) }
}

fn equal(left: &Data, right: &Data) -> Option<bool> {
    let text =
        |data: &Data| if data.items.is_empty() { Some(String::new()) } else { data.known().map(str::to_lowercase) };
    Some(text(left)? == text(right)?)
}
