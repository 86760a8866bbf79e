//! `acs deny`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_guardian::local_time;
use acs_guardian::operator::Deny;

use crate::exit::Exit;
use crate::records::RecordArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, such as apr_3f9a1c0b7e22, or the start of that
    id: String,
    /// Accepted as on `acs approve`; a refusal needs no confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (operator, approval) = super::approve::find(&args.records, &args.id)?;
    let denied = operator.perform(Deny { id: approval.id })?;
    let call = format!("{} {}", denied.tool, denied.summary);
    let mut out = io::stdout();
    if denied.expires <= acs_config::now() {
        writeln!(out, "Its waiver is taken back, so this asks again: {}", printable(&call))?;
    } else {
        writeln!(out, "Denied until {}: {}", local_time::full(denied.expires), printable(&call))?;
        writeln!(out, "If that was a mistake, `acs approve {}` takes it back.", printable(&denied.id))?;
    }
    Ok(Exit::Success)
}
