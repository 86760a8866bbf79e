//! `tables/agents.toml`.

use acs_build::{Location, Table};
use serde::Deserialize;
use toml::Spanned;

use crate::subcommands::Row;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    agent: Vec<Spanned<Agent>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Agent {
    id: String,
    program: String,
    package: Option<String>,
    folder: String,
    #[serde(default)]
    shared_folders: Vec<String>,
    folder_variable: Option<String>,
    project_variable: Option<String>,
    folder_option: Option<String>,
    #[serde(default)]
    without_session: Vec<String>,
    gate_files: Vec<Location>,
    settings: Vec<Location>,
    settings_names: Vec<String>,
    #[serde(default)]
    hook_scripts: Vec<Location>,
    #[serde(default)]
    startup_files: Vec<Location>,
    #[serde(default)]
    tokens: Vec<Location>,
    example: String,
    #[serde(default)]
    skips_hooks: Vec<Spanned<SkipsHooks>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SkipsHooks {
    pattern: String,
    #[serde(default)]
    is_lasting: bool,
    #[serde(rename = "match")]
    matching: Vec<String>,
    #[serde(default)]
    not_match: Vec<String>,
}

/// The `[[agent]]` rows as Rust. The ways to skip their hooks are added to `subcommands`.
pub(crate) fn code(subcommands: &mut String) -> String {
    let table = Table::<File>::read("tables/agents.toml");
    let mut agents = String::new();
    for row in &table.rows.agent {
        let agent = row.get_ref();
        agents += &table.code_of(row, agent.code());
        for way in &agent.skips_hooks {
            let SkipsHooks { pattern, is_lasting, matching, not_match } = way.get_ref();
            let hazard = if *is_lasting { "disables_hooks" } else { "skips_hooks" };
            let programs = std::slice::from_ref(&agent.program);
            let code = Row { programs, pattern, hazard, matching, not_matching: not_match }.code();
            *subcommands += &table.code_of(way, code);
        }
    }
    agents
}

impl Agent {
    fn code(&self) -> Result<String, String> {
        let Self { id, folder, shared_folders, settings_names, folder_variable, project_variable, .. } = self;
        let Self { program, package, folder_option, without_session, .. } = self;
        if self.settings.is_empty() || self.example.trim().is_empty() {
            return Err("an agent needs `settings`, and an `example` that changes one of them".to_owned());
        }
        let mut names = shared_folders.iter().chain(settings_names).chain([folder]);
        if let Some(name) = names.find(|name| name.is_empty() || name.contains(['/', '\\'])) {
            return Err(format!("{name:?} must be one name, and no path"));
        }
        Ok(format!(
            "Agent {{ id: {id:?}, folder: {folder:?}, shared_folders: &{shared_folders:?}, \
             settings_names: &{settings_names:?}, folder_variable: {folder_variable:?}, \
             project_variable: {project_variable:?}, program: {program:?}, folder_option: {folder_option:?}, \
             package: {package:?}, without_session: &{without_session:?}, \
             gate_files: {}, settings: {}, hook_scripts: {}, startup_files: {}, tokens: {} }},",
            Location::slice_code(&self.gate_files),
            Location::slice_code(&self.settings),
            Location::slice_code(&self.hook_scripts),
            Location::slice_code(&self.startup_files),
            Location::slice_code(&self.tokens),
        ))
    }
}
