//! Reads a justfile into its recipes and variables.

use std::collections::HashMap;

use crate::budget::Limit;
use crate::facts::Source;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;

#[derive(Default)]
pub(super) struct Justfile {
    pub(super) recipes: Vec<Recipe>,
    /// Each variable's expression.
    pub(super) variables: HashMap<String, String>,
    pub(super) exported: Vec<String>,
    pub(super) aliases: HashMap<String, String>,
    /// Each `set NAME := VALUE`, with no value for a bare `set NAME`.
    pub(super) settings: HashMap<String, String>,
}

pub(super) struct Recipe {
    pub(super) name: String,
    /// As they are written: `env`, `env="dev"`, `*args`, `$NAME`.
    pub(super) parameters: Vec<String>,
    /// The same: `build`, `(deploy "prod")`, and `&&` before those that run afterwards.
    pub(super) dependencies: Vec<String>,
    /// The lines such as `[confirm]` above it.
    pub(super) attributes: String,
    pub(super) body: Vec<(Source, String)>,
}

impl Justfile {
    pub(super) fn read(&mut self, shell: &mut Shell, file: &ScriptFile) {
        let mut attributes = String::new();
        let mut is_in_recipe = false;
        for (number, line) in (1..).zip(file.text.lines()) {
            if line.is_empty() || line.starts_with([' ', '\t']) {
                if let Some(recipe) = self.recipes.last_mut().filter(|_| is_in_recipe) {
                    recipe.body.push((file.line(number), line.trim_start().to_owned()));
                }
                continue;
            }
            is_in_recipe = false;
            let words = words(line);
            match words.as_slice() {
                [] => {}
                _ if line.starts_with('[') => attributes.push_str(line),
                ["import" | "import?", name] => self.import(shell, file, unquoted(name)),
                ["set", name] => _ = self.settings.insert((*name).to_owned(), String::new()),
                ["set", name, ":", "=", value] => _ = self.settings.insert((*name).to_owned(), (*value).to_owned()),
                ["alias", name, ":", "=", recipe] => _ = self.aliases.insert((*name).to_owned(), (*recipe).to_owned()),
                ["export", name, ":", "=", value @ ..] => {
                    self.exported.push((*name).to_owned());
                    self.variables.insert((*name).to_owned(), value.join(" "));
                }
                [name, ":", "=", value @ ..] => _ = self.variables.insert((*name).to_owned(), value.join(" ")),
                [name, rest @ ..] => {
                    let Some(colon) = rest.iter().position(|word| *word == ":") else { continue };
                    let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
                    self.recipes.push(Recipe {
                        name: name.trim_start_matches('@').to_owned(),
                        parameters: owned(&rest[..colon]),
                        dependencies: owned(&rest[colon + 1..]),
                        attributes: std::mem::take(&mut attributes),
                        body: Vec::new(),
                    });
                    is_in_recipe = true;
                }
            }
        }
    }

    pub(super) fn is_set(&self, setting: &str) -> bool {
        self.settings.get(setting).is_some_and(|value| value != "false")
    }

    fn import(&mut self, shell: &mut Shell, importer: &ScriptFile, name: &str) {
        let Some(file) = shell.script_at(&importer.path.parent().join(name)) else { return };
        shell.in_script(file.line(1), |shell| {
            if shell.spend(Limit::Expansion, file.text.len().max(1 << 16)) {
                self.read(shell, &file);
            }
            Value::default()
        });
    }
}

/// Splits `line` at blanks and around `:`, but not in quotes or brackets, up to its comment.
pub(super) fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut end = line.len();
    let mut quote = None;
    let mut depth = 0_usize;
    for (at, character) in line.char_indices() {
        match character {
            _ if quote.is_some() => quote = quote.filter(|open| *open != character),
            '"' | '\'' | '`' => quote = Some(character),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '#' => {
                end = at;
                break;
            }
            ' ' | '\t' | ':' if depth == 0 => {
                words.extend([&line[start..at], line[at..=at].trim()]);
                start = at + 1;
            }
            _ => {}
        }
    }
    words.push(&line[start..end]);
    words.retain(|word| !word.is_empty());
    words
}

pub(super) fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}
