//! `acs deny`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_guardian::operator::Deny;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, such as apr_3f9a1c0b7e22
    id: String,
    /// Accepted as on `acs approve`; a refusal needs no confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let denied = args.records.open()?.perform(Deny { id: args.id.trim().to_lowercase() })?;
    let call = format!("{} {}", denied.tool, denied.summary);
    let until = show::clock(denied.expires.max(acs_config::now()));
    writeln!(io::stdout(), "Denied until {until}: {}", printable(&call))?;
    Ok(Exit::Success)
}
