//! Each example in `tables/`, through the whole analysis.

use std::fs;
use std::path::Path;

use acs_core::call::Dialect;
use acs_shell::{Analyzer, listed};
use toml::{Table, Value};

use crate::{facts_of, lines, linux};

fn read(path: &Path) -> Table {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

fn items<'a>(table: &'a Table, key: &str) -> &'a [Value] {
    table.get(key).map_or(&[], |list| list.as_array().unwrap())
}

fn strings<'a>(row: &'a Table, key: &str) -> Vec<&'a str> {
    items(row, key).iter().map(|item| item.as_str().unwrap()).collect()
}

fn rows(kind: &str) -> Vec<Table> {
    let mut rows = Vec::new();
    for file in fs::read_dir("tables/programs").unwrap() {
        rows.extend(items(&read(&file.unwrap().path()), kind).iter().map(|row| row.as_table().unwrap().clone()));
    }
    assert!(rows.len() > 100, "{} rows of {kind}", rows.len());
    rows
}

/// `example` with a program that has no row in place of the first of `names` in it.
fn without_row(example: &str, names: &[&str]) -> String {
    let mut start = 0;
    for word in example.split([' ', '(', ')', ';']) {
        if names.contains(&word) {
            return format!("{}unheard-of{}", &example[..start], &example[start + word.len()..]);
        }
        start += word.len() + 1;
    }
    panic!("{example} runs none of {names:?}");
}

#[test]
fn each_program_has_its_fact_because_of_its_row() {
    let mut wrong = Vec::new();
    for row in rows("program") {
        let example = row["example"].as_str().unwrap();
        let is_wanted = row.contains_key("fact");
        let fact = row[if is_wanted { "fact" } else { "no_fact" }].as_str().unwrap().to_owned();
        let facts = facts_of(example);
        if facts.contains(&fact) != is_wanted {
            wrong.push(format!("{example}: wanted {}{fact}, got {facts:?}", if is_wanted { "" } else { "no " }));
        } else if facts_of(&without_row(example, &strings(&row, "names"))).contains(&fact) == is_wanted {
            wrong.push(format!("{example}: any program would do as well, so it shows nothing about its row"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_subcommand_has_its_hazard_and_no_other_row_gives_it_to_a_harmless_neighbour() {
    let mut rows = rows("subcommand");
    for agent in items(&read(Path::new("tables/agents.toml")), "agent") {
        for way in items(agent.as_table().unwrap(), "skips_hooks") {
            let hazard = if way.get("is_lasting").is_some() { "disables_hooks" } else { "skips_hooks" };
            rows.push_mut(way.as_table().unwrap().clone()).insert("hazard".into(), hazard.into());
        }
    }
    let mut wrong = Vec::new();
    for row in &rows {
        let hazard = format!("hazard {}", row["hazard"].as_str().unwrap());
        wrong.extend(strings(row, "match").into_iter().filter(|example| !facts_of(example).contains(&hazard)));
        wrong.extend(strings(row, "not_match").into_iter().filter(|example| facts_of(example).contains(&hazard)));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_cmdlet_has_its_fact_because_of_its_row() {
    let facts_of = |command: &str| lines(&Analyzer::new(&linux()).line(Dialect::PowerShell, command));
    let mut wrong = Vec::new();
    for row in items(&read(Path::new("tables/cmdlets.toml")), "cmdlet") {
        let text = |key| row.get(key).and_then(Value::as_str);
        let example = text("example").unwrap();
        let names = ["names", "aliases", "programs"].map(|key| text(key).unwrap_or_default()).join(" ");
        let used: Vec<&str> = example.split([' ', '(', ')', ';']).filter(|word| listed(&names, word)).collect();
        let hazard = text("hazard").map(|hazard| format!("hazard {hazard}"));
        let fact = hazard.unwrap_or_else(|| text("fact").or(text("no_fact")).unwrap().to_owned());
        let is_wanted = text("no_fact").is_none();
        let facts = facts_of(example);
        if facts.contains(&fact) != is_wanted {
            wrong.push(format!("{example}: wanted {}{fact}, got {facts:?}", if is_wanted { "" } else { "no " }));
        } else if facts_of(&without_row(example, &used)).contains(&fact) == is_wanted {
            wrong.push(format!("{example}: any program would do as well, so it shows nothing about its row"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
