//! `acs verify`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use acs_core::receipt::Head;
use acs_core::text::printable;
use acs_guardian::local_time;
use acs_guardian::operator::{OperatorClient, Verify};
use acs_guardian::record::{self, Verification};
use acs_guardian::{IfMissing, StoreError};
use anyhow::bail;
use serde_json::json;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::{heads, output, show};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write each session's head to this file, to keep where the store's users cannot change it. An earlier
    /// export there is checked first
    #[arg(long, value_name = "FILE")]
    export_heads: Option<PathBuf>,
    /// Also check that the heads in this earlier export are all still there
    #[arg(long, value_name = "FILE")]
    heads: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.records.local.config()?;
    let remote = args.records.remote(&config)?;
    if let Some(url) = args.records.local.remote_instead(&config).filter(|_| remote.is_none()) {
        bail!(
            "your hooks use the remote Guardian {url}, so your record is not on this machine. Pass a token for it \
             with --token-file, or name a store with --store (the local Guardian's is {})",
            config.layout().store().display()
        );
    }
    let mut exported = Vec::new();
    if let Some(path) = &args.heads {
        exported.extend(heads::read(path)?);
    }
    // An earlier export may be the only proof of a deletion, so it is checked before it is replaced.
    if let Some(path) = &args.export_heads {
        exported.extend(heads::read_before_replacing(path)?);
    }
    let mut out = output::stdout();
    let verified = match &remote {
        Some(remote) => Ok(verify_in_parts(remote, &mut exported)?),
        None => args
            .records
            .local
            .open(&config, IfMissing::Fail)
            .and_then(|store| record::verify(&store, &exported, progress())),
    };
    let found = match verified {
        Ok(found) => found,
        Err(error) if is_finding(&error, &exported) => {
            if args.json {
                show::json_line(&mut out, &json!({"ok": false, "error": error.to_string()}))?;
            } else {
                writeln!(out, "BROKEN: {error}")?;
            }
            return Ok(Exit::Finding);
        }
        Err(error) => return Err(error.into()),
    };
    print(&mut out, &found, args.json)?;
    let is_whole = found.is_whole();
    match &args.export_heads {
        Some(path) if is_whole => heads::write(path, &found.heads)?,
        Some(path) => writeln!(output::stderr(), "Nothing was exported to {}.", path.display())?,
        None => {}
    }
    Ok(Exit::finding_if(!is_whole))
}

/// Has a remote Guardian check its store, a part for each request.
fn verify_in_parts(remote: &OperatorClient, exported: &mut [Head]) -> anyhow::Result<Verification> {
    exported.sort_by(|one, other| one.session_id.cmp(&other.session_id));
    let mut found = Verification::default();
    let mut next = Some(String::new());
    while let Some(after) = next {
        let mut part = remote.perform(Verify::after(after, exported))?;
        found.records += part.records;
        found.heads.append(&mut part.heads);
        found.breaks.append(&mut part.breaks);
        found.losses.append(&mut part.losses);
        found.altered.append(&mut part.altered);
        next = part.next;
        if next.is_some() {
            writeln!(output::stderr(), "checked {} records", found.records)?;
        }
    }
    Ok(found)
}

/// A record that cannot be read or vouched for is a finding, and no misuse of this command.
fn is_finding(error: &StoreError, exported: &[Head]) -> bool {
    match error {
        StoreError::Damaged { .. } | StoreError::Removed(_) | StoreError::Altered(_) | StoreError::WrongKey => true,
        StoreError::Missing(_) => !exported.is_empty(),
        _ => false,
    }
}

fn print(out: &mut impl Write, found: &Verification, as_json: bool) -> anyhow::Result<()> {
    let is_whole = found.is_whole();
    let sessions = found.heads.len() + found.breaks.len();
    if as_json {
        let result = json!({
            "ok": is_whole, "records": found.records, "sessions": sessions, "breaks": found.breaks,
            "losses": found.losses, "altered": found.altered,
        });
        return show::json_line(out, &result);
    }
    for loss in &found.losses {
        let what = printable(loss.summary.as_deref().unwrap_or_default());
        let device = loss.device.as_ref().map(|id| format!(" ({})", printable(id))).unwrap_or_default();
        writeln!(out, "WARNING: on {} {what}{device}.", local_time::full(loss.at))?;
    }
    if is_whole && !found.losses.is_empty() {
        writeln!(out, "What the store holds now verifies: {} records in {sessions} session(s).", found.records)?;
    } else if is_whole {
        writeln!(out, "The record is whole: {} records in {sessions} session(s).", found.records)?;
    } else {
        for broken in &found.breaks {
            writeln!(out, "BROKEN: {}", printable(&broken.to_string()))?;
        }
        for name in &found.altered {
            writeln!(
                out,
                "BROKEN: the stored {} does not fit its seal, and so does not count",
                printable(name.trim_end())
            )?;
        }
        writeln!(out, "{} of {sessions} session(s) are not whole.", found.breaks.len())?;
    }
    Ok(())
}

/// Shows progress on stderr: in place on a terminal, otherwise a line for each tenth.
fn progress() -> impl FnMut(u64, u64) {
    let is_terminal = io::stderr().is_terminal();
    let steps = if is_terminal { 100 } else { 10 };
    let mut shown = 0;
    move |done, total| {
        let step = (steps * done).checked_div(total).unwrap_or_default();
        if step > shown {
            shown = step;
            let end = if is_terminal && done < total { '\r' } else { '\n' };
            // Progress that cannot be shown is no reason to stop.
            let _ = write!(io::stderr(), "checked {done} of {total} records{end}");
        }
    }
}
