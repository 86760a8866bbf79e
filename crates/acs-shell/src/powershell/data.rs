//! What a variable holds, and what flows through a pipeline.

use std::rc::Rc;

use super::syntax::tree::Block;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::Value;

/// Past this many possible values, the rest are one that is not known.
pub(super) const MOST_CHOICES: usize = 32;

/// Some objects. With none it is `$null`.
#[derive(Clone, Default)]
pub(super) struct Data {
    pub(super) items: Vec<Item>,
    /// Whether the items are there together. Otherwise each is a value that this may have, as after a branch.
    pub(super) is_array: bool,
}

#[derive(Clone)]
pub(super) enum Item {
    /// A string, a number or `True`. A file is its path, and any other object is unknown text.
    Text(Value),
    Block(Rc<Block>),
    /// The keys are in lower case, and no value is a table itself.
    Table(Rc<[(String, Data)]>),
}

impl Item {
    pub(super) fn text(&self) -> Value {
        match self {
            Self::Text(value) => value.clone(),
            Self::Block(_) => Value::unknown(),
            Self::Table(entries) => {
                let mut text = Value::unknown();
                entries.iter().for_each(|(_, value)| text.inherit(&value.joined(" ")));
                text
            }
        }
    }
}

impl Data {
    pub(super) fn unknown() -> Self {
        Value::unknown().into()
    }

    pub(super) fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or_else(Self::unknown, |truth| Value::from(if truth { "True" } else { "False" }).into())
    }

    /// A program's output. Very many lines stay one item.
    pub(super) fn of_lines(output: &Value) -> Self {
        const MOST_LINES: usize = 256;
        if output.lines().nth(MOST_LINES).is_some() || (output.is_empty() && !output.origins.is_empty()) {
            return output.clone().into();
        }
        output.lines().map(|line| output.with_text(line)).collect()
    }

    pub(super) fn texts(&self) -> Vec<Value> {
        self.items.iter().map(Item::text).collect()
    }

    pub(super) fn joined(&self, separator: &str) -> Value {
        Value::join(&self.texts(), separator)
    }

    /// What a program would get as its input.
    pub(super) fn to_lines(&self) -> Value {
        self.joined("\n")
    }

    /// Each text that this may become in a string.
    pub(super) fn choices(&self) -> Vec<Value> {
        if self.is_array || self.items.is_empty() { vec![self.joined(" ")] } else { self.texts() }
    }

    /// Its text, if it is one value and all of that is known.
    pub(super) fn known(&self) -> Option<&str> {
        match self.items.as_slice() {
            [Item::Text(value)] if !value.contains([UNKNOWN, SOME_NAME]) => Some(value),
            _ => None,
        }
    }

    /// What `if` makes of it, if that is known.
    pub(super) fn truth(&self) -> Option<bool> {
        if self.items.is_empty() {
            return Some(false);
        }
        self.known().map(|text| !matches!(text, "" | "0" | "False"))
    }

    pub(super) fn blocks(&self) -> Vec<Rc<Block>> {
        let block = |item: &Item| if let Item::Block(block) = item { Some(Rc::clone(block)) } else { None };
        self.items.iter().filter_map(block).collect()
    }

    /// What is left after a step that we cannot follow.
    pub(super) fn obscured(&self) -> Self {
        self.joined("").obscured().into()
    }

    pub(super) fn map(&self, change: impl FnMut(Value) -> Value) -> Self {
        self.texts().into_iter().map(change).collect()
    }

    pub(super) fn push(&mut self, other: Self) {
        if self.items.is_empty() {
            self.is_array = other.is_array;
        }
        self.items.extend(other.items);
    }

    /// Each text of this, followed by each text of `other`.
    pub(super) fn followed_by(&self, separator: &str, other: &Self) -> Self {
        let starts = self.choices();
        let ends = other.choices();
        let pairs = starts.iter().flat_map(|start| ends.iter().map(move |end| Value::join([start, end], separator)));
        let mut joined: Self = pairs.take(MOST_CHOICES).collect();
        if starts.len() * ends.len() > MOST_CHOICES {
            joined.push(Self::unknown());
        }
        joined
    }

    /// Roughly the bytes that a copy takes.
    pub(super) fn weight(&self) -> usize {
        let weight = |item: &Item| match item {
            Item::Text(value) => value.weight(),
            Item::Block(_) => 0,
            Item::Table(entries) => entries.iter().map(|(key, value)| key.len() + value.weight()).sum(),
        };
        self.items.iter().map(|item| weight(item) + size_of::<Item>()).sum()
    }
}

impl From<Item> for Data {
    fn from(item: Item) -> Self {
        Self { items: vec![item], is_array: false }
    }
}

impl From<Value> for Data {
    fn from(value: Value) -> Self {
        Item::Text(value).into()
    }
}

impl FromIterator<Value> for Data {
    fn from_iter<T: IntoIterator<Item = Value>>(values: T) -> Self {
        Self { items: values.into_iter().map(Item::Text).collect(), is_array: false }
    }
}
