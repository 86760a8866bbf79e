//! Whether a long session or a large store makes a step slower, or the local Guardian larger.

use std::fs;

use acs_config::secret;
use acs_core::Decision::Allow;
use acs_core::{Metadata, Receipt};
use anyhow::{Context, Result};

use crate::home::Home;
use crate::hook::median;
use crate::load::{self, Maker, Mix, Session};
use crate::plan::Plan;
use crate::report::{Figure, Report, Target};
use crate::samples::interleave;

/// The rest of the store is made of sessions of this many steps, twenty at once.
const SESSION_STEPS: usize = 500;
const AT_ONCE: usize = 20;

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let session_steps = plan.count(100_000);
    let store_steps = plan.count(1_000_000);
    let home = Home::new(plan)?;
    home.time_call(Allow)?;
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
        early.get_or_insert((stored, megabytes(guardian.pid, "VmRSS:")?));
    }
    compare_with_new(plan, report, &home, &format!("Call on a store of {stored} steps"))?;

    report.memory("Local Guardian's peak memory", megabytes(guardian.pid, "VmHWM:")?, 40.0);
    let (early_steps, early) = early.context("the store did not grow")?;
    let early = Figure::Megabytes(early);
    let late = Figure::Megabytes(megabytes(guardian.pid, "VmRSS:")?);
    let measure = format!("Its memory after {stored} steps");
    report.compare(&measure, late, (&format!("after {early_steps}"), early), Target::AtMost(1.2));
    Ok(())
}

/// Times the whole hook in `used`, in turns with one on a new store.
fn compare_with_new(plan: &Plan, report: &mut Report, used: &Home, measure: &str) -> Result<()> {
    let new = Home::new(plan)?;
    let [late, first] =
        interleave(plan.count(500), [(1, &mut || used.time_call(Allow)), (1, &mut || new.time_call(Allow))])?;
    report.compare(measure, median(&late), ("first steps", median(&first)), Target::AtMost(1.2));
    Ok(())
}

/// The ids under which the hook's only session was recorded.
fn hook_session(home: &Home) -> Result<Metadata> {
    let listing = String::from_utf8(home.acs().args(["receipts", "--json"]).output()?.stdout)?;
    let receipt: Receipt = serde_json::from_str(listing.lines().next().context("the call left no receipt")?)?;
    Ok(Metadata::new(receipt.agent_id.unwrap_or_default(), receipt.session_id))
}

fn megabytes(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).context("memory is read from Linux's /proc")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kibibytes.with_context(|| format!("/proc has no {field}"))?.parse::<f64>()? * 1024.0 / 1e6)
}
