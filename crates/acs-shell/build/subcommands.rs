//! A row that gives a hazard to some uses of a program.

use crate::pattern::{Arguments, Pattern};
use crate::wildcard::listed;

pub(crate) struct Row<'a> {
    pub(crate) programs: &'a [String],
    pub(crate) pattern: &'a str,
    pub(crate) hazard: &'a str,
    pub(crate) matching: &'a [String],
    pub(crate) not_matching: &'a [String],
}

impl Row<'_> {
    /// The row as Rust, if it is well formed and its examples hold.
    pub(crate) fn code(&self) -> Result<String, String> {
        check_names(self.programs)?;
        let mut words = Vec::new();
        let mut required = Vec::new();
        let mut forbidden = Vec::new();
        for word in self.pattern.split_whitespace() {
            check_choices(word.trim_start_matches(['+', '!']))?;
            match word.split_at_checked(1) {
                Some(("+", options)) => required.push(options),
                Some(("!", options)) => forbidden.push(options),
                Some(("-", _)) => return Err(format!("`{word}` is an option, and no operand: write `+{word}`")),
                _ => words.push(word),
            }
        }
        if words.last().is_some_and(|word| matches!(*word, ".." | "::")) {
            return Err("a pattern cannot end in `..` or `::`, since later operands never matter".to_owned());
        }
        self.check_examples(&Pattern { words: &words, required: &required, forbidden: &forbidden })?;
        Ok(format!(
            "Subcommand {{ programs: &{:?}, hazard: Hazard::{}, \
             pattern: Pattern {{ words: &{words:?}, required: &{required:?}, forbidden: &{forbidden:?} }} }},",
            self.programs,
            camel_case(self.hazard),
        ))
    }

    fn check_examples(&self, pattern: &Pattern<'_>) -> Result<(), String> {
        if self.matching.is_empty() {
            return Err("`match` needs an example".to_owned());
        }
        if self.not_matching.is_empty() && !pattern.forbidden.is_empty() {
            return Err("the pattern has a `!` word, so `not_match` needs an example".to_owned());
        }
        for example in self.matching {
            if !self.matches(pattern, example)? {
                return Err(format!("the pattern does not match `{example}`"));
            }
        }
        for example in self.not_matching {
            if self.matches(pattern, example)? {
                return Err(format!("the pattern matches `{example}`, which is in `not_match`"));
            }
        }
        Ok(())
    }

    /// `example` is one command, which may have variables before it: `RAILS_ENV=test rails db:drop`.
    fn matches(&self, pattern: &Pattern<'_>, example: &str) -> Result<bool, String> {
        let words = shlex::split(example).ok_or(format!("`{example}` has an unclosed quote"))?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let (variables, argv) = words.split_at(words.iter().take_while(|word| word.contains('=')).count());
        let is_ours = |program: &&str| self.programs.iter().any(|name| name == program);
        if !argv.first().is_some_and(is_ours) {
            return Err(format!("`{example}` runs none of this row's programs"));
        }
        let is_set = |name: &str, wanted: &str| {
            let mut settings = variables.iter().filter_map(|variable| variable.split_once('='));
            settings.any(|(set, value)| set == name && listed(wanted, value))
        };
        Ok(Arguments::read(&argv[1..]).is_some_and(|arguments| pattern.matches(&arguments, &is_set)))
    }
}

/// Refuses the names that no command could have, once its folder and `.exe` are gone and it is in lower case.
pub(crate) fn check_names(names: &[String]) -> Result<(), String> {
    if names.is_empty() {
        return Err("the row names no program".to_owned());
    }
    let is_unfit = |c: char| c.is_ascii_uppercase() || c.is_whitespace() || "/\\@*|".contains(c);
    match names.iter().find(|name| name.is_empty() || name.contains(is_unfit) || name.ends_with(".exe")) {
        Some(name) => Err(format!("write {name:?} as one name in lower case, with no folder, wildcard or `.exe`")),
        None => Ok(()),
    }
}

fn check_choices(word: &str) -> Result<(), String> {
    for choice in word.split('|') {
        if choice.is_empty() {
            return Err(format!("`{word}` has an empty choice"));
        }
        if choice.trim_matches('*').contains('*') {
            return Err(format!("`{choice}` has a `*` in its middle, and one counts only at either end"));
        }
    }
    Ok(())
}

/// `DropsData` for `drops_data`. The compiler then refuses a hazard that does not exist.
pub(crate) fn camel_case(name: &str) -> String {
    let mut camel = String::new();
    for word in name.split('_') {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}
