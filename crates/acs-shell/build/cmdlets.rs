//! `tables/cmdlets.toml`

use std::collections::{HashMap, HashSet};

use acs_build::Table;
use serde::Deserialize;
use toml::Spanned;

use crate::subcommands::camel_case;
use crate::wildcard::listed;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    cmdlet: Vec<Spanned<Cmdlet>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Cmdlet {
    names: String,
    aliases: String,
    programs: String,
    positional: String,
    valued: String,
    switches: String,
    takes_blocks: bool,
    hazard: Option<String>,
    model: Option<String>,
    example: String,
    fact: Option<String>,
    no_fact: Option<String>,
}

/// The rows as Rust.
pub(crate) fn code() -> String {
    let table = Table::<File>::read("tables/cmdlets.toml");
    let mut positions = HashMap::new();
    let mut code = String::new();
    for row in &table.rows.cmdlet {
        for name in row.get_ref().all_names() {
            if let Some(other) = positions.insert(name.clone(), table.position(row)) {
                table.fail(row, format!("`{name}` has a row already, at {other}"));
            }
        }
        code += &table.code_of(row, row.get_ref().code());
    }
    code
}

impl Cmdlet {
    fn all_names(&self) -> Vec<String> {
        [&self.names, &self.aliases, &self.programs].into_iter().flat_map(|list| words(list)).collect()
    }

    fn code(&self) -> Result<String, String> {
        self.check_names()?;
        self.check_parameters()?;
        if self.model.is_none() && self.hazard.is_none() {
            return Err("the row needs a `model` or a `hazard`".to_owned());
        }
        if usize::from(self.fact.is_some()) + usize::from(self.no_fact.is_some()) + usize::from(self.hazard.is_some())
            != 1
        {
            return Err("the row needs one of `fact`, `no_fact` and `hazard`".to_owned());
        }
        let [names, aliases, programs] = [&self.names, &self.aliases, &self.programs].map(|list| words(list));
        let [positional, valued, switches] =
            [&self.positional, &self.valued, &self.switches].map(|list| words(list).join(" "));
        let hazard =
            self.hazard.as_ref().map_or("None".to_owned(), |name| format!("Some(Hazard::{})", camel_case(name)));
        let model = self.model.as_deref().unwrap_or("flow::harmless");
        let takes_blocks = self.takes_blocks;
        Ok(format!(
            "Cmdlet {{ names: &{names:?}, aliases: &{aliases:?}, programs: &{programs:?}, model: {model}, \
             signature: Signature {{ positional: {positional:?}, valued: {valued:?}, switches: {switches:?} }}, \
             takes_blocks: {takes_blocks}, hazard: {hazard} }},"
        ))
    }

    fn check_names(&self) -> Result<(), String> {
        let names = words(&self.names);
        if let Some(name) = names.iter().find(|name| name.trim_end_matches('*').contains(['*', ',', '|'])) {
            return Err(format!("write `{name}` as one name, with a `*` only at its end"));
        }
        if names.len() != 1 && names.len() != self.all_names().len() {
            return Err("a row with aliases must have one name".to_owned());
        }
        let example = self.example.to_lowercase();
        let is_run = |name: &String| example.split([' ', '(', ')', ';']).any(|word| listed(name, word));
        if self.all_names().iter().any(is_run) {
            Ok(())
        } else {
            Err(format!("`{example}` runs none of this row's cmdlets"))
        }
    }

    fn check_parameters(&self) -> Result<(), String> {
        let all = format!("{} {} {}", self.positional, self.valued, self.switches).replace('|', " ");
        let mut seen = HashSet::new();
        for name in words(&all) {
            if !name.chars().all(|c| c.is_ascii_alphanumeric()) {
                return Err(format!("write the parameter `{name}` with letters and digits only"));
            }
            if !seen.insert(name.clone()) {
                return Err(format!("the parameter `{name}` is there twice"));
            }
        }
        Ok(())
    }
}

fn words(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_lowercase).collect()
}
