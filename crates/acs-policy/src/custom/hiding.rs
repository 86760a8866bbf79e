//! Whether a rule can ever count, given its environment and the rules before it.

use acs_shell::wildcard_match;
use ipnet::IpNet;

use super::braces;
use super::format::{Decision, Rule};
use super::host_pattern::HostPattern;
use super::matching::Topic;
use super::patterns::Patterns;

/// A `path` with more choices than this is not compared.
const MOST_CHOICES: usize = 256;

impl Rule {
    /// The environments that it is for, if `environment` is none of them.
    pub(crate) fn other_environments(&self, environment: &str) -> Option<String> {
        let patterns = self.environment.as_ref().filter(|patterns| !patterns.matches(environment))?;
        Some(patterns.written().join(" or "))
    }

    /// Whether this rule matches all that `later` spells out, so that the first match is never `later`.
    pub(crate) fn hides(&self, later: &Rule) -> bool {
        // `group = "admins"` with `allow` is the first match for everything that they do.
        let ends_the_file = self.topic() == Topic::Actor && self.decision == Decision::Allow;
        let has_same_part = self.topic() == later.topic() || ends_the_file;
        let has_access = self.access.is_none() || self.access == later.access;
        let has_conditions = self.when.iter().all(|(name, condition)| later.when.get(name) == Some(condition));
        let covers_key = |(key, own): (&str, &Patterns)| {
            let own = plain(key, own);
            let theirs = later.patterns_as(key);
            !theirs.is_empty() && theirs.iter().all(|their| own.iter().any(|own| covers(key, own, their)))
        };
        !self.is_observed() && has_same_part && has_access && has_conditions && self.matchers().all(covers_key)
    }

    /// Its patterns for `key`. An `mcp_server` says the same as a `tool`, and so the other way round.
    fn patterns_as(&self, key: &str) -> Vec<String> {
        let of =
            |wanted: &str| self.matchers().find(|(key, _)| *key == wanted).map(|(key, patterns)| plain(key, patterns));
        let server = |tool: &String| Some(tool.strip_prefix("mcp__")?.split_once("__")?.0.to_owned());
        let converted = || match key {
            "tool" => Some(of("mcp_server")?.iter().map(|server| format!("mcp__{server}__*")).collect()),
            "mcp_server" => of("tool")?.iter().map(server).collect(),
            _ => None,
        };
        of(key).or_else(converted).unwrap_or_default()
    }
}

fn plain(key: &str, patterns: &Patterns) -> Vec<String> {
    match key {
        "path" if patterns.count() > MOST_CHOICES => Vec::new(),
        "path" => patterns.written().iter().flat_map(|pattern| braces::written_out(pattern)).collect(),
        _ => patterns.plain().to_vec(),
    }
}

/// Whether the pattern `own` matches all that the pattern `other` does.
fn covers(key: &str, own: &str, other: &str) -> bool {
    match key {
        "command" => {
            let mut others = other.split_whitespace();
            let agrees = |word: &str, other: &str| word == other || (word.contains('*') && wildcard_match(word, other));
            own.split_whitespace().all(|word| others.next().is_some_and(|other| agrees(word, other)))
        }
        "path" | "project" => {
            let is_absolute = |pattern: &str| pattern.starts_with(['/', '~', '$']);
            let names = |pattern: &'_ str| -> Vec<String> {
                let is_lone_name = !pattern.trim_end_matches('/').contains('/') && !is_absolute(pattern);
                let start = is_lone_name.then_some("**");
                start
                    .into_iter()
                    .chain(pattern.split('/'))
                    .filter(|name| !matches!(*name, "" | "."))
                    .map(str::to_owned)
                    .collect()
            };
            let (own_names, other_names) = (names(own), names(other));
            let own_names: Vec<&str> = own_names.iter().map(String::as_str).collect();
            let other_names: Vec<&str> = other_names.iter().map(String::as_str).collect();
            is_absolute(own) == is_absolute(other)
                && super::path_pattern::matches(&own_names, &other_names, false, false)
        }
        "host" if own.contains('/') && other.contains('/') => match (own.parse::<IpNet>(), other.parse::<IpNet>()) {
            (Ok(own), Ok(other)) => own.contains(&other),
            _ => own == other,
        },
        "host" => {
            own == other || HostPattern::parse(own).is_ok_and(|own| own.covers(other, [other].into_iter(), false))
        }
        _ => wildcard_match(own, other),
    }
}
