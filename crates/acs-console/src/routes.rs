//! Which page or action a path means. Only a POST changes anything.

use crate::failure::Failure;
use crate::guard;
use crate::pages::{activity, call, devices, effects, export, inbox, overview, rules, saves};
use crate::response::Response;
use crate::visit::Visit;

/// `path` is what follows the visit's base.
pub(crate) fn answer(visit: &Visit<'_>, path: &str) -> Response {
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let answered = if visit.request.only_reads() {
        show(visit, &parts)
    } else {
        guard::check_csrf(visit.request, &visit.csrf).and_then(|()| act(visit, &parts))
    };
    answered.unwrap_or_else(|failure| failure.page(visit.assets, Some(visit.base)))
}

fn show(visit: &Visit<'_>, parts: &[&str]) -> Result<Response, Failure> {
    match (parts, visit.machine) {
        ([], _) => inbox::list(visit),
        (["approvals", id], _) => inbox::one(visit, id),
        (["activity"], _) => activity::show(visit),
        (["activity.csv"], _) => export::csv(visit),
        (["activity.json"], _) => export::json(visit),
        (["activity", position], _) => call::show(visit, position),
        (["overview"], _) => overview::show(visit),
        (["rules"], _) => rules::show(visit),
        (["effects"], _) => effects::list(visit),
        (["saves"], Some(machine)) => saves::list(visit, machine),
        (["saves", id], Some(machine)) => saves::one(visit, machine, id),
        (["devices"], None) => devices::list(visit),
        _ => Err(Failure::not_found()),
    }
}

fn act(visit: &Visit<'_>, parts: &[&str]) -> Result<Response, Failure> {
    match (parts, visit.machine) {
        (["approvals", id, "approve"], _) => inbox::approve(visit, id),
        (["approvals", id, "deny"], _) => inbox::deny(visit, id),
        (["approvals", id, "allow"], _) => inbox::allow(visit, id),
        (["waivers", id, "remove"], _) => rules::remove_waiver(visit, id),
        (["effects", "resolve"], _) => effects::resolve(visit),
        (["saves", id, "restore"], Some(machine)) => saves::restore(visit, machine, id),
        (["devices", id, "revoke"], None) => devices::revoke(visit, id),
        _ => Err(Failure::not_found()),
    }
}
