//! `acs receipts`.

use std::io::{self, BufWriter, Write};

use crate::Exit;
use crate::desk::DeskArgs;
use crate::filter::{self, Filter};
use crate::show::{self, Paint};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    desk: DeskArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let Some(desk) = args.desk.open_if_any()? else { return Ok(Exit::Success) };
    let (paint, mut out) = (Paint::detect(), BufWriter::new(io::stdout().lock()));
    filter::each(&desk, args.filter.query(), |listed| {
        if args.json {
            show::json_line(&mut out, &listed.receipt)
        } else {
            Ok(paint.receipt(&mut out, &listed.receipt)?)
        }
    })?;
    out.flush()?;
    Ok(Exit::Success)
}
