//! The little that uninstalling must know of a file's past. Settings files hold API keys, so this is
//! never their text: only what our entries displaced, and digests.

use acs_core::canonical;
use acs_wiring::Entry;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, DiffTag};

use crate::document::{is_hollow, lookup, steps};

/// What stood in our entries' places before the first install. It is not ours to clear away.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Earlier {
    /// The values that we pin, and the empty containers that we fill, each at its own path.
    pub(crate) values: Value,
    /// A digest of the hooks that were there.
    hooks: String,
}

impl Earlier {
    pub(crate) fn of(settings: &Value, entries: &[Entry]) -> Self {
        let mut values = Value::Null;
        for entry in entries {
            let (path, is_pinned) = match entry {
                Entry::Hook(event, _) => (vec!["hooks", event], false),
                Entry::Item(list, _) => (vec![*list], false),
                Entry::Required(key, _) => (vec![*key], true),
                Entry::Pin(keys, _) | Entry::Unpin(keys, _) => (keys.iter().map(String::as_str).collect(), true),
                Entry::Delete(_) | Entry::Move(..) => continue,
            };
            for keys in (1..=path.len()).map(|depth| &path[..depth]) {
                let matters = |value: &&Value| value.is_null() || is_hollow(value) || (is_pinned && keys == path);
                if let Some(value) = lookup(settings, &steps(keys)).filter(matters) {
                    *keys.iter().fold(&mut values, |table, key| &mut table[key]) = value.clone();
                }
            }
        }
        Self { values, hooks: digest(&settings["hooks"].to_string()) }
    }

    pub(crate) fn had_hooks(&self, hooks: &Value) -> bool {
        self.hooks == digest(&hooks.to_string())
    }
}

/// The last step from a file without our entries to its old bytes: the blanks in `[ ]`, say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Touchup {
    /// A digest of the one text that it fits.
    fits: String,
    /// In order: how many characters to keep, how many to drop, and what to put in their place.
    splices: Vec<(usize, usize, String)>,
}

impl Touchup {
    pub(crate) fn between(stripped: &str, original: &str) -> Self {
        let old: Vec<char> = stripped.chars().collect();
        let new: Vec<char> = original.chars().collect();
        let mut splices = Vec::new();
        let mut keep = 0;
        for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            match operation.as_tag_tuple() {
                (DiffTag::Equal, same, _) => keep += same.len(),
                (_, dropped, put) => {
                    splices.push((std::mem::take(&mut keep), dropped.len(), new[put].iter().collect()))
                }
            }
        }
        Self { fits: digest(stripped), splices }
    }

    /// The old bytes, or `stripped` as it is if someone has edited the file.
    pub(crate) fn apply(&self, stripped: String) -> String {
        if self.fits != digest(&stripped) {
            return stripped;
        }
        let mut rest = stripped.chars();
        let mut text = String::new();
        for (keep, dropped, put) in &self.splices {
            text.extend(rest.by_ref().take(*keep));
            rest.by_ref().take(*dropped).for_each(drop);
            text.push_str(put);
        }
        text + rest.as_str()
    }
}

fn digest(text: &str) -> String {
    canonical::hash_bytes(text.as_bytes())
}
