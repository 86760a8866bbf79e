//! `acs receipts`.

use std::io::{BufWriter, Write};

use crate::exit::Exit;
use crate::filter::{self, Filter};
use crate::records::RecordArgs;
use crate::{show, timeline};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let Some(operator) = args.records.open_if_any()? else { return Ok(Exit::Success) };
    let mut out = BufWriter::new(show::stdout(!args.json));
    filter::each(&operator, args.filter.query(args.json), |listed| {
        if args.json {
            show::json_line(&mut out, &listed.receipt)
        } else {
            Ok(timeline::receipt(&mut out, &listed.receipt)?)
        }
    })?;
    out.flush()?;
    Ok(Exit::Success)
}
