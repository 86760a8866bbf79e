//! What `acs check` and `acs doctor` say of a pause or a waiver, which are in the store and in no rule.

use acs_config::Config;
use acs_core::call::ToolCall;
use acs_guardian::local_time;
use acs_guardian::operator::{OperatorClient, Waiver, waiver_of};
use acs_guardian::status::Lifted;
use acs_guardian::{IfMissing, Store, StoreError, local};
use acs_install::Report;
use acs_policy::{Overrides, Verdict};

use crate::records;

const SUBJECT: &str = "Overrides";

/// A sentence for each way in which the local Guardian would lift a finding of `verdict` on `call`.
pub(crate) fn notes(config: &Config, allowed: Overrides, call: ToolCall<'_>, verdict: &Verdict) -> Vec<String> {
    if !verdict.standing().any(|finding| finding.is_pausable || finding.is_waivable) {
        return Vec::new();
    }
    let lifted = match read(config, allowed) {
        Ok(lifted) => lifted,
        Err(error) => return vec![format!("A pause or a waiver may lift this; the store cannot be read: {error:#}")],
    };
    let mut notes = Vec::new();
    let mut passes = true;
    for finding in verdict.standing() {
        let rule = finding.rule.as_ref().map_or("this", |rule| &rule.rule_id);
        let pause = lifted.paused_until.filter(|_| finding.is_pausable);
        let note = match (waiver_of(&lifted.waivers, call, finding), pause) {
            (Some(waiver), _) => format!("The waiver {} allows {rule} here{}.", waiver.id, end(&waiver.clone().into())),
            (None, Some(until)) => format!("The gate is paused until {}, which lifts {rule}.", local_time::full(until)),
            (None, None) => {
                passes = false;
                continue;
            }
        };
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    if passes {
        notes.push("So an agent's call would pass now.".to_owned());
    }
    notes
}

/// Adds the pause and the waivers to the doctor's report, and returns whether there is a pause.
pub(crate) fn add_to(report: &mut Report) -> bool {
    // Other checks report a config, rules or a store that do not load.
    let Ok(config) = Config::load(None) else { return false };
    let Ok(allowed) = local::overrides(&config) else { return false };
    let Ok(Lifted { paused_until, waivers, .. }) = read(&config, allowed) else { return false };
    if let Some(until) = paused_until {
        let problem = format!("the gate is paused until {}, so it asks nothing", local_time::full(until));
        report.warn(SUBJECT, problem).remedy("run `acs pause off`");
    }
    if !waivers.is_empty() {
        report
            .ok(SUBJECT, format!("{} waiver(s) let calls pass unasked; `acs allow --list` shows them", waivers.len()));
    }
    paused_until.is_some()
}

fn read(config: &Config, allowed: Overrides) -> anyhow::Result<Lifted> {
    if !config.hook.url.is_empty() {
        return Ok(Lifted::default());
    }
    match Store::open_local(&local::with_user_store(config.guardian.clone(), config), IfMissing::Fail) {
        Err(StoreError::Missing(_)) => Ok(Lifted::default()),
        opened => Ok(Lifted::read(&OperatorClient::Store(opened?, records::local_actor()), allowed)?),
    }
}

fn end(waiver: &Waiver) -> String {
    waiver.until.map(|until| format!(" until {}", local_time::full(until))).unwrap_or_default()
}
