//! `acs resolve`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_guardian::operator::Resolve;

use crate::exit::Exit;
use crate::records::RecordArgs;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("outcome").required(true)))]
pub(crate) struct Args {
    /// The effect, as `acs effects` lists it
    key: String,
    /// It happened: keep denying retries
    #[arg(long, group = "outcome")]
    committed: bool,
    /// It did not happen: permit another attempt
    #[arg(long, group = "outcome")]
    failed: bool,
    /// Accepted as on `acs approve`; a resolution needs no confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let effect = args.records.open()?.perform(Resolve { key: args.key, committed: args.committed })?;
    let next = if args.failed { "It may be tried again." } else { "Retries stay denied." };
    writeln!(io::stdout(), "{} is {}. {next}", printable(&effect.key), effect.state.as_str())?;
    Ok(Exit::Success)
}
