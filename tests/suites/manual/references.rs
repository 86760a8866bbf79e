//! The reference pages list what the programs have.

use std::collections::BTreeSet;
use std::fs;

use acs_tests::{Sandbox, repo};
use serde_json::Value;

use crate::page;

#[test]
fn the_configuration_page_lists_exactly_the_keys_of_each_section() {
    let schema: Value = serde_json::from_str(&page("schemas/config.json")).unwrap();
    let text = page("docs/configuration.md");
    for (section, definition) in [("hook", "HookConfig"), ("guardian", "GuardianConfig")] {
        let properties = schema["$defs"][definition]["properties"].as_object().unwrap();
        let keys: BTreeSet<_> = properties.keys().map(String::as_str).collect();
        let heading = format!("The `[{section}]` section");
        let reference = text.split("\n## ").find(|part| part.starts_with(&heading)).unwrap();
        assert_eq!(keys_in_tables(reference), keys, "[{section}] in docs/configuration.md");
    }
}

#[test]
fn the_commands_page_lists_every_subcommand() {
    let text = page("docs/commands.md");
    let commands = subcommands(&Sandbox::new(), &[]);
    assert!(commands.contains(&"guardian serve".to_owned()), "{commands:?}");
    for command in commands {
        let is_listed = text.contains(&format!("`acs {command}`")) || text.contains(&format!("`acs {command} "));
        assert!(is_listed, "docs/commands.md lacks `acs {command}`");
    }
}

#[test]
fn the_rego_page_lists_every_hazard() {
    let source = page("crates/acs-shell/src/facts.rs");
    let (_, from_first) = source.split_once("pub enum Hazard {").unwrap();
    let (body, _) = from_first.split_once("\n}").unwrap();
    let lines = body.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    let text = page("docs/rego.md");
    for variant in lines.filter_map(|line| line.strip_suffix(',')) {
        let name = acs_core::call::name_words(variant).join("_");
        assert!(text.contains(&format!("`{name}`")), "docs/rego.md lacks the hazard `{name}`");
    }
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = page("README.md");
    for entry in fs::read_dir(repo("docs")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(!name.ends_with(".md") || readme.contains(&format!("(docs/{name})")), "README.md lacks docs/{name}");
    }
}

#[test]
fn the_embedding_page_quotes_the_example() {
    let example = page("examples/embedded/src/main.rs");
    let text = page("docs/embedding.md");
    let blocks = text.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let items: Vec<_> = blocks.filter(|code| code.starts_with("fn ") || code.starts_with("impl ")).collect();
    assert!(!items.is_empty());
    for item in items {
        assert!(example.contains(item), "examples/embedded does not hold:\n{item}");
    }
}

/// The code spans in the first column of each table whose first heading is `Key`.
fn keys_in_tables(text: &str) -> BTreeSet<&str> {
    let rows = text.split("\n\n").filter(|block| block.starts_with("| Key |")).flat_map(str::lines);
    let first_cells = rows.filter_map(|row| row.split('|').nth(1));
    first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

/// What `--help` lists below `parent`, at any depth, such as `check` and `policy test`.
fn subcommands(sandbox: &Sandbox, parent: &[&str]) -> Vec<String> {
    let help = sandbox.acs(&[parent, &["--help"]].concat()).exits(0).stdout;
    let Some((_, listing)) = help.split_once("\nCommands:\n") else { return vec![parent.join(" ")] };
    let names = listing.lines().map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").flat_map(|name| subcommands(sandbox, &[parent, &[name]].concat())).collect()
}
