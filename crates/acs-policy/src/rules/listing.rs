//! The rules in force as a list, and the built-in ones as a reference page.

use super::compiled::Compiled;
use super::findings::BUILTIN;
use super::layer::Layer;
use crate::builtin::catalog;
use crate::custom::{Decision, RulesFile};
use crate::{Listed, Ruling};

/// The rules of each `rules.toml`, then the Rego rules, then the built-in ones.
pub(super) fn list(policy: &Compiled, projects: &[Layer]) -> Vec<Listed> {
    let mut listed = Vec::new();
    for layer in policy.layers.iter().chain(projects) {
        if let Some(file) = layer.toml() {
            listed.extend(of_file(layer.role.policy_id(), file, policy.may_loosen(layer)));
        }
    }
    for layer in &policy.layers {
        let Some(rego) = layer.rego() else { continue };
        listed.extend(rego.queries.iter().map(|(query, ruling)| Listed {
            id: query.trim_start_matches("data.").to_owned(),
            source: layer.role.policy_id(),
            decision: ruling.as_str(),
            enabled: true,
            description: "a Rego rule".to_owned(),
        }));
    }
    listed.extend(catalog::ALL.iter().map(|rule| Listed {
        id: rule.id.to_owned(),
        source: BUILTIN,
        decision: rule.verdict_word(),
        enabled: policy.enables_in(projects, rule),
        description: rule.does.to_owned(),
    }));
    listed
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
         protect the gate itself, and nothing lifts them. A rule that is \"off\" asks once `enable = [\"ID\"]` names it.\n\n\
         The table has each rule's general words. Many calls get words that fit them better: `DELETE FROM users` is told\n\
         to add a `WHERE`, and `dropdb` is not.\n\n\
         | Id | Verdict | The call… | Example | What the agent is told to do |\n|---|---|---|---|---|\n",
    );
    for rule in catalog::ALL {
        let always = if rule.protects_gate() { "always " } else { "" };
        let verdict = if rule.is_off_by_default() { "off" } else { rule.verdict_word() };
        let example =
            if rule.example.is_empty() { String::new() } else { format!("`{}`", rule.example.replace('|', "\\|")) };
        page += &format!("| `{}` | {always}{verdict} | {} | {example} | {} |\n", rule.id, rule.does, rule.instead);
    }
    page
}
