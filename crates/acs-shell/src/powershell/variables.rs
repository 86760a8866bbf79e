//! Reading and setting variables, PowerShell's own among them.

use std::rc::Rc;

use acs_core::call::Platform;

use super::data::Data;
use super::session::{Session, Variable};
use crate::value::Value;
use crate::wildcard::listed;

/// An assignment to one of these fails, and the script goes on. So `$home = 'tmp'; rm -r $home` deletes the home.
const READ_ONLY: &str = "home pid pshome host true false null psversiontable error";
const SCOPES: &str = "global script local private using variable";

impl Session<'_> {
    /// The value of `$name`.
    pub(super) fn get(&mut self, name: &str) -> Data {
        let name = without_scope(name);
        if let Some(variable) = name.strip_prefix("env:") {
            return self.shell.windows_variable(variable).iter().cloned().collect();
        }
        if let Some(variable) = self.state.variables.get(&name) {
            self.shell.collector.following.guesses += usize::from(variable.is_undecided);
            return Data::clone(&variable.data);
        }
        let scope = &self.shell.scope;
        let platform = self.shell.place.platform;
        match &*name {
            "null" => Data::default(),
            "true" | "false" => Data::of_truth(Some(name == "true")),
            "iswindows" => Data::of_truth(Some(platform == Platform::Windows)),
            "islinux" | "ismacos" if platform == Platform::Windows => Data::of_truth(Some(false)),
            "home" => Value::from(&scope.home).into(),
            "pwd" => scope.folders().map(Value::from).collect(),
            "pid" => Value::some_name().into(),
            "profile" => {
                let folder = if platform == Platform::Windows { "Documents/PowerShell" } else { ".config/powershell" };
                Value::from(&scope.home.join(folder).join("Microsoft.PowerShell_profile.ps1")).into()
            }
            _ => Data::unknown(),
        }
    }

    pub(super) fn set(&mut self, name: &str, data: Data) {
        self.set_guessed(name, data, false);
    }

    /// The same for a value that depends on which branch was taken, if it `is_undecided`.
    pub(super) fn set_guessed(&mut self, written_name: &str, data: Data, is_undecided: bool) {
        let name = without_scope(written_name);
        if let Some(variable) = name.strip_prefix("env:") {
            self.shell.set_windows_variable(variable, data.choices());
        } else if let Some(alias) = name.strip_prefix("alias:") {
            self.define_alias(alias, &data);
        } else if matches!(name.as_bytes(), [_, b':', ..]) {
            // `${C:\notes.txt} = ''` writes that file.
            let index = self.shell.begin(Vec::new());
            let file = self.shell.windows_path(&written_name.into());
            self.shell.write_output(index, &file, false, &data.to_lines());
        } else if !listed(READ_ONLY, &name) {
            let is_shared = listed("global:* script:*", &written_name.to_lowercase());
            self.state.variables.insert(name, Variable { data: Rc::new(data), is_undecided, is_shared });
        }
    }
}

/// `out` for `script:Out`.
fn without_scope(name: &str) -> String {
    let name = name.to_lowercase();
    match name.split_once(':') {
        Some((scope, rest)) if listed(SCOPES, scope) => rest.to_owned(),
        _ if name == "psitem" => "_".to_owned(),
        _ => name,
    }
}
