//! The effects that may or may not have happened.

use acs_guardian::operator::{ListEffects, Resolve};
use acs_guardian::{EffectRecord, EffectState};
use askama::Template;
use hyper::StatusCode;

use crate::failure::Failure;
use crate::request::query_of;
use crate::response::{self, Response};
use crate::text;
use crate::visit::{Frame, Visit};

const MOST_SHOWN: usize = 200;

#[derive(Template)]
#[template(path = "effects.html")]
struct Page<'a> {
    frame: Frame<'a>,
    ambiguous: Vec<EffectRecord>,
    executing: Vec<EffectRecord>,
    has_more: bool,
}

pub(crate) fn list(visit: &Visit<'_>) -> Result<Response, Failure> {
    let unsettled = visit.operator.perform(ListEffects { after: String::new(), unsettled: true })?;
    let (mut ambiguous, mut executing): (Vec<_>, Vec<_>) =
        unsettled.into_iter().partition(|effect| effect.state == EffectState::Ambiguous);
    let has_more = ambiguous.len().max(executing.len()) > MOST_SHOWN;
    ambiguous.truncate(MOST_SHOWN);
    executing.truncate(MOST_SHOWN);
    Ok(response::page(&Page { frame: visit.frame("Effects"), ambiguous, executing, has_more }))
}

/// The key is in the address, since a field would show its hidden characters and so change it.
pub(crate) fn resolve(visit: &Visit<'_>) -> Result<Response, Failure> {
    let committed = match visit.request.field("outcome").as_str() {
        "committed" => true,
        "failed" => false,
        _ => return Err(Failure::new(StatusCode::BAD_REQUEST, "say whether it happened")),
    };
    visit.operator.perform(Resolve { key: visit.request.query("key"), committed })?;
    Ok(visit.after("resolved", "/effects"))
}

impl Page<'_> {
    fn named(&self, name: &str, effect: &EffectRecord) -> String {
        query_of([(name, effect.key.as_str())])
    }

    fn age(&self, effect: &EffectRecord) -> String {
        if effect.lease_until > acs_config::now() { "lately".to_owned() } else { text::ago(effect.lease_until) }
    }
}
