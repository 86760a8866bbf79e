//! What several commands do and say on an enrolled machine.

use std::io::Write;

use acs_config::Config;
use acs_core::text::printable;
use acs_guardian::fleet::{self, AgentReport, DeviceStatus, Membership};
use acs_guardian::local_time;
use acs_install::Report;

use crate::{hosts, output, records};

const SUBJECT: &str = "Company";

/// The agents on this machine, as its company is told of them.
pub(crate) fn find_agents() -> Vec<AgentReport> {
    let agents = acs_install::agents_anywhere(&hosts::all()).unwrap_or_default();
    agents
        .into_iter()
        .map(|agent| AgentReport { id: agent.id.into(), gated: agent.gated, problem: agent.problem })
        .collect()
}

/// Syncs, if this machine is enrolled. A failure is only a warning, since the local Guardian tries again.
pub(crate) fn tell_company(config: &Config) {
    let Some(membership) = Membership::of(config) else { return };
    if let Err(error) = fleet::sync(config, &membership, find_agents) {
        let why = printable(&error.to_string()).into_owned();
        // With stderr closed there is no one to tell.
        let _ = writeln!(output::stderr(), "warning: the company's Guardian has not been told yet: {why}");
    }
}

/// `as dev_3f9a1c0b7e225d41 of ann, with https://acs.example.com/acs`.
pub(crate) fn identity(status: &DeviceStatus) -> String {
    let DeviceStatus { url, owner, .. } = status;
    let unverified = if status.verified { "" } else { " (unverified)" };
    match &status.device {
        Some(id) => format!("as {id} of {owner}{unverified}, with {url}"),
        None => format!("not yet, with {url}"),
    }
}

/// When it was last in touch, and why not since.
pub(crate) fn contact(status: &DeviceStatus) -> String {
    let last = status.last_sync.map_or("never synced".to_owned(), |at| format!("synced on {}", local_time::full(at)));
    match &status.failure {
        Some(failure) => format!("{last}; the last try failed: {failure}"),
        None => last,
    }
}

/// Adds the enrolment to the doctor's report. A device that is offline or revoked is still gated.
pub(crate) fn add_to(report: &mut Report) {
    // A config that does not load is reported with the Guardian.
    let Some(membership) = records::hooks_config(None).ok().as_ref().and_then(Membership::of) else { return };
    let status = membership.status();
    report.ok(SUBJECT, format!("enrolled {}", identity(&status)));
    match (&status.refusal, &status.failure) {
        (Some(refusal), _) => report.fail(SUBJECT, refusal).remedy("tell IT; the last good rules stay in force"),
        (None, Some(_)) => report.warn(SUBJECT, contact(&status)).remedy("`acs sync` tries again"),
        (None, None) => report.ok(SUBJECT, contact(&status)),
    }
}
