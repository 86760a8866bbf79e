//! Reads a folder of Rego modules and data files, laid out as OPA's bundles are.

use std::fs;
use std::path::Path;

use acs_core::canonical;
use serde_json::{Value, json};

use super::Fault;
use crate::document;

/// Ends a loop of symbolic links.
const MAX_DEPTH: usize = 16;

/// The text of a policy, read but not yet compiled.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Bundle {
    modules: Vec<(String, String)>,
    documents: Vec<(String, Value)>,
}

impl Bundle {
    /// Reads every `.rego` file under `folder`, and mounts each `data.json` or `data.yaml` under
    /// `data` at its own folder's path.
    ///
    /// Hidden entries are skipped: editors keep locks there, and Kubernetes a second copy of all.
    pub fn read(folder: &Path) -> Result<Self, Fault> {
        let mut bundle = Self::default();
        bundle.read_folder(folder, &[])?;
        Ok(bundle)
    }

    /// The bundle that had these [`modules`](Self::modules) and [`documents`](Self::documents).
    pub(crate) fn of_texts(modules: &[(String, String)], documents: &[(String, Value)]) -> Self {
        Self { modules: modules.to_vec(), documents: documents.to_vec() }
    }

    /// Adds a module. Errors in it will name `file`.
    pub(crate) fn add_module(&mut self, file: impl Into<String>, source: impl Into<String>) {
        self.modules.push((file.into(), source.into()));
    }

    /// Merges an object into `data`. Errors in it will name `file`.
    pub(crate) fn add_document(&mut self, file: impl Into<String>, document: Value) {
        self.documents.push((file.into(), document));
    }

    /// Reads one JSON or YAML file, and merges it into `data`.
    pub(crate) fn read_document(&mut self, file: &Path) -> Result<(), Fault> {
        self.add_document(file.display().to_string(), mounted(file, &[])?);
        Ok(())
    }

    /// Each module's file name and source.
    pub fn modules(&self) -> &[(String, String)] {
        &self.modules
    }

    /// Each data file's name and content, nested as it is mounted.
    pub fn documents(&self) -> &[(String, Value)] {
        &self.documents
    }

    /// A SHA-256 of the content, in hex. It does not depend on where the folder is.
    pub fn digest(&self) -> String {
        let sources: Vec<_> = self.modules.iter().map(|(_, source)| source).collect();
        let data: Vec<_> = self.documents.iter().map(|(_, data)| data).collect();
        canonical::hash(&json!([sources, data]))
    }

    fn read_folder(&mut self, folder: &Path, mount: &[&str]) -> Result<(), Fault> {
        let fault = |message: String| Fault::new(folder.display(), None, message);
        if mount.len() > MAX_DEPTH {
            return Err(fault(format!("folders nest more than {MAX_DEPTH} deep")));
        }
        let mut entries = fs::read_dir(folder)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|error| fault(format!("cannot read this folder: {error}")))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let file = path.display().to_string();
            match name.to_lowercase().as_str() {
                hidden if hidden.starts_with('.') => {}
                _ if path.is_dir() => self.read_folder(&path, &[mount, &[&name]].concat())?,
                "data.json" | "data.yaml" | "data.yml" => {
                    self.add_document(file, mounted(&path, mount)?);
                }
                module if module.ends_with(".rego") => {
                    self.add_module(file, document::read_text(&path)?);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn mounted(file: &Path, mount: &[&str]) -> Result<Value, Fault> {
    let content = document::read(file)?;
    // AGT's stock rules all read their settings from here, and with none they allow everything.
    if content.is_null() {
        return Err(Fault::new(file.display(), None, "this data file is empty: fill it, or remove it"));
    }
    let nest = |inner, name: &&str| json!({ *name: inner });
    match mount.iter().rfold(content, nest) {
        document @ Value::Object(_) => Ok(document),
        _ => Err(Fault::new(file.display(), None, "the data file at a bundle's root must hold an object")),
    }
}
