//! What the arguments of a command in the facts mean, from `tables/arguments.toml` and the program's own row.

use crate::facts::{Command, Facts};
use crate::programs;
use crate::wildcard::listed;
use crate::word::Word;

/// Options whose value is prose, whatever the program.
const PROSE_OPTIONS: &str = "--message --title --body --description --comment --subject --reason --summary --grep";

/// A `[[text]]` row.
struct Text {
    programs: &'static [&'static str],
    verbs: &'static str,
    options: &'static str,
    has_input: bool,
    #[cfg(test)]
    example: &'static str,
}

/// A `[[synonyms]]` row.
struct Synonyms {
    programs: &'static [&'static str],
    verbs: &'static str,
    same: &'static [&'static str],
    valued: &'static str,
}

static TEXT: &[Text] = &include!(concat!(env!("OUT_DIR"), "/text.rs"));
static SYNONYMS: &[Synonyms] = &include!(concat!(env!("OUT_DIR"), "/synonyms.rs"));

impl Command {
    /// The program's options that are known to take a value, such as `-o --output`.
    pub fn valued_options(&self) -> &'static str {
        self.argv.first().map_or("", |program| programs::valued_options(program))
    }

    /// Whether `option` is one of those, or takes a value after this verb, as `-m` does after `git commit`.
    pub fn takes_value(&self, option: &str) -> bool {
        let mut rows = SYNONYMS.iter().filter(|row| self.is_run_of(row.programs, row.verbs));
        listed(self.valued_options(), option) || rows.any(|row| listed(row.valued, option))
    }

    /// Whether the two words mean the same to this program, as `-n` and `--namespace` do to `kubectl`.
    pub fn are_synonyms(&self, one: &str, other: &str) -> bool {
        let rows = SYNONYMS.iter().filter(|row| self.is_run_of(row.programs, row.verbs));
        rows.flat_map(|row| row.same).any(|set| listed(set, one) && listed(set, other))
    }

    /// Whether the program takes all that it is given as text or as files' names, as `grep` does.
    pub(crate) fn takes_only_text(&self) -> bool {
        self.argv.is_empty() || self.text_rows().any(|row| row.options.is_empty())
    }

    /// Whether it takes its standard input as text.
    pub(crate) fn takes_input_as_text(&self) -> bool {
        self.text_rows().any(|row| row.has_input)
    }

    /// Whether it takes `argument`, which follows `previous`, as text: `-m WIP` or `--message=WIP`.
    pub(crate) fn takes_as_text(&self, previous: &str, argument: &str) -> bool {
        let option = match argument.split_once('=') {
            Some((option, _)) if option.starts_with('-') => option,
            _ => previous,
        };
        let is_text_option =
            || listed(PROSE_OPTIONS, option) || self.text_rows().any(|row| listed(row.options, option));
        // `perl -pi -e 's/old/new/' a`
        let is_substitution = argument.starts_with("s/") && argument.matches('/').count() >= 3;
        is_substitution || (option.starts_with('-') && is_text_option())
    }

    fn text_rows(&self) -> impl Iterator<Item = &'static Text> {
        TEXT.iter().filter(|row| self.is_run_of(row.programs, row.verbs))
    }

    fn is_run_of(&self, programs: &[&str], verbs: &str) -> bool {
        let has_verb = || verbs.is_empty() || self.argv.get(1).is_some_and(|verb| listed(verbs, verb));
        self.argv.first().is_some_and(|program| programs.contains(&program.as_str())) && has_verb()
    }
}

impl Facts {
    /// The arguments of the command at `at` that come before the command which it starts: `box` in `ssh box ls -R`.
    pub fn own_arguments(&self, at: usize) -> &[Word] {
        let command = &self.commands[at];
        let arguments = command.argv.get(1..).unwrap_or_default();
        let is_started = |next: &&Command| next.started_by == Some(at) && next.source == command.source;
        let started = self.commands.get(at + 1).filter(is_started).and_then(|next| next.argv.first());
        let Some(program) = started else { return arguments };
        // The last, since the user may have the program's name: `ssh -l git -R 1:a:2 box git pull`.
        let starts_it = |at: &usize| {
            let first_word = arguments[*at].split(' ').next().unwrap_or_default();
            first_word.rsplit('/').next() == Some(program) && !command.takes_value(&command.argv[*at])
        };
        let start = (0..arguments.len()).rfind(starts_it);
        &arguments[..start.unwrap_or(arguments.len())]
    }
}

#[cfg(test)]
mod tests {
    use acs_core::call::{Dialect, Platform};

    use super::*;
    use crate::{Analyzer, Place};

    #[test]
    fn the_host_in_each_example_is_text_only_because_of_its_row() {
        let place = Place::new(Platform::Linux, "/home/dev/project", "/home/dev", &[]);
        let names_host = |line: &str| {
            let facts = Analyzer::new(&place).line(Dialect::Posix, &line.replace("HOST", "db.example.org"));
            !facts.named_hosts(&|name| name == "db.example.org").is_empty()
        };
        for row in TEXT {
            assert!(!names_host(row.example), "{}", row.example);
            assert!(names_host(&format!("other-{}", row.example)), "{}", row.example);
        }
    }
}
