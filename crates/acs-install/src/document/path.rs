//! The way to one value in a settings file.

use serde_json::Value;

/// One step of the way to a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// The way through nested objects by `keys`.
pub(crate) fn steps(keys: &[impl AsRef<str>]) -> Vec<Step<'_>> {
    keys.iter().map(|key| Step::Key(key.as_ref())).collect()
}

/// The value at `path` in `root`.
pub(crate) fn lookup<'a>(root: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}

/// Whether `value` is an empty list or object.
pub(crate) fn is_hollow(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|map| map.is_empty())
}
