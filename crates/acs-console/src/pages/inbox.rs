//! What waits for an answer.

use acs_guardian::operator::{Allow, Approve, Deny, ListApprovals};
use askama::Template;

use super::card::Card;
use crate::failure::Failure;
use crate::response::{self, Response};
use crate::visit::{Frame, Visit};

const MOST_WAITING: usize = 100;
const MOST_ANSWERED: usize = 8;
/// Of one call, in the list. An approval's own page has all of it.
const MAX_CHARS: usize = 3000;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox<'a> {
    frame: Frame<'a>,
    waiting: Vec<Card<'a>>,
    answered: Vec<Card<'a>>,
    shared_guardian: Option<String>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct One<'a> {
    frame: Frame<'a>,
    card: Card<'a>,
}

pub(crate) fn list(visit: &Visit<'_>) -> Result<Response, Failure> {
    let current = visit.operator.perform(ListApprovals::default())?;
    let frame = visit.frame_with("Inbox", &current);
    let (waiting, answered): (Vec<_>, Vec<_>) =
        current.iter().partition(|approval| approval.state == acs_guardian::ApprovalState::Open);
    Ok(response::page(&Inbox {
        frame,
        // Oldest first, so that a new one moves no button.
        waiting: waiting.into_iter().take(MOST_WAITING).map(|approval| Card::of(approval, MAX_CHARS)).collect(),
        answered: answered.into_iter().rev().take(MOST_ANSWERED).map(|approval| Card::of(approval, 0)).collect(),
        shared_guardian: visit.machine.and_then(|machine| machine.shared_guardian()),
    }))
}

pub(crate) fn one(visit: &Visit<'_>, id: &str) -> Result<Response, Failure> {
    let approval = visit.operator.perform(ListApprovals::one(id))?.pop().ok_or_else(Failure::not_found)?;
    Ok(response::page(&One { frame: visit.frame("Inbox"), card: Card::of(&approval, usize::MAX) }))
}

pub(crate) fn approve(visit: &Visit<'_>, id: &str) -> Result<Response, Failure> {
    visit.operator.perform(Approve { id: id.into(), for_seconds: None })?;
    Ok(visit.after("approved", "/"))
}

pub(crate) fn deny(visit: &Visit<'_>, id: &str) -> Result<Response, Failure> {
    visit.operator.perform(Deny { id: id.into() })?;
    Ok(visit.after("denied", "/"))
}

pub(crate) fn allow(visit: &Visit<'_>, id: &str) -> Result<Response, Failure> {
    visit.operator.perform(Allow { id: id.into(), for_seconds: None })?;
    Ok(visit.after("allowed", "/"))
}
