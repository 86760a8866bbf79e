//! The rules in force as a list, and the built-in ones as a reference page.

use acs_core::CallContext;
use serde::Serialize;
use serde_json::Value;

use super::decide::{BUILTIN, MANAGED, PROJECT, USER};
use super::{LoadError, Rules, rego_rules};
use crate::Ruling;
use crate::builtin::catalog;
use crate::call::Call;
use crate::custom::{Decision, RulesFile};

/// One rule, for a listing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    /// Its id.
    pub id: String,
    /// Where it comes from: `builtin`, `managed`, `user`, `project` or `rego`.
    pub source: &'static str,
    /// `allow`, `ask`, `approve`, `deny` or `redact`.
    pub decision: &'static str,
    /// False for a built-in rule that is turned off.
    pub enabled: bool,
    /// What it matches.
    pub description: String,
}

impl Rules {
    /// Every rule that a call in `context` would meet.
    ///
    /// # Errors
    /// The project's own rules are broken.
    pub fn list(&self, context: &CallContext) -> Result<Vec<Listed>, LoadError> {
        let policy = self.current();
        let mut listed = Vec::new();
        for (source, file) in [(MANAGED, &policy.managed), (USER, &policy.user)] {
            let Some(file) = file.as_deref() else { continue };
            let may_loosen = policy.authority().is_some_and(|authority| std::ptr::eq(authority, file));
            listed.extend(of_file(source, file, may_loosen));
        }
        for project in self.project_files(&Call::read(&Value::Null, context)) {
            if let Some(fault) = project.fault {
                return Err(fault.into());
            }
            listed.extend(project.rules.iter().flat_map(|file| of_file(PROJECT, file, false)));
        }
        listed.extend(policy.rego.iter().flat_map(|rego| &rego.queries).map(|(query, ruling)| Listed {
            id: query.trim_start_matches("data.").to_owned(),
            source: rego_rules::POLICY_ID,
            decision: ruling.as_str(),
            enabled: true,
            description: "a Rego rule".to_owned(),
        }));
        listed.extend(catalog::ALL.iter().map(|rule| Listed {
            id: rule.id.to_owned(),
            source: BUILTIN,
            decision: rule.verdict_word(),
            enabled: policy.enables(rule),
            description: rule.does.to_owned(),
        }));
        Ok(listed)
    }
}

fn of_file<'a>(source: &'static str, file: &'a RulesFile, may_loosen: bool) -> impl Iterator<Item = Listed> + 'a {
    file.rules().map(move |rule| {
        let note = match rule.lifts.as_slice() {
            [] if may_loosen || rule.decision != Decision::Allow => String::new(),
            lifted if may_loosen => format!(" (lifts {})", lifted.join(", ")),
            _ => " (lifts no other rule)".to_owned(),
        };
        let decision = Ruling::from(rule.decision).as_str();
        Listed { id: rule.id.clone(), source, decision, enabled: true, description: rule.summary() + &note }
    })
}

/// The reference page of the built-in rules, in Markdown.
#[must_use]
pub fn reference() -> String {
    let mut page = String::from(
        "# Built-in rules\n\n\
         <!-- Generated from crates/acs-policy/src/builtin/catalog.rs. To update: ACS_REGENERATE=1 cargo test -p acs-tests --test policy -->\n\n\
         In `rules.toml`, `disable = [\"ID\"]` turns a rule off, and a rule's `lifts = [\"ID\"]` does so for what it matches;\n\
         see [Policy](policy.md). No pause, waiver or observe mode lifts a deny. The rules whose verdict is \"always deny\"\n\
         protect the gate itself, and nothing lifts them.\n\n\
         | Id | Verdict | The call… | Example | What the agent is told to do |\n|---|---|---|---|---|\n",
    );
    for rule in catalog::ALL {
        let always = if rule.protects_gate() { "always " } else { "" };
        let example =
            if rule.example.is_empty() { String::new() } else { format!("`{}`", rule.example.replace('|', "\\|")) };
        page += &format!(
            "| `{}` | {always}{} | {} | {example} | {} |\n",
            rule.id,
            rule.verdict_word(),
            rule.does,
            rule.instead
        );
    }
    page
}
