//! Reads the text of a `rules.toml`, and refuses one that could not do what it says.

use std::collections::HashSet;

use acs_config::file;

use super::braces::MOST_BRACES;
use super::condition::Condition;
use super::format::{Decision, FORMAT, Rule, RulesFile};
use super::patterns::Patterns;
use super::spelling;
use crate::builtin::catalog::{self, Builtin};
use crate::rego::Fault;

/// The most plain patterns that the braces in a file may stand for, not counting those in `path`.
const MOST_PATTERNS: usize = 50_000;
/// The most bytes in them.
const MOST_PATTERN_BYTES: usize = 8 << 20;

impl RulesFile {
    /// Reads the text of the file called `name`. `principal_fields` are what the identity provider can name.
    pub(crate) fn parse(name: &str, text: &str, principal_fields: &[String]) -> Result<Self, Fault> {
        let parsed = Self::parse_saved(name, text, principal_fields)?;
        parsed.check_each_rule(spelling::check)?;
        Ok(parsed)
    }

    /// Reads a last good copy. An earlier release may have accepted patterns in it that match nothing.
    pub(crate) fn parse_saved(name: &str, text: &str, principal_fields: &[String]) -> Result<Self, Fault> {
        let newer = |format: u32| {
            let message = format!("it has format {format}, and this version reads format {FORMAT}: upgrade acs");
            Fault::new(name, Some(1), message)
        };
        let mut parsed: Self = file::parse_toml(text).map_err(|error| match file::toml_format(text) {
            Some(format) if format > FORMAT => newer(format),
            _ => Fault::new(name, error.line.try_into().ok(), error.message),
        })?;
        if let Some(format) = parsed.format.filter(|&format| format > FORMAT) {
            return Err(newer(format));
        }
        parsed.name = name.to_owned();
        parsed.line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();

        for id in &parsed.disable {
            check_disabled(id.get_ref()).map_err(|message| parsed.fault(Some(id.span()), message))?;
        }
        for id in &parsed.enable {
            parsed.check_enabled(id.get_ref()).map_err(|message| parsed.fault(Some(id.span()), message))?;
        }
        let mut ids = HashSet::new();
        let mut size = Size::default();
        parsed.check_each_rule(|rule| {
            if !ids.insert(rule.id.clone()) {
                return Err("an earlier rule has the same id".to_owned());
            }
            rule.check(principal_fields)?;
            size.add(rule)
        })?;
        Ok(parsed)
    }

    fn check_each_rule(&self, mut check: impl FnMut(&Rule) -> Result<(), String>) -> Result<(), Fault> {
        self.rule.iter().try_for_each(|spanned| {
            let rule = spanned.get_ref();
            check(rule).map_err(|message| self.fault(Some(spanned.span()), format!("rule {:?}: {message}", rule.id)))
        })
    }

    fn check_enabled(&self, id: &str) -> Result<(), String> {
        built_in("enable", id)?;
        if self.disables(id) { Err(format!("{id} is in both `enable` and `disable`")) } else { Ok(()) }
    }
}

/// What the braces of the rules so far stand for.
#[derive(Default)]
struct Size {
    patterns: usize,
    bytes: usize,
}

impl Size {
    fn add(&mut self, rule: &Rule) -> Result<(), String> {
        for (_, patterns) in rule.matchers().filter(|(key, _)| *key != "path") {
            let longest = patterns.written().iter().map(String::len).max().unwrap_or(0);
            let added = patterns.count() - patterns.written().len();
            self.patterns = self.patterns.saturating_add(added);
            self.bytes = self.bytes.saturating_add(added.saturating_mul(longest));
        }
        if self.patterns > MOST_PATTERNS || self.bytes > MOST_PATTERN_BYTES {
            let mebibytes = MOST_PATTERN_BYTES >> 20;
            return Err(format!(
                "written out, the braces so far make over {MOST_PATTERNS} patterns or {mebibytes} MiB"
            ));
        }
        Ok(())
    }
}

/// The built-in rule that `key` names. A near miss gets the right spelling.
fn built_in(key: &str, id: &str) -> Result<&'static Builtin, String> {
    Builtin::by_id(id).ok_or_else(|| {
        let likeness = |rule: &&&Builtin| strsim::normalized_damerau_levenshtein(rule.id, &id.to_lowercase());
        let nearest = catalog::ALL.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
        let advice = match nearest.filter(|rule| likeness(rule) >= 0.6) {
            Some(rule) => format!("write {:?}, or see `acs policy list`", rule.id),
            None => "`acs policy list` shows them".to_owned(),
        };
        format!("`{key}` names {id:?}, and no built-in rule has that id: {advice}")
    })
}

fn check_disabled(id: &str) -> Result<(), String> {
    if built_in("disable", id)?.protects_gate() {
        return Err(format!("{id} protects the gate itself and cannot be disabled"));
    }
    Ok(())
}

fn check_lifted(id: &str) -> Result<(), String> {
    match built_in("lifts", id)? {
        rule if rule.protects_gate() => Err(format!("{id} protects the gate itself and cannot be lifted")),
        rule if *rule == catalog::SECRETS_REDACT => Err(format!("{id} is about results, and only `disable` ends it")),
        _ => Ok(()),
    }
}

impl Rule {
    fn check(&self, principal_fields: &[String]) -> Result<(), String> {
        let unnamed =
            |key: &Option<Patterns>, field| key.is_some() && !principal_fields.iter().any(|known| known == field);
        for (key, patterns) in self.matchers() {
            let written = patterns.written();
            if written.is_empty() || written.iter().any(|pattern| pattern.trim().is_empty()) {
                return Err(format!("`{key}` is empty"));
            }
            if written.iter().any(|pattern| pattern.matches('{').count() > MOST_BRACES) {
                return Err(format!("a `{key}` has over {MOST_BRACES} opening braces: write it as a list"));
            }
        }
        self.lifts.iter().try_for_each(|id| check_lifted(id))?;
        let faults = [
            (self.id.trim().is_empty() || self.id.contains(char::is_control), "its id must be one line of text"),
            (Builtin::by_id(&self.id).is_some(), "a built-in rule has this id: choose another"),
            (
                self.matchers().next().is_none() && self.when.is_empty(),
                "it would match everything: give it a command, path, host or tool",
            ),
            (self.decision == Decision::Deny && !self.lifts.is_empty(), "a rule that denies has nothing to lift"),
            (self.access.is_some() && self.path.is_none(), "`access` needs a `path`"),
            (
                self.when.values().any(Condition::is_empty),
                "a condition in `when` is empty: use eq, neq, in, glob, lt, lte, gt or gte",
            ),
            (
                self.effect.is_none() && (self.max_attempts.is_some() || self.error_means_not_run),
                "`max_attempts` and `error_means_not_run` need an `effect`",
            ),
            (
                unnamed(&self.principal, "id"),
                "it matches on the principal, but no identity provider is set that can name one",
            ),
            (
                unnamed(&self.group, "groups"),
                "it matches on the principal's group, but no identity provider is set that can name groups",
            ),
        ];
        faults.into_iter().find(|(found, _)| *found).map_or(Ok(()), |(_, message)| Err(message.to_owned()))
    }
}
