//! Whether a rule's words occur in a command that cannot be read.

use std::collections::HashSet;

use acs_shell::wildcard_match;

use super::braces::Group;
use super::format::Rule;
use super::host_pattern::{HostPattern, Hosts};
use super::path_pattern;
use super::patterns::Patterns;

/// Past this many choices in a pattern's braces, its words count as present.
const MOST_CHOICES: usize = 256;

/// The distinct words of a text.
pub(crate) struct Words<'a> {
    text: &'a str,
    all: HashSet<&'a str>,
}

impl<'a> Words<'a> {
    /// `text` is in lower case.
    pub(crate) fn of(text: &'a str) -> Self {
        Self { text, all: text.split(|c| !in_word(c)).collect() }
    }

    /// Whether some pattern in each of the rule's `command`, `path` and `host` has all its words here.
    pub(crate) fn suggest(&self, rule: &Rule) -> bool {
        let some = |patterns: Option<&[String]>, occurs: &dyn Fn(&str) -> bool| {
            patterns.is_none_or(|patterns| patterns.iter().any(|pattern| occurs(pattern)))
        };
        let has_path = |path: &str| self.has_path(path_pattern::after_home(path).unwrap_or(path));
        some(rule.command.as_ref().map(Patterns::plain), &|command| self.has_command(command))
            && some(rule.path.as_ref().map(Patterns::written), &has_path)
            && some(rule.host.as_ref().map(Patterns::plain), &|host| self.has_host(host))
    }

    fn has_command(&self, command: &str) -> bool {
        let (program, arguments) = command.trim().split_once(' ').unwrap_or((command, ""));
        self.has_all(program.rsplit('/').next().unwrap_or(program)) && self.has_all(arguments)
    }

    fn has_path(&self, pattern: &str) -> bool {
        match Group::first(pattern) {
            None => self.has_all(pattern),
            Some(_) if super::braces::alternatives(pattern) > MOST_CHOICES => true,
            Some(Group { before, choices, after }) => {
                choices.iter().any(|choice| self.has_path(&format!("{before}{choice}{after}")))
            }
        }
    }

    fn has_host(&self, pattern: &str) -> bool {
        match HostPattern::parse(pattern).map(|pattern| pattern.hosts) {
            Ok(Hosts::Glob(name) | Hosts::Domain(name)) => self.has_all(name),
            Ok(range) => {
                let mut ipv4 = self.text.split(|c: char| !c.is_ascii_digit() && c != '.');
                let mut ipv6 = self.text.split(|c: char| !c.is_ascii_hexdigit() && c != ':');
                ipv4.any(|word| range.contain(word)) || ipv6.any(|word| range.contain(word))
            }
            Err(_) => false,
        }
    }

    /// `rails db:migrate` has the words `rails`, `db` and `migrate`.
    fn has_all(&self, pattern: &str) -> bool {
        const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];
        let pattern = pattern.to_lowercase();
        pattern.split(|c| !in_word(c) && !WILDCARDS.contains(&c)).all(|word| {
            // The `-` of a class such as `[a-z]` has cut it in two.
            let is_open = word.contains(['[', ']']) || word.trim_matches(WILDCARDS).is_empty();
            let is_glob = word.contains(WILDCARDS);
            is_open || self.all.contains(word) || (is_glob && self.all.iter().any(|own| wildcard_match(word, own)))
        })
    }
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
