//! `acs trace`: OpenTelemetry spans from an adapter's audit log.

use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::json;

use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Turn the steps that got no decision into OTLP/JSON spans that join the Guardian's
    Convert {
        /// An adapter's audit log
        audit: PathBuf,
        /// The file to create; it must not exist
        out: PathBuf,
        /// Print the counts as JSON
        #[arg(long)]
        json: bool,
    },
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let Action::Convert { audit, out, json } = args.action;
    let conversion = acs_trace::convert(&audit, &out)?;
    let mut stdout = io::stdout().lock();
    if json {
        writeln!(stdout, "{}", json!({"spans": conversion.spans, "skipped": conversion.skipped}))?;
        return Ok(Exit::Success);
    }
    let counted = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let spans = counted(conversion.spans, "span");
    let skipped = counted(conversion.skipped.values().sum(), "line");
    writeln!(stdout, "Wrote {spans} to {}; skipped {skipped}.", out.display())?;
    for (why, count) in &conversion.skipped {
        writeln!(stdout, "  {count}: {why}")?;
    }
    Ok(Exit::Success)
}
