//! Whether a long session or a large store makes a step or a page slower, or the local Guardian larger.

use std::time::Duration;
use std::{fs, thread};

use acs_config::secret;
use acs_core::Decision::{Allow, Deny};
use acs_core::{Metadata, Receipt};
use anyhow::{Context, Result};

use crate::console;
use crate::home::Home;
use crate::hook::median;
use crate::load::{self, Maker, Mix, Session};
use crate::plan::Plan;
use crate::report::{Figure, Report};
use crate::samples::interleave;

/// The rest of the store is made of sessions of this many steps, twenty at once.
const SESSION_STEPS: usize = 500;
const AT_ONCE: usize = 20;
const TIME_TO_INDEX: Duration = Duration::from_secs(5);

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let session_steps = plan.count(100_000);
    let store_steps = plan.count(1_000_000);
    let home = Home::new(plan)?;
    home.time_call(Deny)?;
    let guardian = home.guardian()?;
    let key = secret::hook_key(&home.config)?;

    // The steps go straight to the Guardian, in the hook's own session.
    let long = [Session::join(&guardian.url(), Maker::Us, &key, hook_session(&home)?)?];
    for _ in 0..session_steps / SESSION_STEPS {
        load::burst(&long, Mix::CallsAndResults, SESSION_STEPS)?;
    }
    compare_with_new(plan, report, &home, &format!("Call after {session_steps} steps of its session"))?;

    let mut stored = session_steps;
    let mut early = None;
    while stored < store_steps {
        let sessions = Session::open(&guardian.url(), Maker::Us, &key, AT_ONCE)?;
        stored += load::burst(&sessions, Mix::CallsAndResults, SESSION_STEPS)?.latencies.len();
        // By now its threads and caches have met this load.
        early.get_or_insert((stored, home.megabytes("VmRSS:")?));
    }
    compare_with_new(plan, report, &home, &format!("Call on a store of {stored} steps"))?;

    report.memory("Local Guardian's peak memory", home.megabytes("VmHWM:")?, 50.0);
    let (early_steps, early) = early.context("the store did not grow")?;
    let early = Figure::Megabytes(early);
    let late = Figure::Megabytes(home.megabytes("VmRSS:")?);
    let measure = format!("Its memory after {stored} steps");
    report.note(&measure, late, Some((&format!("after {early_steps}"), early)));

    let small = Home::new(plan)?;
    small.time_call(Deny)?;
    let sessions = Session::open(&small.guardian()?.url(), Maker::Us, &secret::hook_key(&small.config)?, AT_ONCE)?;
    let few = load::burst(&sessions, Mix::CallsAndResults, plan.count(SESSION_STEPS))?.latencies.len();
    thread::sleep(TIME_TO_INDEX);
    console::compare(plan, report, [&home, &small], [stored, few])?;

    // Stopping moves the log into the file.
    home.stop_guardian()?;
    let bytes = fs::metadata(home.config.layout().store())?.len();
    report.note("Disk for a call and its result", Figure::Kilobytes(2.0 * bytes as f64 / stored as f64 / 1e3), None);
    Ok(())
}

/// Times the whole hook in `used`, in turns with one on a new store.
fn compare_with_new(plan: &Plan, report: &mut Report, used: &Home, measure: &str) -> Result<()> {
    let new = Home::new(plan)?;
    let [late, first] =
        interleave(plan.count(500), [(1, &mut || used.time_call(Allow)), (1, &mut || new.time_call(Allow))])?;
    report.note(measure, median(&late), Some(("first steps", median(&first))));
    Ok(())
}

/// The ids under which the hook's only session was recorded.
fn hook_session(home: &Home) -> Result<Metadata> {
    let listing = String::from_utf8(home.acs().args(["receipts", "--json"]).output()?.stdout)?;
    let receipt: Receipt = serde_json::from_str(listing.lines().next().context("the call left no receipt")?)?;
    Ok(Metadata::new(receipt.agent_id.unwrap_or_default(), receipt.session_id))
}
