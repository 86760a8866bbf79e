//! The file `tables/arguments.toml`.

use acs_build::Table;
use serde::Deserialize;
use toml::Spanned;

use crate::subcommands::check_names;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    text: Vec<Spanned<Text>>,
    synonyms: Vec<Spanned<Synonyms>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    programs: Vec<String>,
    #[serde(default)]
    verbs: String,
    #[serde(default)]
    options: String,
    #[serde(default)]
    input: bool,
    example: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Synonyms {
    programs: Vec<String>,
    #[serde(default)]
    verbs: String,
    same: Vec<String>,
    #[serde(default)]
    valued: String,
}

/// The `[[text]]` rows and the `[[synonyms]]` rows, as Rust.
pub(crate) fn code() -> (String, String) {
    let table = Table::<File>::read("tables/arguments.toml");
    let text = table.rows.text.iter().map(|row| table.code_of(row, row.get_ref().code())).collect();
    let synonyms = table.rows.synonyms.iter().map(|row| table.code_of(row, row.get_ref().code())).collect();
    (text, synonyms)
}

impl Text {
    fn code(&self) -> Result<String, String> {
        let Self { programs, verbs, options, input, example } = self;
        check_names(programs)?;
        if let Some(word) = options.split_whitespace().find(|word| !word.starts_with('-')) {
            return Err(format!("`{word}` is no option: write `options` as in \"-m --message\""));
        }
        if !example.contains("HOST") || !programs.iter().any(|name| example.starts_with(&format!("{name} "))) {
            return Err("the example must run one of this row's programs, with HOST in its text".to_owned());
        }
        Ok(format!(
            "Text {{ programs: &{programs:?}, verbs: {verbs:?}, options: {options:?}, has_input: {input}, \
             #[cfg(test)] example: {example:?} }},"
        ))
    }
}

impl Synonyms {
    fn code(&self) -> Result<String, String> {
        let Self { programs, verbs, same, valued } = self;
        check_names(programs)?;
        for set in same {
            let words: Vec<&str> = set.split(' ').collect();
            if words.len() < 2 || words.iter().any(|word| word.starts_with('-') != set.starts_with('-')) {
                return Err(format!("`{set}` must be two or more options, or two or more plain words"));
            }
        }
        Ok(format!("Synonyms {{ programs: &{programs:?}, verbs: {verbs:?}, same: &{same:?}, valued: {valued:?} }},"))
    }
}
