//! Puts our entries into a settings document and takes them out again, touching no one else's.

use acs_wiring::{Entry, HookCommand, handlers};
use serde_json::Value;

use crate::document::{Document, Fault, Step, is_hollow, lookup, steps};
use crate::earlier::Earlier;

const HOOKS: Step = Step::Key("hooks");

/// One edit of one document.
pub(crate) struct Editor<'a> {
    pub(crate) document: &'a mut Document,
    /// The adapter's file name, by which our hooks are known.
    pub(crate) adapter: &'a str,
    pub(crate) earlier: &'a Earlier,
}

impl Editor<'_> {
    /// Makes `entries` hold, and drops hooks of ours that they no longer name.
    pub(crate) fn add(&mut self, entries: &[Entry]) -> Result<(), Fault> {
        for entry in entries {
            match entry {
                Entry::Hook(event, item) => self.add_hook(event, item)?,
                Entry::Item(list, item) if position(self.document.value(), list, item).is_none() => {
                    self.document.push(&[Step::Key(list)], item)?;
                }
                Entry::Required(key, value) if self.document.value()[key].is_null() => {
                    self.document.set(&[Step::Key(key)], value)?;
                }
                Entry::Item(..) | Entry::Required(..) => {}
                Entry::Pin(keys, value) => self.document.set(&steps(keys), value)?,
                Entry::Unpin(keys, value) => self.unpin(&steps(keys), value)?,
                Entry::Delete(keys) => self.delete(&steps(keys))?,
                Entry::Move(from, to) => self.move_table(&steps(from), &steps(to))?,
            }
        }
        self.drop_hooks(|event| {
            !entries.iter().any(|entry| matches!(entry, Entry::Hook(wanted, _) if *wanted == event))
        })
    }

    /// Takes out `entries` and every other hook of ours.
    pub(crate) fn remove(&mut self, entries: &[Entry]) -> Result<(), Fault> {
        self.drop_hooks(|_| true)?;
        for entry in entries {
            match entry {
                Entry::Item(list, item) => {
                    if let Some(index) = position(self.document.value(), list, item) {
                        self.delete(&[Step::Key(list), Step::Index(index)])?;
                    }
                }
                // Hooks that others added meanwhile need it as much as ours did.
                Entry::Required(key, value) if self.has_only_original_hooks() => {
                    self.unpin(&[Step::Key(key)], value)?;
                }
                Entry::Hook(..) | Entry::Required(..) => {}
                Entry::Pin(keys, value) => self.unpin(&steps(keys), value)?,
                Entry::Unpin(keys, value) => self.unpin(&steps(keys), value)?,
                Entry::Delete(keys) => self.delete(&steps(keys))?,
                Entry::Move(from, to) => self.move_table(&steps(from), &steps(to))?,
            }
        }
        Ok(())
    }

    /// Leaves exactly one hook of ours under `event`, where it already stood if it can.
    fn add_hook(&mut self, event: &str, wanted: &Value) -> Result<(), Fault> {
        let list = [HOOKS, Step::Key(event)];
        let ours = our_handlers(self.document.value(), event, self.adapter);
        let item = |index: usize| &self.document.value()["hooks"][event][index];
        let good = ours.iter().find(|&&(index, slot)| {
            let mut alone = item(index).clone();
            if let Some(group) = alone.get_mut("hooks").and_then(Value::as_array_mut) {
                *group = vec![group[slot].clone()];
            }
            satisfies(&alone, wanted)
        });
        let replaceable = ours.iter().find(|(index, _)| handlers(item(*index)).len() == 1);
        let keep = match (good, replaceable) {
            (Some(&place), _) => Some(place),
            (None, Some(&place)) => {
                self.document.set(&[HOOKS, list[1], Step::Index(place.0)], wanted)?;
                Some(place)
            }
            (None, None) => {
                self.document.push(&list, wanted)?;
                None
            }
        };
        let mut extra = ours.into_iter().rev().filter(|&place| Some(place) != keep);
        extra.try_for_each(|place| self.drop_handler(event, place))
    }

    fn drop_hooks(&mut self, is_unwanted: impl Fn(&str) -> bool) -> Result<(), Fault> {
        let events: Vec<String> = events(self.document.value()).cloned().collect();
        for event in events.iter().filter(|event| is_unwanted(event)) {
            for place in our_handlers(self.document.value(), event, self.adapter).into_iter().rev() {
                self.drop_handler(event, place)?;
            }
        }
        Ok(())
    }

    fn drop_handler(&mut self, event: &str, (index, slot): (usize, usize)) -> Result<(), Fault> {
        let item = [HOOKS, Step::Key(event), Step::Index(index)];
        match self.document.get(&item).map(handlers) {
            Some([_]) => self.delete(&item),
            _ => self.document.remove(&[&item[..], &[HOOKS, Step::Index(slot)]].concat()),
        }
    }

    fn unpin(&mut self, path: &[Step], ours: &Value) -> Result<(), Fault> {
        if self.document.get(path) != Some(ours) {
            return Ok(());
        }
        match lookup(&self.earlier.values, path) {
            Some(earlier) => self.document.set(path, earlier),
            None => self.delete(path),
        }
    }

    fn move_table(&mut self, from: &[Step], to: &[Step]) -> Result<(), Fault> {
        let table = self.document.get(from).and_then(Value::as_object).cloned();
        for (key, value) in &table.unwrap_or_default() {
            self.document.set(&[to, &[Step::Key(key)]].concat(), value)?;
            self.delete(&[from, &[Step::Key(key)]].concat())?;
        }
        Ok(())
    }

    /// Removes a value, then each container that was there only to hold it.
    fn delete(&mut self, path: &[Step]) -> Result<(), Fault> {
        if self.document.get(path).is_none() {
            return Ok(());
        }
        self.document.remove(path)?;
        for depth in (1..path.len()).rev() {
            let parent = &path[..depth];
            if !self.document.get(parent).is_none_or(is_hollow) {
                break;
            }
            match lookup(&self.earlier.values, parent) {
                Some(Value::Null) => return self.document.set(parent, &Value::Null),
                Some(earlier) if is_hollow(earlier) => break,
                _ => self.document.remove(parent)?,
            }
        }
        Ok(())
    }

    fn has_only_original_hooks(&self) -> bool {
        let hooks = &self.document.value()["hooks"];
        hooks.is_null() || is_hollow(hooks) || self.earlier.had_hooks(hooks)
    }
}

/// Our hooks in `settings`, as they are written there.
pub(crate) fn our_hooks(settings: &Value, adapter: &str) -> Vec<HookCommand> {
    let items = events(settings).flat_map(|event| items(&settings["hooks"][event]));
    items.flat_map(handlers).filter_map(|handler| HookCommand::in_handler(handler, adapter)).collect()
}

/// Where `item` stands in the top-level `list`.
pub(crate) fn position(settings: &Value, list: &str, item: &Value) -> Option<usize> {
    items(&settings[list]).iter().position(|other| other == item)
}

/// The item and the place within it of each handler of ours under `event`.
fn our_handlers(settings: &Value, event: &str, adapter: &str) -> Vec<(usize, usize)> {
    let mut places = Vec::new();
    for (index, item) in items(&settings["hooks"][event]).iter().enumerate() {
        for (slot, handler) in handlers(item).iter().enumerate() {
            if HookCommand::in_handler(handler, adapter).is_some() {
                places.push((index, slot));
            }
        }
    }
    places
}

/// Whether `actual` is `wanted`, but for timeouts that someone has raised.
fn satisfies(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Number(actual), Value::Number(wanted)) => actual.as_u64() >= wanted.as_u64(),
        (Value::Array(actual), Value::Array(wanted)) => {
            actual.len() == wanted.len() && actual.iter().zip(wanted).all(|(a, w)| satisfies(a, w))
        }
        (Value::Object(members), Value::Object(wanted)) => {
            members.len() == wanted.len() && wanted.iter().all(|(key, w)| satisfies(&actual[key], w))
        }
        _ => actual == wanted,
    }
}

fn events(settings: &Value) -> impl Iterator<Item = &String> {
    settings["hooks"].as_object().into_iter().flat_map(|events| events.keys())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
