//! The rules in force, what people have allowed, and a box to try a command.

use acs_guardian::local_time;
use acs_guardian::operator::{ListApprovals, RemoveAllow, Waiver};
use acs_policy::Listed;
use askama::Template;

use crate::failure::Failure;
use crate::response::{self, Response};
use crate::sources::{Judgement, RulesInForce};
use crate::text::class_of_decision;
use crate::visit::{Frame, Visit};

/// Each source of rules, strongest first, with its name for a person.
const LAYERS: [(&str, &str); 5] = [
    ("company", "Your company's rules"),
    ("managed", "IT's rules"),
    ("user", "Your own rules"),
    ("project", "This project's rules"),
    ("builtin", "Built-in rules"),
];
const MOST_WAIVERS: usize = 500;

#[derive(Template)]
#[template(path = "rules.html")]
struct Page<'a> {
    frame: Frame<'a>,
    command: String,
    folder: String,
    judged: Option<Result<Judgement, String>>,
    waivers: Vec<Waiver>,
    unshown_waivers: usize,
    in_force: RulesInForce,
}

pub(crate) fn show(visit: &Visit<'_>) -> Result<Response, Failure> {
    let command = visit.request.query("command");
    let folder = Some(visit.request.query("folder")).filter(|folder| !folder.is_empty());
    let folder = folder.unwrap_or_else(|| visit.rules.usual_folder());
    let waivers = visit.operator.perform(ListApprovals::waivers())?;
    let in_force = visit.rules.in_force();
    Ok(response::page(&Page {
        frame: visit.frame("Rules"),
        judged: (!command.trim().is_empty()).then(|| visit.rules.judge(&command, &folder)),
        unshown_waivers: waivers.len().saturating_sub(MOST_WAIVERS),
        waivers: waivers.into_iter().rev().take(MOST_WAIVERS).map(Waiver::from).collect(),
        in_force: in_force.unwrap_or_else(|problem| RulesInForce { problem: Some(problem), ..RulesInForce::default() }),
        command,
        folder,
    }))
}

pub(crate) fn remove_waiver(visit: &Visit<'_>, id: &str) -> Result<Response, Failure> {
    visit.operator.perform(RemoveAllow { id: id.into() })?;
    Ok(visit.after("removed", "/rules"))
}

impl Page<'_> {
    /// The rules of each layer that has any.
    fn layers(&self) -> Vec<(&'static str, Vec<&Listed>)> {
        let mut layers: Vec<(&'static str, Vec<&Listed>)> = Vec::new();
        let mut rules: Vec<&Listed> = self.in_force.rules.iter().collect();
        rules.sort_by_key(|rule| LAYERS.iter().position(|(source, _)| *source == rule.source));
        for same in rules.chunk_by(|one, next| one.source == next.source) {
            let name = match same[0].source {
                "user" if self.frame.is_team => "This Guardian's rules",
                source => LAYERS.iter().find(|(known, _)| *known == source).map_or(source, |(_, name)| name),
            };
            layers.push((name, same.to_vec()));
        }
        layers
    }

    fn class(&self, decision: &str) -> &'static str {
        class_of_decision(decision)
    }

    fn end_of(&self, waiver: &Waiver) -> String {
        waiver.until.map_or("no end".to_owned(), |until| format!("until {}", local_time::full(until)))
    }
}
