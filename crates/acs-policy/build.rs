//! Checks `tables/locations.toml`, and writes its rows out as Rust.

use std::collections::BTreeMap;

use acs_build::{Location, Table, export_source_hash, write_generated};
use serde::Deserialize;
use toml::Spanned;

const KINDS: [&str; 6] = ["system", "startup", "credentials", "gate", "project_rules", "programs"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    paths: Vec<Location>,
    example: String,
}

fn main() {
    export_source_hash(&["src", "tables"]);
    let table = Table::<BTreeMap<String, Vec<Spanned<Row>>>>::read("tables/locations.toml");
    let mut code = String::new();
    for (kind, rows) in &table.rows {
        for row in rows {
            if !KINDS.contains(&kind.as_str()) {
                table.fail(row, format!("no rule reads `{kind}`: use one of {}", KINDS.join(", ")));
            }
            if row.get_ref().paths.is_empty() || row.get_ref().example.trim().is_empty() {
                table.fail(row, "a row needs `paths`, and an `example` that uses one of them");
            }
        }
        let paths = Location::slice_code(rows.iter().flat_map(|row| &row.get_ref().paths));
        code += &format!("const {}_ROWS: &[Location] = {paths};\n", kind.to_uppercase());
    }
    write_generated("locations.rs", &code);
}
