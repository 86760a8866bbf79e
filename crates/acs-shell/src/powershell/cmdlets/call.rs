//! One run of a cmdlet, and what its model can record about it.

use crate::facts::Hazard;
use crate::powershell::binding::Bound;
use crate::powershell::data::{Data, Item};
use crate::powershell::session::Session;
use crate::registry;
use crate::value::Value;
use crate::wildcard::listed;

/// PowerShell's drives that hold no files.
const OTHER_DRIVES: &str = "env:* variable:* alias:* function:* cert:* wsman:*";

pub(super) struct Call<'a, 'b> {
    pub(super) session: &'a mut Session<'b>,
    /// Its place in the facts.
    pub(super) index: usize,
    /// Its full name, in lower case.
    pub(super) name: &'a str,
    pub(super) bound: Bound,
    /// What the pipeline brings, unless it is the first command there.
    pub(super) input: Option<&'a Data>,
}

impl Call<'_, '_> {
    pub(super) fn hazard(&mut self, hazard: Hazard) {
        self.session.shell.collector.hazard(self.index, hazard);
    }

    /// The value of the parameter `name`, or else what the pipeline brings.
    pub(super) fn given_or_piped(&self, name: &str) -> Data {
        self.bound.get(name).or(self.input).cloned().unwrap_or_default()
    }

    /// The same for `-Path`. A script block there is given each item, as in `Remove-Item -Path { $_.FullName }`.
    pub(super) fn items(&mut self) -> Data {
        let mut given = self.given_or_piped("path");
        // `[pscustomobject]@{ Path = 'a' } | Remove-Item`
        if let [Item::Table(_)] = given.items.as_slice() {
            given = self.session.property(&given, "path");
        }
        self.computed(given)
    }

    /// A parameter's value, or what its script block makes of each item that the pipeline brings.
    pub(super) fn computed(&mut self, given: Data) -> Data {
        match (given.blocks().as_slice(), self.input) {
            ([], _) | (_, None) => given,
            (blocks, Some(input)) => self.session.call_for_each(blocks, input.clone()),
        }
    }

    /// Lets those of `items` that are on the drive `Alias:` mean `meant`, as in `Set-Item alias:x Remove-Item`.
    pub(super) fn define_aliases(&mut self, items: &Data, meant: &Data) {
        for item in items.texts() {
            if let Some(name) = item.to_lowercase().strip_prefix("alias:") {
                self.session.define_alias(name, meant);
            }
        }
    }

    /// Those of `items` that are files, as the shared models take them.
    pub(super) fn files(&self, items: &Data) -> Vec<Value> {
        let is_file = |item: &Value| !listed(OTHER_DRIVES, &item.to_lowercase()) && !registry::is_key(item);
        // `FileSystem::C:\a`
        let without_provider = |item: Value| match item.to_ascii_lowercase().find("filesystem::") {
            Some(at) => item.with_text(&item[at + "filesystem::".len()..]),
            None => item,
        };
        let files = items.texts().into_iter().filter(is_file).map(without_provider);
        files.map(|file| self.session.shell.windows_path(&file)).collect()
    }

    /// The files that the parameter `name` is given.
    pub(super) fn files_of(&self, name: &str) -> Vec<Value> {
        self.bound.get(name).map(|items| self.files(items)).unwrap_or_default()
    }

    /// Records a change to those of `items` that are keys of the registry.
    pub(super) fn change_keys(&mut self, items: &Data, deletes: bool) {
        let keys = items.texts().into_iter().filter(|item| registry::is_key(item));
        for hazard in keys.filter_map(|key| registry::hazard_of_change(&key, deletes)) {
            self.hazard(hazard);
        }
    }

    /// Records what `program` would do with `options` and `operands`, as this cmdlet's own facts.
    pub(super) fn acts_as(&mut self, program: &str, options: &[&str], operands: &[Value]) -> Data {
        let options = options.iter().chain(&["--"]).map(|option| Value::from(*option));
        let words: Vec<Value> = options.chain(operands.iter().cloned()).collect();
        let stdin = self.input.map(Data::to_lines).unwrap_or_default();
        Data::of_lines(&self.session.shell.run_as(self.index, program, &words, &stdin))
    }
}
