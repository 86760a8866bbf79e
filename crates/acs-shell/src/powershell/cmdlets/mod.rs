//! What each cmdlet does. Which ones we know, with their aliases and parameters, is in `tables/cmdlets.toml`.

mod call;
mod files;
mod flow;
mod network;
mod paths;
mod system;

use std::collections::HashMap;
use std::sync::LazyLock;

use call::Call;

use super::binding::{Given, Signature};
use super::data::Data;
use super::session::Session;
use crate::facts::Hazard;
use crate::value::Value;
use crate::wildcard::listed;
use crate::windows::switch_names;

/// A `[[cmdlet]]` row, in lower case.
pub(super) struct Cmdlet {
    /// One may end in `*`.
    names: &'static [&'static str],
    aliases: &'static [&'static str],
    /// The aliases that are also the names of programs.
    programs: &'static [&'static str],
    signature: Signature<'static>,
    /// Whether all that it does is done by the script blocks that it is given.
    pub(super) takes_blocks: bool,
    hazard: Option<Hazard>,
    model: fn(&mut Call<'_, '_>) -> Data,
}

static CMDLETS: &[Cmdlet] = &include!(concat!(env!("OUT_DIR"), "/cmdlets.rs"));

static BY_NAME: LazyLock<HashMap<&str, &Cmdlet>> = LazyLock::new(|| {
    let names =
        |row: &'static Cmdlet| row.names.iter().chain(row.aliases).chain(row.programs).map(move |name| (*name, row));
    CMDLETS.iter().flat_map(names).collect()
});

/// The row for a name or an alias in lower case.
pub(super) fn find(name: &str) -> Option<&'static Cmdlet> {
    let by_start = || CMDLETS.iter().find(|row| row.names.iter().any(|start| listed(start, name)));
    BY_NAME.get(name).copied().or_else(|| name.contains('-').then(by_start).flatten())
}

/// Whether `name` is one of the aliases that PowerShell starts with.
pub(super) fn is_alias(name: &str) -> bool {
    find(name).is_some_and(|cmdlet| cmdlet.aliases.contains(&name) || cmdlet.programs.contains(&name))
}

/// Whether an alias is used as the program of that name is: `rm -rf a`, `rd /s a` or `curl -s URL`.
///
/// On Linux and macOS it is that program. On Windows the cmdlet would refuse the line, unless the shell is not the one
/// that we take it for.
pub(super) fn is_meant_as_program(cmdlet: &Cmdlet, name: &str, arguments: &[Given]) -> bool {
    let is_foreign = |argument: &Given| match argument {
        Given::Named(option, _) => cmdlet.signature.find(option).is_none() || (option.len() == 1 && option != "r"),
        Given::Plain(word) => word.known().is_some_and(|word| {
            let is_cmds = listed("rd rmdir del erase", name) && word.len() < 6 && switch_names(word).is_some();
            is_cmds || word.starts_with('-')
        }),
    };
    let is_own = |argument: &Given| matches!(argument, Given::Named(option, _) if option.len() > 2 && cmdlet.signature.find(option).is_some());
    // `sc` is `Set-Content` only in Windows PowerShell.
    let controls_service = |word: &Value| listed("create delete config stop start query*", &word.to_lowercase());
    let first_words = arguments.first().map(Given::words).unwrap_or_default();
    let looks_foreign = arguments.iter().any(is_foreign) || (name == "sc" && first_words.iter().any(controls_service));
    cmdlet.programs.contains(&name) && looks_foreign && !arguments.iter().any(is_own)
}

impl Session<'_> {
    /// Records the facts of a cmdlet that was called as `written`, and returns its output.
    pub(super) fn run_cmdlet(&mut self, cmdlet: &Cmdlet, written: &str, given: &[Given], input: Option<&Data>) -> Data {
        let name = if is_alias(written) { cmdlet.names[0] } else { written };
        let words: Vec<Value> = given.iter().flat_map(Given::words).collect();
        let Some(index) = self.begin(name, &words) else { return Data::unknown() };
        let bound = cmdlet.signature.bind(given);
        let what_if = bound.get("whatif").cloned().unwrap_or_else(|| self.what_if_preference());
        // A cmdlet that changes nothing does not heed `$WhatIfPreference`.
        if what_if.truth() == Some(true) && !cmdlet.takes_blocks && !listed("get-* *-location invoke-* start-*", name) {
            return Data::default();
        }
        self.shell.collector.command(index).is_conditional |= what_if.truth().is_none();
        if let Some(hazard) = cmdlet.hazard {
            self.shell.collector.hazard(index, hazard);
        }
        let variables = [bound.texts("outvariable"), bound.texts("pipelinevariable")].concat();
        let output = (cmdlet.model)(&mut Call { session: self, index, name, bound, input });
        for variable in variables {
            let copy = self.afford(output.clone());
            self.set(variable.trim_start_matches('+'), copy);
        }
        output
    }

    /// Only a script is taken at its word, as only there a branch is ever ruled out.
    fn what_if_preference(&mut self) -> Data {
        let is_set = self.is_in_script() && self.state.variables.contains_key("whatifpreference");
        if is_set { self.get("whatifpreference") } else { Data::default() }
    }
}
