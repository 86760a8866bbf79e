//! One call's whole story.

use acs_config::secret::LOCAL_KEY_ID;
use acs_core::Receipt;
use acs_guardian::operator::{LogEntry, ReadCall};
use acs_guardian::{local_time, wording};
use askama::Template;

use super::card::Card;
use super::entry::Row;
use crate::failure::Failure;
use crate::request::query_of;
use crate::response::{self, Response};
use crate::text;
use crate::visit::{Frame, Visit};

#[derive(Template)]
#[template(path = "call.html")]
struct Story<'a> {
    frame: Frame<'a>,
    row: Row,
    receipt: &'a Receipt,
    alerts: Vec<&'static str>,
    facts: Vec<Fact>,
    steps: Vec<Row>,
    approval: Option<Card<'a>>,
    json: Vec<String>,
}

struct Fact {
    name: &'static str,
    value: String,
    /// The path of a page with more of the same.
    link: Option<String>,
}

pub(crate) fn show(visit: &Visit<'_>, position: &str) -> Result<Response, Failure> {
    let position = position.parse().map_err(|_| Failure::not_found())?;
    let story = visit.operator.perform(ReadCall { position })?;
    let receipt = &story.entry.receipt;
    let steps = story.steps.into_iter().map(|step| LogEntry::new(step.position, step.receipt));
    Ok(response::page(&Story {
        frame: visit.frame("Activity"),
        row: Row::of(&story.entry),
        alerts: receipt.alerts().map(|alert| alert.explain()).collect(),
        facts: facts(&story.entry, visit.machine.is_some()),
        steps: steps.map(|step| Row::of(&step)).collect(),
        approval: story.approval.as_ref().map(|approval| Card::of(approval, usize::MAX)),
        json: text::lines(&format!("{:#}", acs_core::json::to_value(receipt))),
        receipt,
    }))
}

fn facts(entry: &LogEntry, has_saves: bool) -> Vec<Fact> {
    let receipt = &entry.receipt;
    let plain = |name, value: Option<String>| value.map(|value| Fact { name, value, link: None });
    let filtered = |name, filter, value: Option<&str>| {
        value.map(|value| Fact {
            name,
            value: value.into(),
            link: Some(format!("/activity?{}", query_of([(filter, value)]))),
        })
    };
    let listed = |name, values: &Option<Vec<String>>| plain(name, values.as_ref().map(|values| values.join(", ")));
    let person = if receipt.unverified.is_some() { "Person (unverified)" } else { "Person" };
    let save =
        |id: &str| Fact { name: "Saved first", value: id.into(), link: has_saves.then(|| format!("/saves/{id}")) };
    let facts = [
        plain("When", Some(local_time::full(receipt.at))),
        filtered(person, "principal", receipt.principal.as_deref().filter(|name| *name != LOCAL_KEY_ID)),
        listed("Groups", &receipt.groups),
        filtered("Device", "device", receipt.device.as_deref().filter(|_| !has_saves)),
        plain("Agent", wording::agent(receipt).map(str::to_owned)),
        filtered("Project", "project", wording::project(receipt)),
        filtered("Session", "session", Some(&entry.agent_session)),
        filtered("Rule", "rule", receipt.rule.as_deref()),
        listed("Other rules", &receipt.other_rules),
        listed("Programs", &receipt.programs),
        listed("Files", &receipt.paths),
        listed("Hosts", &receipt.hosts),
        plain("Effect", receipt.effect.clone()),
        receipt.save().map(save),
        plain("Answered by", receipt.approver.clone().or_else(|| entry.answered_by.clone())),
        plain("Uploaded", receipt.uploaded.as_ref().map(|uploaded| local_time::full(uploaded.at))),
    ];
    facts.into_iter().flatten().collect()
}
