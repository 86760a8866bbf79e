//! Reads a manifest and the files that it `extends` into one document.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::section::Section;
use super::version::{self, Version};
use crate::document;
use crate::rego::Fault;

const MAX_DEPTH: usize = 16;
const ROOT_KEYS: [&str; 8] =
    [version::KEY, "extends", "metadata", "policies", "intervention_points", "tools", "annotators", "approval"];

/// The merged manifest, and the files that it came from. Each `bundle` and data file in it has been joined to its own file's folder.
pub(super) fn read(path: &Path) -> Result<(Value, Vec<PathBuf>), Fault> {
    let mut reader = Reader::default();
    reader.add(path)?;
    Ok((reader.merged.into(), reader.done.into_iter().collect()))
}

#[derive(Default)]
struct Reader {
    merged: Map<String, Value>,
    /// The files that are being read, the outermost first.
    open: Vec<PathBuf>,
    done: BTreeSet<PathBuf>,
}

impl Reader {
    fn add(&mut self, path: &Path) -> Result<(), Fault> {
        let mut manifest = document::read(path)?;
        let root = Section::root(path, &manifest);
        let identity = real(path);
        if self.open.contains(&identity) || self.open.len() > MAX_DEPTH {
            let why = format!("forms a cycle, or a chain of over {MAX_DEPTH} files");
            return Err(root.get("extends").fault(why));
        }
        if self.done.contains(&identity) {
            return Ok(());
        }
        root.only(&ROOT_KEYS)?;
        Version::of(&root)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        self.open.push(identity);
        for parent in root.get("extends").items()? {
            self.add(&folder.join(local_path(&parent)?))?;
        }
        self.done.extend(self.open.pop());

        anchor_bundles(&mut manifest, folder);
        let mut members = std::mem::take(manifest.as_object_mut().unwrap_or(&mut Map::new()));
        members.remove("extends");
        merge(&mut self.merged, members, &[]).map_err(|key| {
            let why = format!("`{key}` conflicts with its value in a file that this one extends");
            Fault::new(path.display(), None, why)
        })
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn local_path<'a>(parent: &Section<'a>) -> Result<&'a str, Fault> {
    let path = parent.text().ok().filter(|path| !path.contains("://"));
    path.ok_or_else(|| parent.fault("must be a file's path; a URL is not supported"))
}

fn anchor_bundles(manifest: &mut Value, folder: &Path) {
    let anchor = |place: &mut Value| {
        if let Some(path) = place.as_str().filter(|path| !path.is_empty()) {
            *place = real(&folder.join(path)).display().to_string().into();
        }
    };
    let policies = manifest.get_mut("policies").and_then(Value::as_object_mut);
    for policy in policies.into_iter().flat_map(Map::values_mut) {
        policy.get_mut("bundle").into_iter().for_each(anchor);
        policy.get_mut("data_paths").and_then(Value::as_array_mut).into_iter().flatten().for_each(anchor);
    }
}

/// Adds `members` to `into`. The error is the key of the first conflict.
fn merge(into: &mut Map<String, Value>, members: Map<String, Value>, at: &[&str]) -> Result<(), String> {
    for (name, value) in members {
        let at = [at, &[&name]].concat();
        // A file may add a tool or an annotation, but never alter one that another has defined.
        let is_additive = matches!(
            at[..],
            [_] | ["metadata", ..] | ["intervention_points", _] | ["intervention_points", _, "annotations"]
        );
        match (into.entry(name.as_str()).or_insert(Value::Null), value) {
            (vacant @ Value::Null, value) => *vacant = value,
            (Value::Object(into), Value::Object(members)) if is_additive => merge(into, members, &at)?,
            (present, value) if value.is_null() || *present == value => {}
            _ => return Err(at.join(".")),
        }
    }
    Ok(())
}
