//! The files in `tables/programs`.

use std::collections::HashMap;

use acs_build::Table;
use serde::Deserialize;
use toml::Spanned;

use crate::subcommands::{Row, check_names};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    program: Vec<Spanned<Program>>,
    subcommand: Vec<Spanned<Subcommand>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    names: Vec<String>,
    model: String,
    #[serde(default)]
    valued: String,
    #[serde(default)]
    code: String,
    #[serde(default)]
    database: String,
    #[serde(default)]
    host: String,
    example: String,
    fact: Option<String>,
    no_fact: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Subcommand {
    programs: Vec<String>,
    pattern: String,
    hazard: String,
    #[serde(rename = "match")]
    matching: Vec<String>,
    #[serde(default)]
    not_match: Vec<String>,
}

/// The `[[program]]` rows as Rust. The `[[subcommand]]` rows are added to `subcommands`.
pub(crate) fn code(subcommands: &mut String) -> String {
    let mut programs = String::new();
    let mut positions = HashMap::new();
    for table in Table::<File>::read_all("tables/programs") {
        for row in &table.rows.program {
            for name in &row.get_ref().names {
                if let Some(other) = positions.insert(name.clone(), table.position(row)) {
                    table.fail(row, format!("`{name}` has a row already, at {other}"));
                }
            }
            programs += &table.code_of(row, row.get_ref().code());
        }
        for row in &table.rows.subcommand {
            let Subcommand { programs, pattern, hazard, matching, not_match } = row.get_ref();
            let code = Row { programs, pattern, hazard, matching, not_matching: not_match }.code();
            *subcommands += &table.code_of(row, code);
        }
    }
    programs
}

impl Program {
    fn code(&self) -> Result<String, String> {
        let Self { names, model, code, database, host, example, .. } = self;
        check_names(names)?;
        let valued: Vec<&str> = self.valued.split_whitespace().collect();
        if let Some(word) = valued.iter().find(|word| !word.starts_with('-') || word.contains([',', '='])) {
            return Err(format!("`{word}` is no option: write `valued` as in \"-o --output\""));
        }
        let needing_value = [code, database, host].into_iter().flat_map(|list| list.split_whitespace());
        for word in needing_value {
            let is_variable = word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
            if !valued.contains(&word) && !is_variable && !matches!(word, "first" | "second") {
                return Err(format!("`{word}` takes a value, so add it to `valued`"));
            }
        }
        if !example.split([' ', '(', ')', ';']).any(|word| names.iter().any(|name| name == word)) {
            return Err(format!("`{example}` runs none of this row's programs"));
        }
        if self.fact.is_some() == self.no_fact.is_some() {
            return Err("the row needs either `fact` or `no_fact`".to_owned());
        }
        let valued = valued.join(" ");
        Ok(format!(
            "Program {{ names: &{names:?}, model: {model}, \
             usage: Usage {{ valued: {valued:?}, code: {code:?}, database: {database:?}, host: {host:?} }} }},"
        ))
    }
}
