//! `acs verify`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use acs_config::file;
use acs_core::receipt::{self, Head};
use acs_core::text::printable;
use acs_guardian::{IfMissing, StoreError, record};
use anyhow::{Context, ensure};
use serde_json::json;

use crate::desk::StoreArgs;
use crate::{Exit, show};

const MAX_HEADS_BYTES: u64 = 4 << 30;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write each session's head to this file, to keep where the store's users cannot change it
    #[arg(long, value_name = "FILE")]
    export_heads: Option<PathBuf>,
    /// Also check that the heads in this earlier export are all still there
    #[arg(long, value_name = "FILE")]
    heads: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let exported = args.heads.as_deref().map(read_heads).transpose()?.unwrap_or_default();
    let store = args.store.open(&args.store.config()?, IfMissing::Fail);
    let mut out = io::stdout().lock();
    let found = match store.and_then(|store| record::verify(&store, &exported, progress())) {
        // A record that cannot be read or vouched for is a finding, and no misuse of this command.
        Err(error)
            if matches!(error, StoreError::Damaged { .. } | StoreError::Altered(_) | StoreError::WrongKey)
                || matches!(error, StoreError::Missing(_)) && !exported.is_empty() =>
        {
            let text = if args.json {
                json!({"ok": false, "error": error.to_string()}).to_string()
            } else {
                format!("BROKEN: {error}")
            };
            return Ok(writeln!(out, "{text}").map(|()| Exit::Finding)?);
        }
        found => found?,
    };
    let (is_whole, sessions) = (found.breaks.is_empty(), found.heads.len() + found.breaks.len());
    if args.json {
        show::json_line(
            &mut out,
            &json!({"ok": is_whole, "records": found.records, "sessions": sessions, "breaks": found.breaks}),
        )?;
    } else if is_whole {
        writeln!(out, "The record is whole: {} records in {sessions} session(s).", found.records)?;
    } else {
        found.breaks.iter().try_for_each(|broken| writeln!(out, "BROKEN: {}", printable(&broken.to_string())))?;
        writeln!(out, "{} of {sessions} session(s) are not whole.", found.breaks.len())?;
    }
    // A broken store must not replace the export that may prove it broken.
    if let Some(path) = args.export_heads.filter(|_| is_whole) {
        let mut lines = Vec::new();
        found.heads.iter().try_for_each(|head| show::json_line(&mut lines, head))?;
        file::replace_keeping_access(&path, &lines).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(Exit::finding_if(!is_whole))
}

fn read_heads(path: &Path) -> anyhow::Result<Vec<Head>> {
    let text = file::read_text(path, MAX_HEADS_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    let parse = |(index, line): (usize, &str)| {
        let place = format!("{}, line {}", path.display(), index + 1);
        let head: Head = serde_json::from_str(line).with_context(|| format!("{place} is not an exported head"))?;
        ensure!(head.format <= receipt::FORMAT, "{place} has format {}: upgrade acs", head.format);
        Ok(head)
    };
    text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()).map(parse).collect()
}

/// Shows progress on stderr: in place on a terminal, otherwise a line for each tenth.
fn progress() -> impl FnMut(u64, u64) {
    let (is_terminal, mut shown) = (io::stderr().is_terminal(), 0);
    move |done, total| {
        let step = (if is_terminal { 100 } else { 10 } * done).checked_div(total).unwrap_or_default();
        if step > shown {
            shown = step;
            let end = if is_terminal && done < total { '\r' } else { '\n' };
            // Progress that cannot be shown is no reason to stop.
            let _ = write!(io::stderr(), "checked {done} of {total} records{end}");
        }
    }
}
